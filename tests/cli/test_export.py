"""`orrery sql --output`, and Parquet files that pyarrow, DuckDB and `load` read back."""

import json
import math
import signal
import subprocess
import time as clock
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow.parquet as pq
import pytest

from harness.daemon import CommandError

WIDE = "9" * 28 + ".0123456789"
KEYS = ["00112233-4455-6677-8899-aabbccddeeff", "ffeeddcc-bbaa-9988-7766-554433221100"]
SPANS = ["-1 years -2 mons 3 days -00:00:00.000001", "25:00:00"]

# Each type, and the two values that a reader gets. Their `str` is their literal.
TYPES = {
    "boolean": [False, True],
    "smallint": [-32768, 7],
    "integer": [-(2**31), 2**31 - 1],
    "bigint": [-(2**63), 2**63 - 1],
    "real": [-math.inf, 0.25],
    "double precision": [0.0, 1e300],
    "numeric(9,2)": [Decimal("-9999999.99"), Decimal("0.10")],
    "numeric(18,0)": [Decimal(-1), Decimal(10**18 - 1)],
    "numeric(38,10)": [Decimal("-" + WIDE), Decimal(WIDE)],
    "text": ["", 'é"語\n'],
    "char(3)": [" a ", "b  "],
    "date": [date(1, 1, 1), date(9999, 12, 31)],
    "time": [time(0), time(23, 59, 59, 999999)],
    "timestamp(3)": [datetime(1500, 2, 3), datetime(2024, 1, 2, 3, 4, 5, 6000)],
    "timestamptz": [datetime(1960, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 0, 0, 0, 1, UTC)],
    "interval": SPANS,
    "uuid": [UUID(key) for key in KEYS],
    "bytea": [b"", b"\0\xff"],
    "json": ['{"b":1,  "b":2}', "null"],
    "jsonb": ['"a"', '{"a": [1.50]}'],
}


def literal(value):
    if isinstance(value, list):
        quoted = (
            "NULL" if item is None else json.dumps(literal(item), ensure_ascii=False)
            for item in value
        )
        return "{" + ",".join(quoted).replace("\\n", "\n") + "}"
    return "\\x" + value.hex() if isinstance(value, bytes) else str(value)


def export(daemon, tmp_path, sql):
    path = tmp_path / "out.parquet"
    daemon.run("sql", sql, "--output", path)
    return path


def from_duckdb(path, columns="*", where="true"):
    return duckdb.sql(f"SELECT {columns} FROM '{path}' WHERE {where}").fetchall()


def test_every_type_reads_back(daemon, tmp_path):
    columns = {"integer NOT NULL": [1, 2, 3]}
    columns |= {kind: [*values, None] for kind, values in TYPES.items()}
    columns |= {kind + "[]": [[*values, None], [], None] for kind, values in TYPES.items()}
    expected = list(zip(*columns.values(), strict=True))
    daemon.execute(f"CREATE TABLE t ({', '.join(f'c{i} {k}' for i, k in enumerate(columns))})")
    for row in expected:
        values = ", ".join("NULL" if value is None else f"'{literal(value)}'" for value in row)
        daemon.execute(f"INSERT INTO t VALUES ({values})")
    path = export(daemon, tmp_path, "SELECT * FROM t ORDER BY c0")

    table = pq.read_table(path, page_checksum_verification=True)
    table.validate(full=True)
    assert [tuple(row.values()) for row in table.to_pylist()] == expected
    # DuckDB gives Python an instant only through pytz.
    through_arrow = duckdb.sql(f"SET arrow_lossless_conversion = false; FROM '{path}'")
    as_text = json.dumps(expected, default=str)
    found = [list(row.values()) for row in through_arrow.to_arrow_table().to_pylist()]
    assert json.dumps(found, default=str) == as_text

    daemon.run("load", "back", path, "--create")
    assert daemon.query("SELECT * FROM back ORDER BY c0") == daemon.query(
        "SELECT * FROM t ORDER BY c0"
    )
    # The bounds rule out no row that matches.
    for i, (kind, values) in enumerate(TYPES.items(), start=1):
        for value in values if "json" not in kind and kind != "bytea" else []:
            assert len(from_duckdb(path, "c0", f"c{i} = '{value}'")) == 1, kind


