"""Frames and columns arrive with the values that they had, in either direction."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import orrery
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

NOON = datetime(2024, 1, 2, 12, 30)
LONG = "longer than twelve bytes"
NANOSECONDS = pd.Timestamp("2024-01-02 12:30:00.000000700")


def stored(connection):
    return [value for (value,) in connection.execute("SELECT c FROM t ORDER BY c")]


def test_nulls_change_no_integer(connection):
    frame = connection.execute("SELECT id, Flag, small, big FROM EveryType ORDER BY id").fetch_df()
    assert list(map(str, frame.dtypes)) == ["int32", "boolean", "Int16", "Int64"]
    assert frame["big"].tolist() == [2**63 - 1, -(2**63), pd.NA]
    empty = connection.execute("SELECT *, 1 AS id FROM EveryType WHERE false").fetch_df()
    assert (empty.shape, empty.columns[-1]) == ((0, 14), "id")


def test_whole_numerics_are_integers_and_others_stay_exact(connection):
    sql = """SELECT sum(big) AS fits, sum(big) * 4 AS huge, sum(price) AS money FROM EveryType
             WHERE id <> 2 GROUP BY id ORDER BY id"""
    frame = connection.execute(sql).fetch_df()
    assert frame["fits"].tolist() == [2**63 - 1, pd.NA]
    assert frame["huge"].tolist() == [2**65 - 4, None]
    assert (frame[["fits", "huge"]] * 0.5).iloc[0].tolist() == [2.0**62, 2.0**64]
    assert frame["money"].tolist() == [Decimal("1234567890.12"), None]


def test_infinite_times_are_as_in_tuples(connection):
    sql = """SELECT t::date, t::timestamp, t::timestamptz
             FROM (VALUES ('infinity'), ('-infinity')) v(t)"""
    frame = connection.execute(sql).fetch_df()
    assert frame.to_numpy().tolist() == [
        [limit.date(), limit, limit.replace(tzinfo=UTC)] for limit in (datetime.max, datetime.min)
    ]
    with pytest.raises(orrery.DataError, match='"far"'):
        connection.execute("SELECT date '9999-12-31' + 1 AS far").fetch_df()


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pl.Series([LONG, None, "z"], dtype=pl.Categorical), [LONG, "z", None]),
        (pl.Series(["b", None], dtype=pl.Enum(["a", "b"])), ["b", None]),
        (pl.Series([None], dtype=pl.Categorical), [None]),
        (pl.Series(["a", LONG, None]).slice(1), [LONG, None]),
        (pl.Series([2**100], dtype=pl.Int128), [2**100]),
        (pl.Series([time(1), time(1, 2, 3, 4000)]), [time(1), time(1, 2, 3, 4000)]),
        (pl.Series([Decimal("1.25")]), [1.25]),
        (pl.Series([None]), [None]),
        (pd.Series([3, None, 3], dtype="category"), [3, 3, None]),
        (pd.Series([NOON], dtype="category"), [NOON]),
        (pd.Series([None], dtype="category"), [None]),
        (pd.Series([1.5], dtype="float16"), [1.5]),
        (pd.Series([0, 2], dtype="Sparse[int]"), [0, 2]),
        (pd.Series(["2024-02", None], dtype="period[M]"), ["2024-02", None]),
        (pd.cut(pd.Series([1, 9]), [0, 5]), ["(0, 5]", None]),
        (pd.Series([UUID(int=1), np.nan]), [UUID(int=1), None]),
        (pd.Series([2**53 + 1, None], dtype="Int64"), [2**53 + 1, None]),
        (pd.Series([NOON.date(), NOON], dtype=object), [datetime(2024, 1, 2), NOON]),
        (pc.run_end_encode(pa.array(["a", "a", None])), ["a", "a", None]),
        (pa.array([UUID(int=0), None]), [UUID(int=0), None]),
        (pa.array([0, 2], pa.int8()).cast(pa.bool8()), [False, True]),
        (np.array([1, 2], np.uint8), [1, 2]),
        ([NOON.date(), NOON], [datetime(2024, 1, 2), NOON]),
        ([Decimal("1.5"), 2**70, 0.1], [Decimal("0.1"), 1.5, 2**70]),
        (range(2), [0, 1]),
    ],
)
def test_a_column_loads_in_any_layout(connection, column, values):
    sources = [{"c": column}]
    if isinstance(column, pl.Series | pd.Series):
        sources.append(column.to_frame("c"))
    for source in sources:
        assert connection.load("t", source, mode="create") == len(values)
        assert stored(connection) == values
        connection.execute("DROP TABLE t")


def test_text_and_categories_larger_than_a_message(connection):
    text = pl.select(c=pl.int_range(70_000).cast(pl.String).str.pad_start(1000, "x"))
    frame = text.with_columns(coded=pl.col("c").cast(pl.Categorical))
    assert connection.load("t", frame, mode="create") == 70_000
    sql = "SELECT sum(replace(c, 'x', '')::int) FROM t WHERE c = coded"
    assert connection.execute(sql).fetchall() == [(sum(range(70_000)),)]


@pytest.mark.parametrize("values", [[NOON.date(), 5], [NOON, NOON.replace(tzinfo=UTC)], ["a", 1]])
def test_values_that_no_type_holds_are_refused(connection, values):
    with pytest.raises(orrery.DataError, match=r'"c".*one type'):
        connection.load("t", {"c": values}, mode="create")


@pytest.mark.parametrize(
    ("sql_type", "column", "rounded"),
    [
        ("integer", [2.7], 3),
        ("numeric(6,2)", [Decimal("1.005")], Decimal("1.01")),
        ("float8", [2**53 + 1], 2**53),
        ("float8", [str(2**53 + 1)], 2**53),
        ("float8", [2**70 + 1], 2**70),
        ("real", [2**24 + 1], 2**24),
        ("real", [2.0**24 + 1], 2**24),
        ("date", [NOON], NOON.date()),
        ("date", pd.Series([date(2024, 1, 2), NOON], dtype=object), NOON.date()),
        ("timestamp", [NANOSECONDS], NOON + timedelta(microseconds=1)),
        ("timestamp", [NANOSECONDS.to_datetime64()], NOON + timedelta(microseconds=1)),
        ("timestamp", pd.Series([NANOSECONDS]), NOON + timedelta(microseconds=1)),
        ("timestamp", pd.Series([NANOSECONDS], dtype="category"), NOON + timedelta(microseconds=1)),
    ],
)
def test_a_load_rounds_only_when_told_to(connection, sql_type, column, rounded):
    connection.execute(f"CREATE TABLE t (c {sql_type})")
    with pytest.raises(orrery.DataError, match=r'"c".*round'):
        connection.load("t", {"c": column})
    assert stored(connection) == []
    connection.load("t", {"c": column}, round=True)
    assert set(stored(connection)) == {rounded}


@pytest.mark.parametrize(("zone", "hour"), [("UTC", 12), ("Europe/Oslo", 13)])
def test_an_instant_needs_a_zone_to_become_a_timestamp(daemon, connection, zone, hour):
    connection.execute("CREATE TABLE t (c timestamp, day date)")
    for name in ("c", "day"):
        with pytest.raises(orrery.DataError, match=r"has a time zone.*time_zone"):
            connection.load("t", {name: [NOON.replace(tzinfo=UTC)]}, round=True)
    with orrery.connect(daemon.address, time_zone=zone) as zoned:
        zoned.load("t", {"c": [NOON.replace(tzinfo=UTC)]})
    assert stored(connection) == [NOON.replace(hour=hour)]


def test_an_offset_after_utc_lies_east(connection):
    connection.execute("CREATE TABLE t (c timestamptz)")
    connection.load("t", {"c": ["2024-01-01 10:00 UTC+2"]})
    assert stored(connection) == [datetime(2024, 1, 1, 8, tzinfo=UTC)]


@pytest.mark.parametrize("mode", ["create", "create_append"])
def test_an_unnamed_index_is_loaded_unless_it_numbers_rows(connection, mode):
    frame = pd.DataFrame({"c": [1]}, index=pd.DatetimeIndex([NOON]))
    connection.load("t", frame, mode=mode)
    connection.load("T", frame)
    assert connection.execute("SELECT c, index FROM t").fetchall() == [(1, NOON)] * 2
    assert frame.index.name is None
    connection.load("u", pd.DataFrame({"c": [1]}, index=[7]), mode=mode)
    connection.load("u", frame, mode="create_append")
    assert connection.execute("SELECT * FROM u").fetchall() == [(1,)] * 2


def test_a_report_counts_the_attached_rows_that_went(daemon, connection):
    daemon.execute("""
        CREATE TABLE "It's" (id int PRIMARY KEY, day int) WITH (sort_key = 'id');
        CREATE TABLE Line (id int REFERENCES "It's", n int) WITH (parent = 'It''s');
        INSERT INTO "It's" VALUES (1, 1), (2, 1);
        INSERT INTO Line VALUES (1, 10), (2, 20), (2, 30)""")
    rows = {"id": [1], "day": [1]}
    report = connection.load("It's", rows, mode="replace", batch_id="b")
    assert (report, str(report), report.tables["It's"].received) == (1, "1", 1)
    assert report.tables["Line"].deleted == 2
    assert connection.execute("SELECT n FROM Line").fetchall() == [(10,)]
    repeat = connection.load("It's", rows, mode="replace", batch_id="b")
    assert (repeat, repeat.tables) == (0, {})


def test_to_sql_takes_a_connection(connection):
    frame = pd.DataFrame({"c": pd.period_range("2024-01", periods=2, freq="M")})
    assert frame.to_sql("t", connection) == 2
    assert frame[:0].to_sql("t", connection, if_exists="append") == 0
    assert stored(connection) == ["2024-01", "2024-02"]
