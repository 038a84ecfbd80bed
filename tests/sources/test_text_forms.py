"""UUIDs, times, intervals, bytes, JSON and arrays, from CSV and JSON Lines."""

import csv
import io
import json

import pytest

from harness.daemon import CommandError
from sources.loading import load, rows

KEY = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

# A column's type, a field, and the value that it gives.
FITTING = [
    ("uuid", KEY, KEY),
    ("uuid", " {" + KEY.upper() + "}", KEY),
    ("time", "24:00:00", "24:00:00"),
    ("time", "10:20 PM", "22:20:00"),
    ("time(1)", "10:20:30.50", "10:20:30.5"),
    ("timestamp(3)", "2024-01-02 03:04:05.678", "2024-01-02 03:04:05.678"),
    ("interval", "0", "00:00:00"),
    ("interval", "P1DT2H", "1 day 02:00:00"),
    ("bytea", "\\x00ff", "\\x00ff"),
    ("bytea", " t", "\\x2074"),
    ("char(4)", " a", " a  "),
    ("char(4)", "NULL", "NULL"),
    ("json", '{"b":1,  "a":1e2}', '{"b":1,  "a":1e2}'),
    ("jsonb", '{"b":1.50,"a":1e2}', '{"a": 100, "b": 1.50}'),
    ("jsonb", "true", "true"),
    ("jsonb", "NULL", None),
    ("integer[]", "{1, NULL}", "{1,NULL}"),
    ("integer[]", "[1, null, 2.0]", "{1,NULL,2}"),
    ("text[]", '["a b", "NULL", 1, "\\u00e9"]', '{"a b","NULL",1,é}'),
    ("date[]", "[]", "{}"),
    ("timestamptz[]", '["2024-01-01T01:00+01:00"]', '{"2024-01-01 00:00:00+00"}'),
    ("jsonb[]", '[[1], "a"]', '{[1],"\\"a\\""}'),
]
# The same, with part of the reason.
REFUSED = [
    ("uuid", "1", "not a valid uuid"),
    ("time", "25:00:00", "not a valid time"),
    ("time", "10:20+02", "has a time zone"),
    ("timestamp(0)", "2024-01-02 03:04:05.6", "--round"),
    ("interval", "999999 years", "interval"),
    ("interval", "93600000", "has no unit"),
    ("bytea", "\\x0", "not a valid bytea"),
    ("char(2)", "abc", "too long"),
    ("json", "{", "not a valid json"),
    ("jsonb", '"\\u0000"', "not a valid jsonb"),
    ("jsonb", "[" * 100_000, "nested"),
    ("integer[]", "[1.5]", "--round"),
    ("integer[]", "[[1]]", "Make the column jsonb"),
    ("integer[]", "{{1}}", "one dimension"),
    ("integer[]", "[0:1]={1,2}", "take no bounds"),
    ("text[]", "['a']", "not a valid text[]"),
    ("text[]", '["a"] b', "not a valid text[]"),
    ("text[]", '["\\ud800"]', "not a valid text[]"),
]


def create(daemon, cases):
    names = [f"c{i}" for i in range(len(cases))]
    columns = ", ".join(f"{name} {case[0]}" for name, case in zip(names, cases, strict=True))
    daemon.execute(f"CREATE TABLE t (id integer, {columns})")
    return ["id", *names]


def as_csv(lines):
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    return text.getvalue()


def test_each_spelling(daemon):
    load(daemon, as_csv([create(daemon, FITTING), [1, *(field for _, field, _ in FITTING)]]))
    assert rows(daemon) == [("1", *(value for *_, value in FITTING))]


def test_bad_values_are_set_aside(daemon, tmp_path):
    lines = [create(daemon, REFUSED)]
    for i, (_, field, _) in enumerate(REFUSED):
        lines.append([i, *[""] * i, field, *[""] * (len(REFUSED) - i - 1)])
    lines.append([99, *[""] * len(REFUSED)])
    load(daemon, as_csv(lines), "--max-errors", "99", "--rejects", tmp_path / "bad.csv")
    assert daemon.query("SELECT id FROM t") == [("99",)]
    with (tmp_path / "bad.csv").open() as file:
        for bad, (*_, reason) in zip(csv.DictReader(file), REFUSED, strict=True):
            assert reason in bad["reason"]


def test_round(daemon):
    daemon.execute("CREATE TABLE t (a timestamp(0), b numeric(3,1)[])")
    load(daemon, "a,b\n2024-01-02 03:04:05.6,[1.25]\n", "--round")
    assert rows(daemon) == [("2024-01-02 03:04:06", "{1.3}")]


def test_text_that_resembles_them_stays_text(daemon):
    report = load(daemon, f"a,b,c,d\n{KEY},10:20:30,[1],{{}}\n", "--create", "--header-rows", "1")
    assert report.count(" text") == 4


# A member in two objects, the type that they make, and the first value.
NESTED = [
    ("[1, null]", "[]", "bigint[]", "{1,NULL}"),
    ("[1]", "[2.50]", "numeric(18,2)[]", "{1.00}"),
    ("[0.1]", "[1e-30]", "double precision[]", "{0.1}"),
    ('["7", ""]', "null", "text[]", '{7,""}'),
    ("[true]", "[false]", "boolean[]", "{t}"),
    ("[]", "[null]", "jsonb", "[]"),
    ("[1]", '["a"]', "jsonb", "[1]"),
    ("[[1]]", "[1]", "jsonb", "[[1]]"),
    ('"[1]"', "[1]", "jsonb", '"[1]"'),
    (f"[{'9' * 50}]", "[1]", "jsonb", f"[{'9' * 50}]"),
    ('{"n":0.12345678901234567890120}', "7", "jsonb", '{"n": 0.12345678901234567890120}'),
]


def test_nested_members_choose_their_types(daemon):
    lines = (
        f'{{"id": {row}' + "".join(f', "c{i}": {case[row]} ' for i, case in enumerate(NESTED))
        for row in (0, 1)
    )
    report = load(daemon, "".join(line + "}\n" for line in lines), "--create", "--sort-key", "none")
    types = [line.strip(" ,").split(" ", 1)[1] for line in report.splitlines()[2 : 2 + len(NESTED)]]
    assert list(zip(types, rows(daemon)[0][1:], strict=True)) == [case[2:] for case in NESTED]


def test_several_files_agree_on_a_type(daemon, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.jsonl").write_text('{"a": [1], "b": [1], "c": null, "d": 1}\n')
    (tmp_path / "in/2.jsonl").write_text('{"a": [1.5], "b": ["x"], "c": [true], "d": {}}\n')
    daemon.run("load", "t", tmp_path / "in", "--create")
    assert rows(daemon) == [("{1.0}", "[1]", None, "1"), ("{1.5}", '["x"]', "{t}", "{}")]


def test_a_list_fills_any_column(daemon):
    daemon.execute("CREATE TABLE t (a jsonb, b json, c smallint[], d text)")
    report = load(daemon, json.dumps(dict.fromkeys("abcd", (1, 2)), separators=(",", ":")))
    assert rows(daemon) == [("[1, 2]", "[1,2]", "{1,2}", "[1,2]")]
    assert "in d were loaded as JSON text" in report
    with pytest.raises(CommandError, match=r"line 1, column c: .* is an object"):
        load(daemon, '{"c": {}}')
    with pytest.raises(CommandError, match=r"line 1, column a: .* not a valid jsonb"):
        load(daemon, '{"a": {"k": tru}}')
