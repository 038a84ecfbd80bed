"""One empty database of a running server, and the ways that Orrery can reach it."""

from dataclasses import dataclass
from pathlib import Path

import psycopg

from harness.mariadb import run_mariadb


@dataclass
class Postgres:
    socket: Path
    name: str
    through_odbc: bool = False
    timestamp = "timestamp"

    def url(self, socket=None, user="postgres"):
        folder = (socket or self.socket).parent
        if self.through_odbc:
            place = f"Server={folder};Database={self.name}"
            return f"odbc:Driver={{PostgreSQL Unicode}};{place};UID={user}"
        return f"postgresql://{user}@/{self.name}?host={folder}"

    def connect(self):
        return psycopg.connect(
            host=str(self.socket.parent), user="postgres", dbname=self.name, autocommit=True
        )

    def execute(self, sql):
        with self.connect() as connection:
            connection.execute(sql)

    def query(self, sql):
        with self.connect() as connection:
            return [tuple(map(str, row)) for row in connection.execute(sql)]

    @staticmethod
    def series(count):
        return f"generate_series(1, {count}) AS seq"


@dataclass
class MariaDb:
    socket: Path
    name: str
    timestamp = "datetime(6)"

    def url(self, socket=None, user="root"):
        place = f"Socket={socket or self.socket};Database={self.name}"
        return f"odbc:Driver={{MariaDB Unicode}};{place};UID={user}"

    def execute(self, sql):
        return run_mariadb(
            self.socket, f"SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'; {sql}", self.name
        )

    def query(self, sql):
        return [tuple(line.split("\t")) for line in self.execute(sql).splitlines()]

    @staticmethod
    def series(count):
        return f"seq_1_to_{count}"
