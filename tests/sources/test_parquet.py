"""Files that pyarrow and DuckDB write must load with the values that pyarrow reads."""

import io
import math
import random
import subprocess
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.answers import ordered_difference
from harness.daemon import CommandError

START = datetime(1960, 1, 1)


def moment(draw, step):
    return START + timedelta(microseconds=draw.randrange(3 * 10**15) // step * step)


def number(digits, scale):
    return lambda draw: Decimal(f"{draw.randrange(1 - 10**digits, 10**digits)}e-{scale}")


def integer(low, high):
    return lambda draw: draw.choice([low, high, 7, draw.randint(low, high)])


# Each column's name, Arrow type, type in Orrery, and maker of values.
COLUMNS = [
    ("flag", pa.bool_(), "boolean", lambda draw: draw.random() < 0.3),
    ("i8", pa.int8(), "smallint", integer(-128, 127)),
    ("u16", pa.uint16(), "integer", integer(0, 2**16 - 1)),
    ("i32", pa.int32(), "integer", integer(-(2**31), 2**31 - 1)),
    ("u32", pa.uint32(), "bigint", integer(0, 2**32 - 1)),
    ("i64", pa.int64(), "bigint", integer(-(2**63), 2**63 - 1)),
    ("u64", pa.uint64(), "numeric(20,0)", integer(0, 2**64 - 1)),
    ("f32", pa.float32(), "real", lambda draw: draw.randrange(-999, 999) / 8),
    (
        "f64",
        pa.float64(),
        "double precision",
        lambda draw: draw.choice([draw.gauss(0, 1e9), math.nan, -math.inf]),
    ),
    ("d7", pa.decimal128(7, 2), "numeric(7,2)", number(7, 2)),
    ("d18", pa.decimal128(18, 0), "numeric(18,0)", number(18, 0)),
    ("d38", pa.decimal128(38, 10), "numeric(38,10)", number(38, 10)),
    (
        "word",
        pa.string(),
        "text",
        lambda draw: draw.choice(["", "prefix", "prefixé", '語,"\n']) * draw.randrange(4),
    ),
    ("day", pa.date32(), "date", lambda draw: moment(draw, 1).date()),
    ("ms", pa.timestamp("ms"), "timestamp", lambda draw: moment(draw, 1000)),
    ("ns", pa.timestamp("ns"), "timestamp", lambda draw: moment(draw, 1)),
    (
        "utc",
        pa.timestamp("us", "UTC"),
        "timestamptz",
        lambda draw: moment(draw, 1).replace(tzinfo=UTC),
    ),
]
INTEGERS = ["id", "i8", "u16", "i32", "u32", "i64", "u64", "day", "ms", "ns", "utc"]
DECIMALS = ["d7", "d18", "d38"]


def encoded(**columns_by_encoding):
    encodings = {
        name: encoding for encoding, names in columns_by_encoding.items() for name in names
    }
    return {"use_dictionary": False, "column_encoding": encodings}


WRITER_OPTIONS = [
    *[{"compression": codec} for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")],
    {"use_dictionary": False, "store_decimal_as_integer": True},
    {"dictionary_pagesize_limit": 200},
    encoded(DELTA_BINARY_PACKED=INTEGERS, DELTA_LENGTH_BYTE_ARRAY=["word"], RLE=["flag"]),
    encoded(DELTA_BYTE_ARRAY=["word", *DECIMALS]),
    encoded(BYTE_STREAM_SPLIT=[*INTEGERS, *DECIMALS, "f32", "f64"]),
]


def sample(rows):
    """A stretch without NULLs, one of only NULLs, and one with some."""
    draw = random.Random(1)

    def values(make):
        return [
            None if draw.random() < (0, 1, 0.2)[row * 3 // rows] else make(draw)
            for row in range(rows)
        ]

    schema = pa.schema([pa.field("id", pa.int32(), nullable=False), *[c[:2] for c in COLUMNS]])
    return pa.table([list(range(rows)), *[values(make) for *_, make in COLUMNS]], schema=schema)


def write(tmp_path, table, **options):
    path = tmp_path / "data.parquet"
    pq.write_table(table if isinstance(table, pa.Table) else pa.table(table), path, **options)
    return path


def assert_holds(daemon, name, table):
    expected = [list(row.values()) for row in table.to_pylist()]
    assert ordered_difference(expected, daemon.query(f"SELECT * FROM {name} ORDER BY id")) is None


def load_error(daemon, *arguments):
    with pytest.raises(CommandError) as error:
        daemon.run("load", *arguments)
    return str(error.value)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_every_encoding_and_codec(daemon, tmp_path, version):
    table = sample(900)
    columns = ", ".join(f"{name} {declared}" for name, _, declared, _ in COLUMNS)
    pages = {"data_page_size": 300, "write_batch_size": 70, "row_group_size": 700}
    for count, options in enumerate(WRITER_OPTIONS):
        path = write(
            tmp_path, table, data_page_version=version, write_page_checksum=True, **pages, **options
        )
        daemon.execute(f"CREATE TABLE t{count} (id integer NOT NULL, {columns})")
        daemon.run("load", f"t{count}", path)
        assert_holds(daemon, f"t{count}", table)


def test_create_takes_the_types_of_the_file(daemon, tmp_path):
    table = sample(30)
    daemon.run("load", "t", write(tmp_path, table), "--create")
    types = daemon.query(
        f"SELECT {', '.join(f'pg_typeof({c[0]})' for c in COLUMNS)} FROM t LIMIT 1"
    )
    assert list(types[0]) == [declared for _, _, declared, _ in COLUMNS]
    assert_holds(daemon, "t", table)


def test_rarer_types(daemon, tmp_path):
    key = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
    columns = {
        "stamp": pa.array([datetime(1500, 2, 3, 4, 5, 6, 7)]),
        "half": pa.array([-1.5]).cast(pa.float16()),
        "clock": pa.array([time(10, 20, 0, 500_000)], pa.time32("ms")),
        "key": pa.array([key.bytes], pa.uuid()),
        "raw": pa.array([b"bytes"]),
        "nothing": pa.nulls(1),
    }
    daemon.run(
        "load", "t", write(tmp_path, columns, use_deprecated_int96_timestamps=True), "--create"
    )
    assert list(daemon.query("SELECT * FROM t")[0]) == [
        "1500-02-03 04:05:06.000007",
        "-1.5",
        "10:20:00.5",
        str(key),
        "\\x6279746573",
        None,
    ]


def test_pieces_that_share_pages_and_several_files(daemon, tmp_path):
    rows = "SELECT i, i % 7 AS few, nullif('w' || i % 1000, 'w5') AS word FROM range(700000) r(i)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/duck.parquet' (ROW_GROUP_SIZE 1000000)")
    path = write(tmp_path, pq.read_table(tmp_path / "duck.parquet"))
    daemon.execute("CREATE TABLE t (word text, i bigint, few smallint)")
    daemon.run("load", "t", tmp_path / "duck.parquet", path)
    check = """SELECT count(*), sum(i), count(word),
        count(*) FILTER (WHERE few <> i % 7 OR word <> 'w' || i % 1000)"""
    assert list(daemon.query(f"{check} FROM t")[0]) == ["1400000", "489999300000", "1398600", "0"]


def test_standard_input_and_no_rows(daemon, tmp_path):
    daemon.execute("CREATE TABLE t (x integer)")
    for values in ([], [1, 2]):
        data = io.BytesIO()
        pq.write_table(pa.table({"x": pa.array(values, pa.int64())}), data)
        subprocess.run(daemon.command("load", "t", "-"), input=data.getvalue(), check=True)
    assert_column(daemon, ["1", "2"])


def assert_column(daemon, expected):
    assert [value for (value,) in daemon.query("SELECT x FROM t ORDER BY x")] == expected


@pytest.mark.parametrize(
    ("value", "declared", "expected"),
    [
        (3, "numeric(5,2)", "3.00"),
        (Decimal("1.50"), "numeric(30,1)", "1.5"),
        (1.234, "numeric(6,3)", "1.234"),
        (2.0, "integer", "2"),
        (True, "smallint", "1"),
        (Decimal("1.50"), "text", "1.50"),
        ("2022/6/1 10:20", "timestamp", "2022-06-01 10:20:00"),
        (date(2022, 6, 1), "timestamp", "2022-06-01 00:00:00"),
        (datetime(2022, 6, 1), "date", "2022-06-01"),
    ],
)
def test_a_value_fits_another_type(daemon, tmp_path, value, declared, expected):
    daemon.execute(f"CREATE TABLE t (x {declared})")
    daemon.run("load", "t", write(tmp_path, {"x": [value, None]}))
    assert_column(daemon, [expected, None])


@pytest.mark.parametrize(
    ("values", "declared", "message"),
    [
        ([1, 40_000], "smallint", "out of range for smallint"),
        ([1.5, 1.25], "numeric(5,1)", "--round"),
        ([1, None], "integer NOT NULL", "cannot be NULL"),
        ([b"text", b"\xff"], "text", "not UTF-8"),
        (["ab", "abc"], "varchar(2)", "too long"),
        (pa.array([1000, 1500], pa.timestamp("ns")), "timestamp", "fraction of a microsecond"),
        (pa.array([0, 2**30], pa.date32()), "date", "out of range"),
    ],
)
def test_a_value_that_does_not_fit_is_named(daemon, tmp_path, values, declared, message):
    daemon.execute(f"CREATE TABLE t (x {declared})")
    error = load_error(daemon, "t", write(tmp_path, {"x": values}))
    assert message in error
    assert "data.parquet" in error
    assert "row 2" in error
    assert_column(daemon, [])


def test_a_cut_or_changed_file_is_refused(daemon, tmp_path):
    daemon.execute("CREATE TABLE t (x bigint)")
    path = write(tmp_path, {"x": list(range(1000))}, compression="none", write_page_checksum=True)
    whole = path.read_bytes()
    path.write_bytes(whole[:-100])
    assert "cut short" in load_error(daemon, "t", path)
    path.write_bytes(whole[:500] + b"\xff" + whole[501:])
    assert "checksum does not match" in load_error(daemon, "t", path)
    assert_column(daemon, [])


def test_random_damage_never_crashes(daemon, tmp_path):
    """Without checksums, damage may go unseen. A crash raises CrashError."""
    draw = random.Random(1)
    table = sample(60)
    daemon.run("load", "t", write(tmp_path, table), "--create")
    refusals = 0
    for options in WRITER_OPTIONS * 8:
        version = draw.choice(["1.0", "2.0"])
        lean = {"compression": "none", "write_statistics": False, "store_schema": False}
        path = write(tmp_path, table, data_page_version=version, **(lean | options))
        data = bytearray(path.read_bytes())
        for _ in range(4):
            data[draw.randrange(8, len(data))] = draw.randrange(256)
        path.write_bytes(data)
        try:
            daemon.run("load", "t", path)
        except CommandError as error:
            assert "Internal error" not in str(error)
            refusals += 1
    assert refusals > 20
