from itertools import count
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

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
    Postgres(socket, "postgres").execute(f"CREATE DATABASE {database.name}")
    return database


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
