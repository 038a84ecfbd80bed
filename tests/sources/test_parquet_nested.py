"""Lists, maps, structs and the rarer scalars, as pyarrow and DuckDB write them."""

import json
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from sources.loading import rows
from sources.test_parquet import load_error, write

POINT = pa.struct([pa.field("x", pa.int32(), nullable=False), ("tags", pa.list_(pa.string()))])
SHAPES = {
    "numbers": pa.list_(pa.int64()),
    "strict": pa.list_(pa.field("element", pa.string(), nullable=False)),
    "grid": pa.list_(pa.list_(pa.bool_())),
    "point": POINT,
    "points": pa.large_list(POINT),
    "by_name": pa.map_(pa.string(), pa.map_(pa.int32(), POINT)),
}


def random_value(draw, kind, nullable=True):
    if nullable and draw.random() < 0.15:
        return None
    size = draw.choice([0, 1, 2, 3, 9])
    if pa.types.is_map(kind):
        keys = [random_value(draw, kind.key_type, False) for _ in range(size)]
        return {key: random_value(draw, kind.item_type) for key in keys}
    if pa.types.is_struct(kind):
        return {field.name: random_value(draw, field.type, field.nullable) for field in kind}
    if pa.types.is_nested(kind):
        return [random_value(draw, kind.value_type, kind.value_field.nullable) for _ in range(size)]
    if kind == pa.string():
        return draw.choice(["", "NULL", 'é"\\\n', "a,b"]) * (size % 3)
    return size < 2 if kind == pa.bool_() else draw.randrange(-99, 99)


def exported(daemon):
    lines = daemon.run("sql", "SELECT * FROM t ORDER BY id", "--format", "jsonl").stdout
    return [json.loads(line) for line in lines.splitlines()]


@pytest.mark.parametrize(
    "options",
    [
        {"data_page_version": "1.0", "use_compliant_nested_type": False},
        {"data_page_version": "2.0", "use_dictionary": False},
    ],
)
def test_random_nested_values(daemon, tmp_path, options):
    draw = random.Random(1)
    records = [
        {"id": row} | {name: random_value(draw, kind) for name, kind in SHAPES.items()}
        for row in range(600)
    ]
    table = pa.Table.from_pylist(records, pa.schema({"id": pa.int32(), **SHAPES}))
    pages = {"data_page_size": 100, "write_batch_size": 13, "row_group_size": 450}
    done = daemon.run("load", "t", write(tmp_path, table, **pages, **options), "--create")
    assert "numbers bigint[],\n  strict text[],\n  grid jsonb,\n  point jsonb" in done.stdout
    assert exported(daemon) == json.loads(json.dumps(records))


def test_long_lists_are_cut_into_pieces(daemon, tmp_path):
    lists = "SELECT i AS id, [repeat('x', 5000) || n FOR n IN range(i % 5)] AS words"
    duckdb.sql(f"COPY ({lists} FROM range(2000) r(i)) TO '{tmp_path}/duck.parquet'")
    daemon.run("load", "t", tmp_path / "duck.parquet", "--create")
    lengths = "SELECT id % 5, min(length(words::text)), max(length(words::text)), count(*) FROM t"
    assert daemon.query(lengths + " GROUP BY 1 ORDER BY 1") == [
        (str(n), *[str(max(2, 1 + 5002 * n))] * 2, "400") for n in range(5)
    ]


def test_scalars_within_json_and_arrays(daemon, tmp_path):
    scalars = {
        "a": (Decimal("12345678901234567890.10"), "12345678901234567890.10"),
        "b": (float("nan"), '"NaN"'),
        "c": (date(2024, 1, 2), '"2024-01-02"'),
        "d": (datetime(2024, 1, 2, 3, 4, tzinfo=UTC), '"2024-01-02T03:04:00+00:00"'),
        "e": (time(1, 2), '"01:02:00"'),
        "f": (timedelta(hours=25), '"1 day 01:00:00"'),
        "g": (b"\xff", '"\\\\xff"'),
    }
    record = {name: value for name, (value, _) in scalars.items()}
    path = write(tmp_path, {"record": [record]} | {name: [[record[name]]] for name in "efg"})
    definition = daemon.run("load", "t", path, "--create").stdout
    assert "e time[],\n  f interval[],\n  g bytea[]" in definition
    members = ", ".join(f'"{name}": {text}' for name, (_, text) in scalars.items())
    assert rows(daemon) == [
        ("{" + members + "}", "{01:02:00}", '{"1 day 01:00:00"}', '{"\\\\xff"}')
    ]


def test_annotations_of_duckdb(daemon, tmp_path):
    values = """INTERVAL '14 months 2 days 3.004 seconds' AS a, '{"b":1,"a":2}'::json AS b,
        TIME '24:00' AS c, 'x'::ENUM('x') AS d, uuid '00112233-4455-6677-8899-aabbccddeeff' AS e,
        {'inner': '[1.50]'::json} AS f"""
    duckdb.sql(f"COPY (SELECT {values}) TO '{tmp_path}/duck.parquet'")
    definition = daemon.run("load", "t", tmp_path / "duck.parquet", "--create").stdout
    assert "a interval, b jsonb, c time, d text, e uuid, f jsonb" in " ".join(definition.split())
    assert list(rows(daemon)[0]) == [
        "1 year 2 mons 2 days 00:00:03.004",
        '{"a": 2, "b": 1}',
        "24:00:00",
        "x",
        "00112233-4455-6677-8899-aabbccddeeff",
        '{"inner": [1.50]}',
    ]


