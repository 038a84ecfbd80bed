"""A statement gets the values that it was given, and no others."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np
import orrery
import pandas as pd
import polars as pl
import pytest

INSERT = "INSERT INTO t VALUES (?, ?)"
NOON = datetime(2024, 1, 2, 12, 30)


@pytest.mark.parametrize("nothing", [None, [], (), {}], ids=repr)
def test_parameters_are_not_reused(connection, nothing):
    cursor = connection.cursor()
    assert cursor.execute("SELECT ?", [1]).fetchall() == [(1,)]
    with pytest.raises(orrery.ProgrammingError, match="parameter"):
        cursor.execute("SELECT ?", nothing).fetchall()
    assert cursor.execute("SELECT ?", [2]).fetchall() == [(2,)]

    insert = "INSERT INTO Sales (Quantity) VALUES (?)"
    cursor.executemany(insert, [(10,), (20,)])
    with pytest.raises(orrery.ProgrammingError, match="parameter"):
        cursor.execute(insert, nothing)
    cursor.execute(insert, [30])
    with pytest.raises(orrery.ProgrammingError, match="parameter"):
        cursor.executemany(insert, nothing if nothing is None else [nothing])
    assert cursor.execute("SELECT sum(Quantity) FROM Sales").fetchall() == [(73,)]


def test_executemany_runs_once_for_each_row(connection):
    cursor = connection.cursor()
    insert = "INSERT INTO Sales (Quantity) VALUES (100)"
    for count in (3, 0):
        cursor.executemany(insert, [()] * count)
        assert cursor.rowcount == count
    assert cursor.execute("SELECT sum(Quantity) FROM Sales").fetchall() == [(313,)]
    with pytest.raises(orrery.ProgrammingError, match="Row 2 has 1 parameters"):
        cursor.executemany("INSERT INTO Product VALUES (?, ?)", [(3, "Salt"), (4,)])


def test_a_statement_that_failed_runs_once_its_table_exists(connection):
    cursor = connection.cursor()
    with pytest.raises(orrery.ProgrammingError, match='"t"'):
        cursor.execute(INSERT, [1, 2])
    connection.execute("CREATE TABLE t (a int, b int)")
    assert cursor.execute(INSERT, [1, 2]).rowcount == 1


@pytest.mark.parametrize(
    ("sql_type", "given", "stored"),
    [
        (
            "timestamp",
            [NOON.date(), NOON, "2024-03-04"],
            [datetime(2024, 1, 2), NOON, datetime(2024, 3, 4)],
        ),
        (
            "timestamptz",
            [NOON, NOON.replace(tzinfo=timezone(timedelta(hours=-2)))],
            [NOON.replace(hour=11, tzinfo=UTC), NOON.replace(hour=14, tzinfo=UTC)],
        ),
        ("bigint", [1.0, 2**53 + 1, np.int8(3), "4"], [1, 2**53 + 1, 3, 4]),
        ("numeric(30,1)", [Decimal("1.5"), 2**70, 0.5, 7], [1.5, 2**70, 0.5, 7]),
        ("float8", [Decimal("Infinity"), np.float32(0.5), 3], [float("inf"), 0.5, 3]),
        ("text", [Decimal("1.5"), Decimal("1.250"), 1, "a"], ["1.5", "1.250", "1", "a"]),
        ("text", [time(1, 2), UUID(int=1)], ["01:02:00", str(UUID(int=1))]),
        ("date", [np.datetime64("2024-01-02"), pd.NaT, pd.NA], [date(2024, 1, 2), None, None]),
    ],
)
def test_each_value_of_a_mixed_column_keeps_its_type(daemon, sql_type, given, stored):
    with orrery.connect(daemon.address, time_zone="Europe/Oslo") as connection:
        cursor = connection.execute(f"CREATE TABLE t (n int, v {sql_type})")
        rows = list(enumerate([*given, None]))
        for order in (rows, rows[::-1]):
            cursor.executemany(INSERT, order)
            assert [v for (v,) in cursor.execute("SELECT v FROM t ORDER BY n")] == [*stored, None]
            cursor.execute("TRUNCATE t")


def test_a_number_has_the_type_that_postgresql_gives_it(connection):
    sql = "SELECT sum(a * ?) / 2, floor(4.35 / ?), floor(4.35 / ?) FROM (VALUES (3), (2)) v(a)"
    assert connection.execute(sql, [1, Decimal("0.01"), 0.01]).fetchall() == [(2, 435, 434)]
    assert connection.execute("SELECT 4 * ? + ?", [2**30, 2**32]).fetchall() == [(2**33,)]


def test_a_value_that_cannot_be_sent_is_named(connection):
    for value, kind, message in [
        (object(), orrery.DataError, "Parameter 2"),
        (pd.Timestamp("2024-01-01 00:00:00.000000001"), orrery.DataError, r"\$2.*nanoseconds"),
    ]:
        with pytest.raises(kind, match=message):
            connection.execute("SELECT ?, ?", [1, value])


def test_a_frame_serves_as_parameters(connection):
    rows = pl.DataFrame({"id": [3, 4], "name": pl.Series(["Salt", None], dtype=pl.Categorical)})
    connection.cursor().executemany("INSERT INTO Product VALUES (?, ?)", rows)
    added = connection.execute(
        "SELECT * FROM Product WHERE ProductID > ? ORDER BY 1", np.array([2])
    )
    assert added.fetchall() == rows.rows()


def test_a_question_mark_after_an_operand_is_an_operator(connection):
    for sql in ("SELECT ?::jsonb ? ?", "SELECT $1::jsonb ? $2"):
        assert connection.execute(sql, ['{"a": 1}', "a"]).fetchall() == [(True,)]
