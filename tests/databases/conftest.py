from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ObjectInUse

from databases.servers import MariaDb, Postgres
from harness.mariadb import mariadb_server

NAMES = (f"shop_{number}" for number in count())


@pytest.fixture(scope="package")
def mariadb_socket():
    with mariadb_server() as socket:
        yield socket


@pytest.fixture
def libpq(postgres):
    socket = Path(conninfo_to_dict(postgres)["host"], ".s.PGSQL.5432")
    database = Postgres(socket, next(NAMES))
    server = Postgres(socket, "postgres")
    server.execute(f"CREATE DATABASE {database.name}")
    yield database
    # Its files are quickest to remove before they reach the disk. A replication slot may hold it.
    with suppress(ObjectInUse):
        server.execute(f"DROP DATABASE IF EXISTS {database.name} WITH (FORCE)")


@pytest.fixture
def postgres_odbc(libpq):
    return Postgres(libpq.socket, libpq.name, through_odbc=True)


@pytest.fixture
def mariadb(mariadb_socket):
    database = MariaDb(mariadb_socket, next(NAMES))
    MariaDb(mariadb_socket, "mysql").execute(f"CREATE DATABASE {database.name}")
    return database


@pytest.fixture(params=["libpq", "postgres_odbc", "mariadb"])
def source(request):
    return request.getfixturevalue(request.param)
