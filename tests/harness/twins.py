from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from harness.daemon import Daemon


@contextmanager
def twin_databases(postgres: str, folder: Path, sql: str) -> Iterator[tuple[str, str]]:
    """Connection strings of a new daemon and a new database of `postgres`, which have run `sql`."""
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {folder.name}")
    with Daemon(folder) as daemon:
        servers = daemon.dsn, postgres.replace("dbname=postgres", f"dbname={folder.name}")
        for server in servers:
            with psycopg.connect(server) as connection:
                connection.execute(sql)
        yield servers
