from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import orrery
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

ID = UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
VALUES = [
    ("uuid", ID),
    ("time", time(1, 2, 3, 400)),
    ("interval", timedelta(days=2, microseconds=5)),
    ("bytea", b"\x00\xff"),
    ("char(3)", "a  "),
    ("timestamp(3)", datetime(2024, 1, 2, 3, 4, 5, 6000)),
    ("json", {"b": [1, None], "a": "é"}),
    ("jsonb", [{"a": 2**70}, [1.5]]),
    ("mood", "sad"),
    ("integer[]", [1, None, -3]),
    ("integer[]", []),
    ("text[]", ["a,b", "", None, "NULL"]),
    ("uuid[]", [ID, None]),
    ("mood[]", ["fine", "sad"]),
    ("numeric(5,2)[]", [Decimal("1.25")]),
    ("date[]", [date(2024, 2, 29)]),
    ("timestamptz[]", [datetime(2024, 1, 2, tzinfo=UTC)]),
    ("interval[]", [timedelta(hours=1)]),
    ("bytea[]", [b"\x01", b""]),
]


@pytest.mark.parametrize(("sql_type", "value"), VALUES)
def test_a_value_comes_back_from_a_parameter_and_from_a_load(connection, sql_type, value):
    connection.execute("CREATE TYPE mood AS ENUM ('sad', 'fine')")
    connection.execute(f"CREATE TABLE t (n int, v {sql_type})")
    connection.cursor().executemany("INSERT INTO t VALUES (?, ?)", [(1, value), (2, None)])
    connection.load("t", {"n": [3, 4], "v": [value, None]})
    connection.load("t", connection.execute("SELECT n + 4 AS n, v FROM t").fetch_arrow_table())

    everything = "SELECT v FROM t ORDER BY n"
    assert connection.execute(everything).fetchall() == [(value,), (None,)] * 4
    if sql_type != "interval":  # In a frame it is a DateOffset.
        assert connection.execute(everything).fetch_df()["v"][0] == value
    assert connection.execute("SELECT count(*) FROM t WHERE v = ?", [value]).fetchall() == [(4,)]


@pytest.mark.parametrize(
    ("values", "found"),
    [([1, 3], [1, 3]), ([], []), ((2, None), [2]), (["1"], [1]), ([2.0, Decimal(3)], [2, 3])],
)
def test_a_list_is_a_parameter(connection, values, found):
    sql = "SELECT n FROM generate_series(1, 3) n WHERE n = ANY (?) ORDER BY 1"
    assert connection.execute(sql, [values]).fetchall() == [(n,) for n in found]


def test_a_list_of_texts_is_an_array_where_nothing_says_otherwise(connection):
    sql = "SELECT ?, (SELECT count(*) FROM unnest(?))"
    assert connection.execute(sql, [["a"], ["b", "c"]]).fetchall() == [(["a"], 2)]
    with pytest.raises(orrery.Error, match="A list is an array, not jsonb"):
        connection.execute("SELECT '[]'::jsonb = ?", [[]]).fetchall()


@pytest.mark.parametrize(
    ("column", "sql_type", "value"),
    [
        (pd.Series([[1, 2]]), "bigint[]", [1, 2]),
        (
            pd.Series([{"a": Decimal("0.5"), "b": [date(2024, 1, 2)]}]),
            "jsonb",
            {"a": 0.5, "b": ["2024-01-02"]},
        ),
        (pl.Series([["x"], ["y", None]]).slice(1), "text[]", ["y", None]),
        (pl.Series([[1.5, 2]], dtype=pl.Array(pl.Float32, 2), strict=False), "real[]", [1.5, 2]),
        (pl.Series([{"a": [1], "b": None}]), "jsonb", {"a": [1], "b": None}),
        (pl.Series([b"\xff" * 20]), "bytea", b"\xff" * 20),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "jsonb", {"k": 1}),
        (pa.array([[[1], []]]), "jsonb", [[1], []]),
        (pa.array([b"ab"], pa.binary(2)), "bytea", b"ab"),
        (pa.array([time(1, 2)], pa.time32("s")), "time", time(1, 2)),
    ],
)
def test_a_load_makes_a_column_of_the_nearest_type(connection, column, sql_type, value):
    connection.load("t", {"c": column}, mode="create")
    assert connection.execute("SELECT pg_typeof(c), c FROM t").fetchall() == [(sql_type, value)]


def test_the_end_of_the_day_is_not_taken_for_its_start(connection):
    with pytest.raises(orrery.DataError, match="24:00"):
        connection.execute("SELECT time '24:00'").fetchall()


def test_sqlalchemy_writes_reads_and_reflects_them(daemon):
    engine = sa.create_engine(f"orrery://{daemon.address}")
    row = {
        "id": ID,
        "doc": {"a": {"b": "x"}},
        "plain": "s",
        "tags": ["p"],
        "raw": b"\0",
        "at": time(1),
    }
    kinds = [pg.UUID(as_uuid=True), pg.JSONB, sa.JSON, pg.ARRAY(sa.Text), sa.LargeBinary, sa.Time]
    made = sa.Table("t", sa.MetaData(), *map(sa.Column, row, kinds))
    with engine.begin() as connection:
        made.create(connection)
        connection.execute(made.insert(), row)
        for table in (made, sa.Table("t", sa.MetaData(), autoload_with=connection)):
            doc = table.c.doc
            tests = [doc["a"]["b"].astext == "x", doc[("a", "b")].astext == "x", doc.has_key("a")]
            tests += [doc.contains({"a": {}}), table.c.tags.contains(["p"]), table.c.id == ID]
            assert connection.execute(table.select().where(*tests)).all() == [tuple(row.values())]
    engine.dispose()