def test_values_fit_other_columns(daemon, tmp_path):
    cases = [
        ([1, None], "smallint[]", "{1,NULL}"),
        ([1, None], "numeric(3,1)[]", "{1.0,NULL}"),
        ([1, None], "jsonb", "[1, null]"),
        ([1, None], "text", "[1,null]"),
        ([b"a"], "text[]", "{a}"),
        ([{"a": 1}], "jsonb[]", '{"{\\"a\\": 1}"}'),
        ('{"a":1}', "jsonb", '{"a": 1}'),
        (b"text", "text", "text"),
        (datetime(2024, 1, 2, 3, 4, 5, 6000), "timestamp(3)", "2024-01-02 03:04:05.006"),
    ]
    columns = ", ".join(f"c{i} {declared}" for i, (_, declared, _) in enumerate(cases))
    daemon.execute(f"CREATE TABLE t ({columns})")
    daemon.run("load", "t", write(tmp_path, {f"c{i}": [case[0]] for i, case in enumerate(cases)}))
    assert rows(daemon) == [tuple(expected for *_, expected in cases)]


@pytest.mark.parametrize(
    ("values", "declared", "message"),
    [
        ([[1, 2], [3, 40_000], None], "smallint[]", "out of range for smallint"),
        ([[b"a", b"b"], [b"c", b"\xff"], []], "text[]", "not UTF-8"),
        ([{"a": "b"}, {"a": "\0"}, None], "jsonb", "not a valid jsonb"),
        ([None, [datetime(2024, 1, 1, tzinfo=UTC)], None], "timestamp[]", "--time-zone"),
        ([None, datetime(2024, 1, 1, microsecond=1), None], "timestamp(3)", "--round"),
        ([["a"], ["b" * 2**20] * 17, []], "text[]", "the limit is 16 MiB"),
    ],
)
def test_a_bad_part_sets_its_row_aside(daemon, tmp_path, values, declared, message):
    daemon.execute(f"CREATE TABLE t (id integer, x {declared})")
    path = write(tmp_path, {"id": [1, 2, 3], "x": values})
    report = daemon.run("load", "t", path, "--max-errors", "1").stderr
    assert "row 2, column x" in report
    assert message in report
    assert daemon.query("SELECT id FROM t ORDER BY id") == [("1",), ("3",)]


def test_the_limit_of_nesting(daemon, tmp_path):
    value = 1
    for _ in range(32):
        value = [value]
    path = write(tmp_path, {"id": [1], "deep": [value], "deeper": [[value]]})
    assert '"deeper" is nested more than 64' in load_error(daemon, "t", path, "--create")
    daemon.run("load", "t", path, "--create", "--columns", "id,deep")
    assert rows(daemon) == [("1", json.dumps(value))]


def thrift(*fields):
    """A struct of numbered fields, each a small number, bytes, or a list of structs."""
    data, last = b"", 0
    for number, value in fields:
        if isinstance(value, int):
            kind, body = 5, bytes([2 * value % 128 + 128, value // 64])
        elif isinstance(value, list):
            kind, body = 9, bytes([len(value) << 4 | 12]) + b"".join(value)
        elif isinstance(value, str):
            kind, body = 8, bytes([len(value)]) + value.encode()
        else:
            kind, body = 12, value
        data, last = data + bytes([(number - last) << 4 | kind]) + body, number
    return data + b"\0"


def group(name, repetition, children=1, converted=()):
    return thrift((3, repetition), (4, name), (5, children), *converted)


def leaf(name, repetition):
    return thrift((1, 1), (3, repetition), (4, name))


REQUIRED, REPEATED = 0, 2
LIST = group("x", REQUIRED, converted=[(6, 3)])


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([leaf("x", REPEATED)], ["{1,2}", "{}", "{3}"]),
        ([LIST, leaf("array", REPEATED)], ["{1,2}", "{}", "{3}"]),
        ([LIST, group("bag", REPEATED), leaf("n", REQUIRED)], ["{1,2}", "{}", "{3}"]),
        *[
            ([*above, leaf("n", REQUIRED)], ['[{"n": 1}, {"n": 2}]', "[]", '[{"n": 3}]'])
            for above in (
                [group("x", REPEATED)],
                [LIST, group("array", REPEATED)],
                [LIST, group("x_tuple", REPEATED)],
            )
        ],
    ],
)
def test_older_layouts_of_lists(daemon, tmp_path, nodes, expected):
    """No current library writes these. The first row spans two pages."""

    def page(repetitions, definitions, values):
        levels = b"".join(b"\2\0\0\0\3" + bytes([bits]) for bits in (repetitions, definitions))
        body = levels + b"".join(value.to_bytes(4, "little") for value in values if value)
        details = thrift((1, len(values)), (2, 0), (3, 3), (4, 3))
        return thrift((1, 0), (2, len(body)), (3, len(body)), (5, details)), body

    pages = b"".join([*page(0b0, 0b1, [1]), *page(0b001, 0b101, [2, None, 3])])
    details = thrift((4, 0), (5, 4), (7, len(pages)), (9, 4))
    row_group = thrift((1, [thrift((3, details))]), (3, 3))
    footer = thrift((2, [group("root", REQUIRED), *nodes]), (4, [row_group]))
    path = tmp_path / "old.parquet"
    path.write_bytes(b"PAR1" + pages + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    daemon.run("load", "t", path, "--create", "--sort-key", "none")
    assert sorted(x for (x,) in daemon.query("SELECT x FROM t")) == sorted(expected)
