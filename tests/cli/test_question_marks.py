"""A `?` after an operand is jsonb's operator, and any other is a parameter."""

import pytest

from harness.csv_text import parse_csv

DOCUMENT = """(SELECT '{"a": 1, "b": 2}'::jsonb AS doc) d"""


@pytest.mark.parametrize(
    ("sql", "parameters", "expected"),
    [
        (
            f"SELECT doc ? ?, doc??, doc?|?, doc->>? FROM {DOCUMENT}",
            "a c {b} b",
            "true false true 2",
        ),
        (f"SELECT doc ? $1, doc ?& $2 FROM {DOCUMENT}", "a {a,c}", "true false"),
        ("SELECT ?::jsonb ? 'a', ???, ?||'b'", '["a"] "x" x a', "true true ab"),
        (f"SELECT DISTINCT ON (doc) ? AS x FROM {DOCUMENT} FETCH FIRST ? ROWS ONLY", "a 1", "a"),
        ("SELECT 2 BETWEEN ? AND ?, 'a%' LIKE ? ESCAPE ?", "1 3 a#% #", "true true"),
        (
            "SELECT count(*) OVER (ROWS ? PRECEDING), now() AT TIME ZONE ? IS NULL",
            "1 UTC",
            "1 false",
        ),
    ],
)
def test_marks_are_told_by_their_place(daemon, sql, parameters, expected):
    flags = [part for value in parameters.split() for part in ("--param", value)]
    output = daemon.run("sql", "--format", "csv", *flags, stdin=sql).stdout
    assert list(parse_csv(output)[1]) == expected.split()
