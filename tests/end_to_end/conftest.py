import pytest

from end_to_end.shop import SCHEMA, load_arguments


@pytest.fixture
def shop(daemon, tmp_path):
    """A daemon that holds batches 1 to 3 of the shop."""
    daemon.execute(SCHEMA)
    for batch in (1, 2, 3):
        daemon.run(*load_arguments(tmp_path, batch))
    return daemon
