from typing import NamedTuple

import psycopg
import pytest

from harness.daemon import Daemon
from harness.type_samples import ENUM, every_type_table


class Twins(NamedTuple):
    orrery: psycopg.Connection
    postgres: psycopg.Connection

    def execute(self, sql):
        for connection in self:
            connection.execute(sql)


@pytest.fixture(scope="session")
def twin_servers(postgres, tmp_path_factory):
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("CREATE DATABASE twin")
    with Daemon(tmp_path_factory.mktemp("twin")) as daemon:
        servers = daemon.dsn, postgres.replace("dbname=postgres", "dbname=twin")
        for server in servers:
            with psycopg.connect(server) as connection:
                connection.execute(f"{ENUM}; {every_type_table('every')}")
        yield servers


@pytest.fixture
def twins(twin_servers):
    """New connections to Orrery and to PostgreSQL, which both have the table `every`."""
    ours, theirs = (psycopg.connect(server, autocommit=True) for server in twin_servers)
    with ours, theirs:
        yield Twins(ours, theirs)
