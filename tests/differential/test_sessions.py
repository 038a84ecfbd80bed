"""Two sessions work at random with schemas, temporary tables and settings, in both engines."""

from collections import Counter
from contextlib import suppress
from itertools import count
from random import Random

import psycopg
import pyarrow as pa
import pytest

from differential.dialect import either, for_orrery, for_postgres
from harness.flight_session import FlightSession

STEPS = 250
SCHEMAS = ["public", "crm", "shop"]
SETTINGS = {
    "TimeZone": ["'Asia/Tokyo'", "'europe/oslo'", "UTC", "'Nowhere'"],
    "statement_timeout": ["90000", "'2min'", "'1.5 h'", "0", "-1", "'soon'"],
    "application_name": ["Tool", "'It''s'", "a, b"],
    "extra_float_digits": ["1", "3"],
    "DateStyle": ["ISO", "iso, mdy"],
    "default_transaction_deferrable": ["on", "false", "'maybe'"],
}
LISTING = """SELECT regexp_replace(table_schema, '_[0-9]+$', ''), table_name::text, table_type::text
             FROM information_schema.tables
             WHERE table_schema NOT IN ('system', 'information_schema', 'pg_catalog')"""
COMMENTS = either(
    """SELECT comment FROM system.comments""",
    """SELECT description FROM pg_description LEFT JOIN pg_class c ON c.oid = objoid
       WHERE description LIKE 'note %'
         AND NOT coalesce(pg_is_other_temp_schema(relnamespace), false)""",
)


class Statements:
    def __init__(self, random):
        self.random = random
        self.numbers = count()

    def name(self, names):
        schema = self.random.choice(["", "", "", "", "pg_temp", *SCHEMAS])
        return f"{schema}{'.' if schema else ''}{self.random.choice(names)}"

    def setting(self):
        pick = self.random.choice
        name = pick(list(SETTINGS))
        path = ", ".join(self.random.sample([*SCHEMAS, "pg_temp", "absent"], pick([1, 2, 3, 4])))
        scope = pick(["", "", "SESSION", "LOCAL"])
        return pick(
            [f"SET {scope} {name} = {pick(SETTINGS[name])}"] * 3
            + [f"SET {scope} search_path TO {path}, public"] * 3
            + [
                f"SELECT set_config('search_path', '{path}', {pick(['true', 'false'])})",
                f"RESET {pick([name, 'search_path', 'ALL'])}",
                "DISCARD TEMP",
            ]
        )

    def change(self):
        pick = self.random.choice
        table, view, number = self.name("tu"), self.name("vw"), next(self.numbers)
        schema, other = pick(SCHEMAS), pick(SCHEMAS)
        temporary = pick(["", "", "TEMP"])
        on_commit = (
            pick(["", "", "", "ON COMMIT DROP", "ON COMMIT DELETE ROWS"]) if temporary else ""
        )
        return pick(
            [f"CREATE {temporary} TABLE {table} {on_commit} AS SELECT {number} AS n"] * 6
            + [f"CREATE {temporary} VIEW {view} AS SELECT n FROM {self.name('ttuuv')}"] * 3
            + [f"INSERT INTO {table} VALUES ({number})"] * 3
            + [f"CREATE SCHEMA {pick(['', 'IF NOT EXISTS'])} {schema}"] * 3
            + [
                f"DROP TABLE {pick(['', 'IF EXISTS'])} {table} {pick(['', 'CASCADE'])}",
                f"DROP VIEW {view} CASCADE",
                f"DROP SCHEMA {schema} {pick(['', '', 'CASCADE'])}",
                f"ALTER SCHEMA {schema} RENAME TO {other}",
                f"ALTER TABLE {table} SET SCHEMA {schema}",
                f"ALTER VIEW {view} SET SCHEMA {schema}",
                f"COMMENT ON SCHEMA {schema} IS 'note {number}'",
                f"COMMENT ON {pick([f'TABLE {table}', f'VIEW {view}'])} IS 'note {number}'",
                f"COMMENT ON COLUMN {pick([table, view])}.n IS 'note {number}'",
                f"COMMENT ON TABLE {table} IS NULL",
            ]
        )

    def question(self):
        pick = self.random.choice
        left, right = f"{pick(SCHEMAS)}.t", self.name("t")
        return pick(
            [f"SELECT n FROM {self.name('tuvw')}"] * 5
            + [
                f"SELECT {left}.n, {right}.n FROM {left}, {right}",
                f"SELECT {left}.* FROM t",
                f"SHOW {pick([*SETTINGS, 'search_path'])}",
                "SELECT current_setting('search_path'), timestamptz '2024-06-01 12:00Z'::text",
                "SELECT regexp_replace(current_schema, '_[0-9]+$', '')",
                "SELECT regexp_replace(current_schemas(false)::text, '_[0-9]+', '')",
                LISTING,
                COMMENTS,
            ]
        )

    def next(self):
        return self.random.choice([self.setting] + [self.change] * 3 + [self.question] * 3)()

    def turn(self):
        """A transaction ends before the other session goes on, so that neither waits."""
        if self.random.random() < 0.8:
            yield self.next()
            return
        yield "BEGIN"
        for _ in range(self.random.randint(1, 5)):
            yield "SAVEPOINT s"
            has_run = yield self.next()
            if not has_run or self.random.random() < 0.2:
                yield "ROLLBACK TO s"
        yield self.random.choice(["COMMIT", "COMMIT", "ROLLBACK"])


def outcome(connection, sql):
    """The rows in any order, or the error."""
    try:
        result = connection.execute(sql)
        return Counter(result if isinstance(result, list) or result.description else [])
    except (pa.ArrowException, psycopg.Error) as error:
        return error


def is_refusal(result):
    return isinstance(result, Exception) and "Internal error" not in str(result)


@pytest.mark.parametrize("seed", range(1, 4))
def test_sessions_agree_with_postgres(daemon, postgres, seed):
    statements = Statements(Random(seed))
    with psycopg.connect(postgres, autocommit=True) as owner:
        owner.execute(f"CREATE DATABASE sessions{seed}")
    options = {"dbname": f"sessions{seed}", "autocommit": True, "prepare_threshold": None}
    ours, our_other = FlightSession(daemon.address), FlightSession(daemon.address)
    with (
        psycopg.connect(postgres, **options) as theirs,
        psycopg.connect(postgres, **options) as their_other,
    ):
        log, succeeded = [], 0
        for _ in range(STEPS):
            number = statements.random.choice([0, 0, 1])
            turn, has_run = statements.turn(), None
            with suppress(StopIteration):
                while sql := turn.send(has_run):
                    log.append(f"{number}: {for_orrery(sql)}")
                    expected = outcome([theirs, their_other][number], for_postgres(sql))
                    actual = outcome([ours, our_other][number], for_orrery(sql))
                    has_run = isinstance(expected, Counter)
                    agrees = actual == expected if has_run else is_refusal(actual)
                    assert agrees, "\n".join(
                        [*log[-40:], repr(actual), "instead of", repr(expected)]
                    )
                    succeeded += has_run
        assert succeeded > len(log) / 2