def test_values_at_the_edges(daemon, tmp_path):
    values = [
        "'infinity'::date",
        "'-infinity'::date",
        "'-infinity'::timestamp",
        "'infinity'::timestamptz",
        "'24:00:00'::time",
    ]
    sql = "SELECT " + ", ".join(f"{value} AS c{i}" for i, value in enumerate(values))
    path = export(daemon, tmp_path, sql)
    assert from_duckdb(path, "COLUMNS(*)::text") == daemon.query(sql)
    daemon.run("load", "back", path, "--create")
    assert daemon.query("SELECT * FROM back") == daemon.query(sql)

    path = export(daemon, tmp_path, "SELECT x::float8 FROM (VALUES ('NaN'), ('1')) v (x)")
    assert from_duckdb(path, "count(*)", "x > 5") == [(1,)]
    path = export(daemon, tmp_path, f"SELECT '{SPANS[0]}'::interval AS x")
    assert from_duckdb(path, "x::interval::text") == [
        ("-1 year -2 months 3 days -00:00:00.000001",)
    ]


def test_repeated_names_and_no_rows(daemon, tmp_path):
    path = export(daemon, tmp_path, """SELECT 1 AS a, 'x' AS "A", 2 AS a_2 WHERE false""")
    assert pq.read_table(path).to_pydict() == {"a": [], "A_3": [], "a_2": []}
    assert from_duckdb(path) == []
    assert "A_3 text" in daemon.run("load", "back", path, "--create").stdout


def test_a_large_result_has_groups_dictionaries_and_bounds(daemon, tmp_path):
    columns = """n::integer AS n, nullif('w' || n % 300, 'w5') AS few, 'unique' || n AS many,
        n % 3 = 0 AS flag, CASE WHEN n > 400000 THEN 'late' END AS late"""
    path = export(daemon, tmp_path, f"SELECT {columns} FROM generate_series(1, 600000) g (n)")
    expected = duckdb.sql(f"SELECT {columns} FROM generate_series(1, 600000) g (n)")
    assert pq.read_table(path).sort_by("n").equals(expected.to_arrow_table())
    assert from_duckdb(path, "few, many", "n = 599999") == [("w299", "unique599999")]
    metadata = pq.read_metadata(path)
    few = metadata.row_group(0).column(1)
    assert metadata.num_row_groups == 2
    assert (few.compression, few.has_dictionary_page) == ("ZSTD", True)
    assert (few.statistics.min, few.statistics.max) == ("w0", "w99")


def test_the_suffix_gives_the_format(daemon, tmp_path):
    for name, flags, expected in [
        ("a.CSV", [], "a\n1\n"),
        ("a.jsonl", [], '{"a":1}\n'),
        ("a.json", ["--format", "csv"], "a\n1\n"),
    ]:
        assert daemon.run("sql", "SELECT 1 AS a", "-o", tmp_path / name, *flags).stdout == ""
        assert (tmp_path / name).read_text() == expected
    with pytest.raises(CommandError, match="does not tell the format"):
        daemon.run("sql", "SELECT 1", "-o", tmp_path / "a.xlsx")
    with pytest.raises(CommandError, match=r"Cannot write .*absent/a.csv: No such file"):
        daemon.run("sql", "SELECT 1", "-o", tmp_path / "absent/a.csv")
    assert daemon.run("sql", "SELECT 1 a", "--format=csv", "-o/dev/stdout").stdout == "a\n1\n"


@pytest.fixture
def old_file(tmp_path):
    (tmp_path / "folder").mkdir()
    path = tmp_path / "folder/old.parquet"
    path.write_text("old")
    return path


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 1 / (n - 200000) FROM generate_series(1, 200000) g (n)", "zero"),
        ("SELECT 1; SELECT 2", "holds one result"),
        ("CREATE TABLE t (a integer)", "No statement returned rows"),
        ("SELECT 1;\n\\d", "cannot be used"),
    ],
)
def test_a_failure_leaves_the_old_file(daemon, old_file, sql, message):
    with pytest.raises(CommandError, match=message):
        daemon.run("sql", sql, "--output", old_file)
    assert [path.read_text() for path in old_file.parent.iterdir()] == ["old"]


def test_so_does_a_signal(daemon, old_file):
    with subprocess.Popen(daemon.command("sql", "-o", old_file), stdin=subprocess.PIPE) as process:
        while len(list(old_file.parent.iterdir())) < 2 and process.poll() is None:
            clock.sleep(0.01)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert [path.read_text() for path in old_file.parent.iterdir()] == ["old"]


def test_a_link_and_permissions_are_kept(daemon, old_file):
    old_file.chmod(0o640)
    link = old_file.with_name("link.csv")
    link.symlink_to(old_file)
    daemon.run("sql", "SELECT 1 AS a", "--output", link)
    assert (old_file.read_text(), old_file.stat().st_mode & 0o777) == ("a\n1\n", 0o640)
