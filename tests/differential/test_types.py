"""Each of the less common types as a key, a sort key, an attribute and a measure."""

from random import Random
from uuid import UUID

import pytest

from differential.dialect import only_orrery
from differential.pair import Query
from differential.values import LONG_PREFIX, quoted

LABELS = ["low", "", "Mid", "a b", "high", "0"]
VALUES = {
    "uuid": lambda r: UUID(
        int=r.choice([r.getrandbits(128), r.getrandbits(3) << r.choice([0, 63, 125])])
    ),
    "time": lambda r: r.choice(["24:00", "00:00", f"{r.randrange(24)}:{r.randrange(60)}:07.25"]),
    "time(0)": lambda r: f"{r.randrange(24)}:30:{r.randrange(60)}",
    "timestamp(1)": lambda r: f"{r.choice([1969, 1999, 2024])}-12-31 23:59:{r.randrange(60)}.5",
    "timestamptz(0)": lambda r: f"2022-03-{r.randint(1, 28)} 02:30:00+0{r.randrange(3)}",
    "interval": lambda r: r.choice(["{0} days", "{1} hours", "{0} mons", "{2} days"]).format(
        n := r.randint(-3, 3), 24 * n, 30 * n
    ),
    "bytea": lambda r: (
        "\\x" + r.choice(["", "00", "ff" * 20]) + r.choice(["", "00", "01", "80", "ff"])
    ),
    "char(4)": lambda r: r.choice(["", "a", "a ", "ab", " a", "a b", "日本", "abcd", "a!"]),
    "char(80)": lambda r: LONG_PREFIX + r.choice(["", "a", "b ", "ab"]),
    "level": lambda r: r.choice(LABELS),
}

# `show` gives one spelling for all values that are equal.
QUERIES = [
    "SELECT n, concat(x), x::text FROM fact ORDER BY x, n",
    "SELECT n FROM fact ORDER BY x DESC NULLS LAST, n LIMIT 7",
    "SELECT count(*), sum(n) FROM fact WHERE x {op} {value}",
    "SELECT count(*), sum(n) FROM fact WHERE k {op} {value}",
    "SELECT count(*) FROM fact WHERE x IN ({value}, {other}) OR k BETWEEN {value} AND {other}",
    "SELECT count(*) FROM fact WHERE x NOT IN ({value}, {other})",
    "SELECT count(*) FROM fact WHERE x {op} k",
    "SELECT show(x), count(*) FROM fact GROUP BY x ORDER BY x",
    "SELECT show(k), show(x), sum(n) FROM fact GROUP BY ROLLUP (k, x) ORDER BY k, x, 3",
    "SELECT show(min(x)), show(max(x)), show(min(k)), count(DISTINCT x) FROM fact",
    "SELECT count(DISTINCT k), count(DISTINCT (x, k)) FROM fact",
    "SELECT n % 3, count(DISTINCT x), show(max(x)) FROM fact GROUP BY 1 ORDER BY 1",
    "SELECT show(y), count(*) FROM fact JOIN dim ON dim.id = fact.d GROUP BY y ORDER BY y",
    "SELECT count(DISTINCT y), count(*) FROM fact JOIN dim ON id = d WHERE y {op} {value}",
    "SELECT concat(y), count(*) FROM fact JOIN dim ON id = d GROUP BY 1 ORDER BY 1",
    "SELECT show(y), count(*) FROM dim GROUP BY y ORDER BY y",
    "SELECT count(*), sum(id) FROM fact JOIN dim ON x = y",
    "SELECT count(*), count(id), sum(n * id) FROM fact FULL JOIN keyed ON k = z",
    "SELECT show(z), sum(n) FROM fact JOIN keyed ON k = z WHERE id % 2 = 0 GROUP BY z ORDER BY z",
    "SELECT count(*) FROM fact WHERE x IN (SELECT y FROM dim WHERE id < 4)",
    "SELECT count(*) FROM fact WHERE NOT EXISTS (SELECT FROM dim WHERE y = x)",
    "SELECT show(x) FROM (SELECT x FROM fact EXCEPT SELECT y FROM dim WHERE id < 4) t ORDER BY x",
    "SELECT n, rank() OVER (ORDER BY x), count(*) OVER (PARTITION BY k) FROM fact ORDER BY n",
    "SELECT n, concat(lag(x) OVER (ORDER BY n)), show(greatest(x, k)) FROM fact ORDER BY n",
    "SELECT n, x IS DISTINCT FROM k, show(coalesce(x, k)) FROM fact ORDER BY n",
    "SELECT show(percentile_disc(0.5) WITHIN GROUP (ORDER BY x)) FROM fact",
    "SELECT array_agg(x ORDER BY n)::text, jsonb_agg(k ORDER BY n)::text FROM fact",
]
# PostgreSQL 15 has no min or max of these.
WITHOUT_EXTREMES = {"uuid", "bytea"}


def queries(random, sql_type, samples):
    show = "extract(epoch FROM justify_interval(" if sql_type == "interval" else "concat(("
    for template in QUERIES:
        if sql_type in WITHOUT_EXTREMES and "max(" in template:
            continue
        for _ in range(4 if "{" in template else 1):
            value, other = (quoted(random.choice(samples)) for _ in range(2))
            operator = random.choice(["=", "=", "<>", "<", "<=", ">", ">="])
            sql = template.format(op=operator, value=value, other=other)
            yield Query(_with_show(sql, show), ordered=True)


def _with_show(sql, opening):
    while (start := sql.find("show(")) >= 0:
        end, depth = start + len("show("), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(sql[end], 0)
            end += 1
        sql = f"{sql[:start]}{opening}{sql[start + len('show(') : end]}){sql[end:]}"
    return sql


@pytest.mark.parametrize("sql_type", VALUES)
def test_a_type_is_stored_compared_and_grouped(pair, sql_type):
    random = Random(sql_type)
    samples = [str(VALUES[sql_type](random)) for _ in range(14)]
    can_be_key = sql_type != "interval"
    key, reference = ("PRIMARY KEY", "REFERENCES keyed") if can_be_key else ("", "")
    pair.restart("--block-rows", "4")
    pair.execute(f"""
        CREATE TYPE level AS ENUM ({", ".join(map(quoted, LABELS))});
        CREATE TABLE dim (id integer PRIMARY KEY, y {sql_type});
        CREATE TABLE keyed (z {sql_type} {key}, id integer);
        CREATE TABLE fact (n integer, d integer {only_orrery("REFERENCES dim")}, x {sql_type},
                           k {sql_type} {only_orrery(reference)})
        {only_orrery("WITH (sort_key = 'x')" if can_be_key else "")}""")
    numbered = ", ".join(f"({n}, {quoted(value)})" for n, value in enumerate(samples))
    pair.execute(f"INSERT INTO dim VALUES {numbered}, (99, NULL)")
    pair.execute("INSERT INTO keyed SELECT y, min(id) FROM dim WHERE id < 10 GROUP BY y")
    for first in range(0, 90, 30):
        rows = [
            (n, random.randrange(16), *random.choices([*samples, None], k=2))
            for n in range(first, first + 30)
        ]
        pair.load("fact", ["n", "d", "x", "k"], rows)
        with pair.postgres.cursor().copy("COPY fact FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    pair.execute(f"DELETE FROM fact WHERE x = {quoted(samples[0])} AND n % 2 = 0")
    pair.execute(f"UPDATE dim SET y = {quoted(samples[1])} WHERE id = 5")
    pair.compare(list(queries(random, sql_type, samples)))
    pair.compact()
    pair.restart()
    pair.compare(list(queries(random, sql_type, samples)))

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
