"""One empty database of a running server, and the ways that Orrery can reach it."""

import re
from dataclasses import dataclass
from pathlib import Path

import psycopg

from harness.csv_text import Row
from harness.mariadb import run_mariadb


@dataclass
class Postgres:
    socket: Path
    name: str
    through_odbc: bool = False
    timestamp = "timestamp"

    def url(self, socket: Path | None = None, user: str = "postgres") -> str:
        folder = (socket or self.socket).parent
        if self.through_odbc:
            place = f"Server={folder};Database={self.name}"
            return f"odbc:Driver={{PostgreSQL Unicode}};{place};UID={user}"
        return f"postgresql://{user}@/{self.name}?host={folder}"

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(
            host=str(self.socket.parent), user="postgres", dbname=self.name, autocommit=True
        )

    def execute(self, sql: str) -> None:
        with self.connect() as connection:
            connection.execute(sql)

    def query(self, sql: str) -> list[tuple[str, ...]]:
        with self.connect() as connection:
            return [tuple(map(str, row)) for row in connection.execute(sql)]

    def texts(self, sql: str) -> list[Row]:
        """The rows as the server prints them, with None for NULL."""
        with (
            self.connect() as connection,
            connection.cursor().copy(f"COPY ({sql}) TO STDOUT") as copy,
        ):
            return list(copy.rows())

    def has_waiter(self) -> bool:
        return bool(self.query("SELECT 1 FROM pg_locks WHERE NOT granted"))

    def drop_connections(self) -> None:
        self.execute("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid()""")

    @staticmethod
    def series(count: int) -> str:
        return f"generate_series(1, {count}) AS seq"


@dataclass
class MariaDb:
    socket: Path
    name: str
    timestamp = "datetime(6)"

    def url(self, socket: Path | None = None, user: str = "root") -> str:
        place = f"Socket={socket or self.socket};Database={self.name}"
        return f"odbc:Driver={{MariaDB Unicode}};{place};UID={user}"

    def execute(self, sql: str) -> str:
        return run_mariadb(
            self.socket, f"SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES';\n{sql}", self.name
        )

    def query(self, sql: str) -> list[tuple[str, ...]]:
        return [tuple(line.split("\t")) for line in self.execute(sql).splitlines()]

    def texts(self, sql: str) -> list[Row]:
        def text(field: str) -> str | None:
            escapes = {"t": "\t", "n": "\n", "0": "\0", "\\": "\\"}
            return None if field == "NULL" else re.sub(r"\\(.)", lambda m: escapes[m[1]], field)

        return [tuple(map(text, row)) for row in self.query(sql)]

    def has_waiter(self) -> bool:
        return bool(self._others("state LIKE 'Waiting for table%'"))

    def drop_connections(self) -> None:
        for number in self._others("db = database()"):
            self.execute(
                "DELIMITER //\nBEGIN NOT ATOMIC DECLARE CONTINUE HANDLER FOR 1094 BEGIN END;"
                f" KILL {number}; END //"
            )

    def _others(self, condition: str) -> list[str]:
        listing = "SELECT id FROM information_schema.processlist WHERE id <> connection_id()"
        return self.execute(f"{listing} AND {condition}").split()

    @staticmethod
    def series(count: int) -> str:
        return f"seq_1_to_{count}"
