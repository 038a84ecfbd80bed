from typing import NamedTuple

import psycopg
import pytest

from harness.twins import twin_databases
from harness.type_samples import ENUM, every_type_table


class Twins(NamedTuple):
    orrery: psycopg.Connection
    postgres: psycopg.Connection

    def execute(self, sql):
        for connection in self:
            connection.execute(sql)


@pytest.fixture(scope="session")
def twin_servers(postgres, tmp_path_factory):
    sql = f"{ENUM}; {every_type_table('every')}"
    with twin_databases(postgres, tmp_path_factory.mktemp("twin"), sql) as servers:
        yield servers


@pytest.fixture
def twins(twin_servers):
    """New connections to Orrery and to PostgreSQL, which both have the table `every`."""
    ours, theirs = (psycopg.connect(server, autocommit=True) for server in twin_servers)
    with ours, theirs:
        yield Twins(ours, theirs)
