"""One connection cancels or ends another from SQL, as dbt does on Ctrl-C."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.access import Credentials
from harness.daemon import Daemon

ENDLESS = "SELECT sum(n) FROM generate_series(1, 1000000000000) AS s (n)"


@pytest.fixture(scope="module")
def connect(tmp_path_factory):
    """Takes the name of a token: `reader` or `writer`."""
    credentials = Credentials(tmp_path_factory.mktemp("credentials"))
    with Daemon(tmp_path_factory.mktemp("signals"), *credentials.token_flags) as daemon:
        yield lambda name: psycopg.connect(
            daemon.dsn, autocommit=True, password=getattr(credentials, name)
        )


def value(connection, sql, *parameters):
    return connection.execute(sql, parameters).fetchone()[0]


def test_a_cancelled_connection_goes_on(connect):
    with connect("reader") as busy, connect("reader") as other, ThreadPoolExecutor() as pool:
        pid = value(busy, "SELECT pg_backend_pid()")
        assert pid == busy.info.backend_pid
        running = pool.submit(busy.execute, ENDLESS)
        while not running.done():
            assert value(other, "SELECT pg_cancel_backend(%s)", pid)
            time.sleep(0.02)
        assert isinstance(running.exception(), psycopg.errors.QueryCanceled)
        assert value(busy, "SELECT 1") == 1


def test_only_the_rows_that_pass_are_terminated_and_only_by_their_owner(connect):
    sql = "SELECT array_agg(pg_terminate_backend(p)) FROM unnest(%s::integer[]) p WHERE p <> %s"
    with connect("writer") as ended, connect("writer") as owner, connect("reader") as stranger:
        pids = [ended.info.backend_pid, owner.info.backend_pid]
        assert value(stranger, sql, pids, 0) == [False, False]
        assert value(ended, "SELECT 1") == 1
        assert value(owner, sql, pids, owner.info.backend_pid) == [True]
        with pytest.raises(psycopg.OperationalError):
            ended.execute(ENDLESS)
        assert value(owner, "SELECT pg_terminate_backend(-1)") is False
