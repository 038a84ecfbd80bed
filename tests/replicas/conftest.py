import pytest

from end_to_end.conftest import shop  # noqa: F401
from replicas.following import Wire, catch_up


@pytest.fixture
def wire(daemon):
    with Wire(daemon) as passing:
        yield passing


@pytest.fixture
def replica(shop, wire, start_daemon):  # noqa: F811
    """It follows the shop through the wire, and has caught up."""
    started = start_daemon("--follow", wire.address, "--max-lag", "1")
    catch_up(started, shop)
    return started
