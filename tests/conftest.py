from contextlib import ExitStack
from itertools import count

import pytest

from harness.catalog_twins import start_twins
from harness.daemon import Daemon
from harness.postgres import postgres_server
from replicas.following import catch_up


@pytest.fixture
def start_daemon(tmp_path):
    """Starts a daemon with the given flags on a new data folder, for the length of the test."""
    numbers = count()
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(
            Daemon(tmp_path / f"daemon{next(numbers)}", *flags)
        )


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture(scope="session")
def postgres():
    """The connection string of a private PostgreSQL server."""
    with postgres_server() as connection_string:
        yield connection_string


@pytest.fixture(scope="session")
def catalog_twins():
    with start_twins() as both:
        yield both


@pytest.fixture
def copies(start_daemon):
    """A primary and its replica, whose table `t` has the one value 1."""
    primary = start_daemon()
    primary.execute("CREATE TABLE t (a integer); INSERT INTO t VALUES (1)")
    replica = start_daemon("--follow", primary.address)
    catch_up(replica, primary)
    return primary, replica
