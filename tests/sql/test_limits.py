"""Statements near the limits of docs/sql.md run, and those past them are refused by name."""

import pytest

from harness.daemon import CommandError


def nest(template, levels, core):
    before, after = template.split("@")
    return before * levels + core + after * levels


def repeat(template, count, separator=", "):
    return separator.join(template.format(i=i, next=i + 1) for i in range(count))


def with_chain(step, count):
    return f"WITH t0 AS (SELECT 1 AS n), {repeat(step, count)} SELECT max(n) FROM t{count}"


ONE = "FROM generate_series(1, 1) n"

ACCEPTED = {
    "parentheses": (f"SELECT {nest('(@)', 900, '1')}", "1"),
    "calls": (f"SELECT {nest('abs(@)', 900, 'n')} {ONE}", "1"),
    "sum": (f"SELECT {repeat('n', 900, ' + ')} {ONE}", "900"),
    "cases": (f"SELECT {nest('CASE WHEN n > 0 THEN @ END', 300, 'n')} {ONE}", "1"),
    "branches": (f"SELECT CASE n {repeat('WHEN {i} THEN {next}', 5000, ' ')} END {ONE}", "2"),
    "or": (f"SELECT n {ONE} WHERE {repeat('n = {i}', 20_000, ' OR ')}", "1"),
    "in": (f"SELECT n {ONE} WHERE n IN ({repeat('{i}', 100_000)})", "1"),
    "values": (f"SELECT count(*) FROM (VALUES {repeat('({i}, {i})', 50_000)})", "50000"),
    "unions": (f"SELECT count(*) FROM ({repeat('SELECT {i}', 900, ' UNION ALL ')})", "900"),
    "excepts": (f"SELECT 0 EXCEPT {repeat('SELECT {next}', 900, ' EXCEPT ')}", "0"),
    "joins": (f"SELECT n {ONE} {repeat('JOIN (SELECT 1 AS n) t{i} USING (n)', 200, ' ')}", "1"),
    "from": (nest("SELECT n + 1 AS n FROM (@) t", 90, "SELECT 0 AS n"), "90"),
    "scalars": (f"SELECT {nest('(SELECT @)', 90, 'n')} {ONE}", "1"),
    "doubling": (with_chain("t{next} AS (SELECT n + n AS n FROM t{i})", 60), str(2**60)),
    "columns": (f"SELECT {repeat('sum(n + {i})', 1500)} {ONE}", "1"),
}

REFUSED = {
    "bytes": (f"SELECT '{'x' * 9_000_000}'", "8 MiB"),
    "tokens": (f"SELECT 1 IN ({repeat('1', 600_000, ',')})", "tokens"),
    "name": (f"SELECT 1 AS {'n' * 256}", "longer than 255"),
    "parameter": ("SELECT $99999999999999999999", "Parameters are numbered"),
    "parentheses": (f"SELECT {nest('(@)', 100_000, '1')}", "nests more than"),
    "sum": (f"SELECT {repeat('1', 100_000, '+')}", "nests more than"),
    "casts": (f"SELECT 1{'::int' * 100_000}", "nests more than"),
    "nots": (f"SELECT {'NOT ' * 100_000} true", "nests more than"),
    "tests": (f"SELECT true{' IS NULL' * 100_000}", "nests more than"),
    "unions": (repeat("SELECT 1", 100_000, " UNION "), "nests more than"),
    "joins": (f"SELECT 1 FROM {repeat('t', 100_000, ' CROSS JOIN ')}", "nests more than"),
    "chains": (f"SELECT {nest('(@' + '+1' * 400 + ')', 400, '1')}", "nests more than"),
    "commas": (f"SELECT 1 FROM {repeat('(SELECT 1) t{i}', 5000)}", "more than 2000"),
    "from": (nest("SELECT * FROM (@) t", 200, "SELECT 1"), "nest more than 100"),
    "columns": (f"SELECT {repeat('1', 2000)}", "more than 1600"),
    "cube": (f"SELECT 1 {ONE} GROUP BY CUBE ({repeat('n + {i}', 40)})", "grouping sets"),
    "with": (with_chain("t{next} AS (SELECT a.n FROM t{i} a, t{i} b)", 60), "more than 2000"),
    "between": (f"SELECT {nest('(@ BETWEEN false AND true)', 60, '(n > 0)')} {ONE}", "terms"),
    "nullif": (f"SELECT {nest('nullif(@, 0)', 60, 'n')} {ONE}", "terms"),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_large_statement_runs(daemon, name):
    sql, answer = ACCEPTED[name]
    assert daemon.query(sql)[0][0] == answer


@pytest.mark.parametrize("name", REFUSED)
def test_too_large_statement_is_refused(daemon, name):
    sql, message = REFUSED[name]
    with pytest.raises(CommandError, match=message):
        daemon.execute(sql)
