import pytest

from interop.samples import EVERY_TYPE, SHOP


@pytest.fixture
def server(daemon):
    daemon.execute(EVERY_TYPE + SHOP)
    return daemon
