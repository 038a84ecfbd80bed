import pytest

from access.shop import Shop


@pytest.fixture(scope="package")
def running_shop(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("access"))
    with shop.daemon:
        yield shop


@pytest.fixture
def shop(running_shop):
    running_shop.reset()
    return running_shop


@pytest.fixture
def admin(shop):
    return shop.caller("ops")


@pytest.fixture
def north(shop):
    return shop.caller("north")


@pytest.fixture
def south(shop):
    return shop.caller("south")
