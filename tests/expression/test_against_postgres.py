"""Each line of cases/*.sql is a SELECT list over samples.sql, and must give PostgreSQL's answer.

A line that ends in `-- fails: TEXT` must fail in both, in Orrery with that text.
"""

import math
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from harness.answers import same_decimal
from harness.csv_text import parse_csv
from harness.daemon import CommandError, Daemon

FOLDER = Path(__file__).parent
ROWS = "SELECT {} FROM v ORDER BY id"
GROUPS = "SELECT {} FROM v GROUP BY a ORDER BY a"
ZONES = ["America/New_York", "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe"]
BOOLEAN, FLOATS, NUMERIC = 16, (700, 701), 1700


@pytest.fixture(scope="module")
def orrery(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("functions")) as daemon:
        daemon.execute((FOLDER / "samples.sql").read_text())
        yield daemon


@pytest.fixture(scope="module")
def reference(postgres):
    with psycopg.connect(postgres, autocommit=True) as admin:
        # Text sorts by bytes, but its case follows Unicode.
        admin.execute("CREATE DATABASE functions TEMPLATE template0 LC_CTYPE 'C.UTF-8'")
    with psycopg.connect(postgres, dbname="functions", autocommit=True) as connection:
        connection.execute((FOLDER / "samples.sql").read_text())
        yield connection


def query_in_zone(orrery, sql, zone):
    return parse_csv(orrery.run("--time-zone", zone, "sql", "--format", "csv", stdin=sql).stdout)[
        1:
    ]


def same_cell(expected, type_id, actual, is_double):
    """Numbers may differ in trailing zeros, and doubles in their last digits."""
    if expected is None or actual is None:
        return expected is actual
    expected = expected.decode()
    if type_id == BOOLEAN:
        return actual == {"t": "true", "f": "false"}[expected]
    if expected == actual or type_id not in (*FLOATS, NUMERIC):
        return expected == actual
    if type_id in FLOATS:
        return math.isclose(float(expected), float(actual), rel_tol=1e-12)
    return same_decimal(Decimal(expected), actual, is_double)


def differences(orrery, reference, sql, zone):
    expected = reference.execute(sql).pgresult
    try:
        actual = query_in_zone(orrery, sql, zone)
    except CommandError as error:
        return [f"{sql}\n  {error}"]
    assert len(actual) == expected.ntuples, sql
    doubles = [row[1] == "double precision" for row in orrery.query(f"DESCRIBE {sql}")]
    found = [
        f"  row {row + 1}, column {column + 1}: {cell!r}, not {expected.get_value(row, column)!r}"
        for row, cells in enumerate(actual)
        for column, cell in enumerate(cells)
        if not same_cell(
            expected.get_value(row, column), expected.ftype(column), cell, doubles[column]
        )
    ]
    return [sql, *found] if found else []


def missing_failure(orrery, reference, sql, zone, message):
    with pytest.raises(psycopg.Error):
        reference.execute(sql)
    try:
        query_in_zone(orrery, sql, zone)
    except CommandError as error:
        return [] if message in str(error) else [f"{sql}\n  {error}"]
    return [f"{sql}\n  did not fail"]


@pytest.mark.parametrize(
    ("name", "query", "zone"),
    [
        *[(name, ROWS, "UTC") for name in ("numbers", "logic", "text", "times")],
        ("arrays", ROWS, "UTC"),
        *[(name, ROWS, zone) for name in ("logic", "times") for zone in ZONES],
        ("json", "SELECT {} FROM documents ORDER BY id", "UTC"),
        *[("json_values", ROWS, zone) for zone in ("UTC", ZONES[0], ZONES[3])],
        ("json_aggregates", "SELECT {} FROM documents", "UTC"),
        ("json_queries", "{}", "UTC"),
        ("catalog_types", "SELECT {} FROM v ORDER BY v.id", "UTC"),
        ("catalog_queries", "{}", "UTC"),
        ("aggregates", GROUPS, "UTC"),
        ("aggregates", "SELECT {} FROM v", "UTC"),
    ],
)
def test_answers(orrery, reference, name, query, zone):
    reference.execute("SELECT set_config('timezone', %s, false)", [zone])
    problems = []
    for line in (FOLDER / "cases" / f"{name}.sql").read_text().splitlines():
        columns, _, message = line.partition(" -- fails: ")
        sql = query.format(columns)
        if message:
            problems += missing_failure(orrery, reference, sql, zone, message)
        else:
            problems += differences(orrery, reference, sql, zone)
    assert not problems, "\n".join(problems)
