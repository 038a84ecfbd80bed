"""Windows, funnels and sessions that go through each partition with an array of states.

The same rows are stored in several orders. A table without one takes the general operators.
"""

import random
from datetime import timedelta

import psycopg
import pytest

from differential.dialect import either, for_orrery, only_orrery, only_postgres
from differential.pair import Query
from differential.test_scan_paths import pick, references, series, stored

SORT_KEYS = {
    "by_time": "at",
    "by_day": "day, id",
    "by_name": "who, at",
    "by_number": "visitor, at, id",
    "unsorted": None,
}
COLUMNS = f"""id integer, at timestamp, day date, who text, visitor bigint,
  kind integer {references("kind")}, item text {references("item")}, units integer, cost float8,
  price numeric(30,2), tag bytea"""


def events(count, salt):
    """Times often tie, also for one user, and every column has NULLs."""
    hours = f"nullif({pick(salt, 150)}, 7)"
    return f"""SELECT {salt * 1000} + i, TIMESTAMP '2024-01-25' + {hours} * INTERVAL '5 hours',
      DATE '2024-01-25' + CAST({hours} / 5 AS integer), 'u' || nullif({pick(salt + 1, 23)}, 3),
      nullif({pick(salt + 2, 19)}, 0) * 1000000007, nullif({pick(salt + 3, 5)}, 0),
      'i' || nullif({pick(salt + 4, 9)}, 0), nullif({pick(salt + 5, 7)}, 2) - 1,
      nullif({pick(salt + 6, 11)}, 1) / 4.0, nullif({pick(salt + 7, 13)}, 1) * 1.25,
      CAST(repeat('t', CAST(nullif({pick(salt + 8, 40)}, 1) AS integer)) AS bytea)
      {series(count)}"""


def create(pair, salt):
    pair.execute("""CREATE TABLE kind (kind integer PRIMARY KEY, name text);
      CREATE TABLE item (item text PRIMARY KEY, shelf text);
      INSERT INTO kind VALUES (1, 'view'), (2, 'cart'), (3, 'buy');
      INSERT INTO item VALUES ('i1', 'a'), ('i2', 'b'), ('i3', 'a'), ('i4', NULL), ('i5', 'c')""")
    for table, key in SORT_KEYS.items():
        options = stored(f"sort_key = '{key}'") if key else ""
        pair.execute(f"""CREATE TABLE {table} ({COLUMNS}) {options};
          INSERT INTO {table} {events(300, salt)}""")


def change(pair, salt):
    for table in SORT_KEYS:
        pair.execute(f"""INSERT INTO {table} {events(90, salt + 20)};
          DELETE FROM {table} WHERE id % 7 = 3;
          UPDATE {table} SET at = at + INTERVAL '10 hours', units = 9 WHERE id % 11 = 5;
          INSERT INTO {table} {events(4, salt + 40)}""")


# For these the order must leave no ties.
BY_POSITION = [
    "row_number() OVER w",
    "lag(at) OVER w",
    "lag(item, 2) OVER w",
    "lag(units * 2, 3, id) OVER w",
    "CAST(lag(tag, 1, 'none') OVER w AS text)",
    "lag(price, 0) OVER w",
    "lag(cost, -1) OVER w",
    "lead(kind) OVER w",
    "CAST(lead(tag, 2) OVER w AS text)",
    "lead(item || who, 3, item) OVER w",
    "lead(7, 1, 0) OVER w",
    "first_value(item) OVER w",
    "first_value(coalesce(units, id)) OVER w",
    "CAST(last_value(tag) OVER (w ROWS BETWEEN 1 PRECEDING AND UNBOUNDED FOLLOWING) AS text)",
    "last_value(units) OVER (w ROWS 2 PRECEDING)",
    "sum(units) OVER (w ROWS UNBOUNDED PRECEDING)",
    "max(item) OVER (w ROWS UNBOUNDED PRECEDING)",
]
MOVING = [
    "avg(cost) OVER (w ROWS 6 PRECEDING)",
    "sum(price) OVER (w ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING)",
    "sum(coalesce(units, 5)) OVER (w ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING)",
    "min(at) FILTER (WHERE kind = 2) OVER (w ROWS BETWEEN 1 FOLLOWING AND 4 FOLLOWING)",
    "count(*) OVER (w ROWS BETWEEN 5 PRECEDING AND 4 FOLLOWING)",
    "count(tag) OVER (w ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING)",
    "count(item) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
    "sum(units) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 2 FOLLOWING)",
    "bool_or(kind = 1) OVER (w ROWS BETWEEN CURRENT ROW AND CURRENT ROW)",
]
# These may also count from the other end.
NUMBERINGS = [
    "row_number() OVER w",
    "ntile(4) OVER w",
    "ntile(50) OVER w",
    "rank() OVER v",
    "percent_rank() OVER v",
    "cume_dist() OVER v",
]
# These need no count of the rows, so they may follow a filter.
AFTER_FILTER = [
    "row_number() OVER w",
    "lag(at) OVER w",
    "lead(item, 2) OVER w",
    "first_value(before) OVER w",
    "rank() OVER v",
    "dense_rank() OVER v",
    "sum(units) OVER v",
    "last_value({time}) OVER v",
]
BY_PEERS = [
    "rank() OVER v",
    "dense_rank() OVER v",
    "percent_rank() OVER v",
    "cume_dist() OVER v",
    "count(*) OVER v",
    "count(item) FILTER (WHERE units > 1) OVER v",
    "count(*) FILTER (WHERE kind = 2) OVER v",
    "sum(units) OVER v",
    "sum(12 / units) FILTER (WHERE units <> 0) OVER v",
    "sum(price) OVER v",
    "avg(cost) OVER v",
    "min(at) OVER (v GROUPS UNBOUNDED PRECEDING)",
    "last_value({time}) OVER v",
    "max(units) OVER (PARTITION BY {user})",
]
DIRECTIONS = ["", "DESC", "NULLS FIRST", "DESC NULLS LAST"]
FILTERS = ["true", "true", "units > 0", "at >= '2024-02-03' OR at IS NULL", "kind = 2"]
# A table, its users and its time.
SHAPES = [
    ("by_time", "who", "at"),
    ("by_time", "kind", "at"),
    ("by_time", "item, units", "at"),
    ("by_day", "who", "day"),
    ("by_name", "who", "at"),
    ("by_name", "kind, who", "day"),
    ("by_number", "visitor", "at"),
    ("unsorted", "who", "at"),
]


def windows(dice, table, user, time):
    order = f"{time} {dice.choice(DIRECTIONS)}"
    ties = dice.choice(["id", "id DESC", "tag DESC, id", "id % 3, id"])
    source = f"""FROM {table} WHERE {dice.choice(FILTERS)}
      WINDOW v AS (PARTITION BY {user} ORDER BY {order}),
        w AS (PARTITION BY {user} ORDER BY {order}, {ties})"""
    calls = ", ".join(dice.sample(BY_POSITION + BY_PEERS, dice.randint(1, 5)))
    yield f"SELECT id, who, {calls.format(user=user, time=time)} {source}"
    yield dice.choice(
        [
            f"SELECT who, {time}, lag({time}) OVER w, lead({time}, 2) OVER w {source}",
            f"""SELECT id, sum(units) OVER (v RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
              {source}""",
            f"SELECT {user}, {time}, lead({time}) OVER v {source}",
            f"SELECT DISTINCT ON ({user}) id, who FROM {table} ORDER BY {user}, {order}, {ties}",
            f"SELECT * FROM (SELECT id, item, rank() OVER v AS r {source}) t WHERE r <= 2",
        ]
    )
    totals = dice.sample(["count(*)", "max(item)", "sum(price) FILTER (WHERE kind = 2)"], 2)
    calls = ", ".join(f"{total} OVER u" for total in [f"min({time})", *totals])
    yield f"SELECT id, {calls} {source}, u AS (PARTITION BY {user})"
    steps = f"""(SELECT *, lag(item) OVER w AS before, {dice.choice(["lead", "lag"])}(kind) OVER w
      AS other, row_number() OVER w AS place {source}) t"""
    yield dice.choice(
        [
            f"""SELECT before, other, count(DISTINCT who), count(item) FROM {steps}
              WHERE other IS NOT NULL GROUP BY 1, 2""",
            f"SELECT before, who, max(item) FROM {steps} GROUP BY ROLLUP (1, 2)",
            f"""SELECT {user}, max(place), min(before), sum(other) FROM {steps}
              WHERE before <> 'i2' GROUP BY {user}""",
            f"SELECT max(n) FROM (SELECT count(other) AS n FROM {steps} GROUP BY {user}) g",
        ]
    )


def frames_and_stages(dice, table, user, time):
    forwards, backwards = dice.sample(dice.choice([DIRECTIONS[:2], DIRECTIONS[2:]]), 2)
    named = f"""WINDOW v AS (PARTITION BY {user} ORDER BY {time} {forwards}),
      w AS (PARTITION BY {user} ORDER BY {time} {forwards}, id),
      v2 AS (PARTITION BY {user} ORDER BY {time} {backwards}),
      w2 AS (PARTITION BY {user} ORDER BY {time} {backwards}, id DESC)"""
    source = f"FROM {table} WHERE {dice.choice(FILTERS)} {named}"
    calls = dice.sample(MOVING, 2) + dice.sample(MOVING + BY_POSITION, 2)
    yield f"SELECT id, {', '.join(calls)} {source}"
    calls = dice.sample(NUMBERINGS, 2) + [f"{call}2" for call in dice.sample(NUMBERINGS, 3)]
    yield f"SELECT id, {', '.join(calls)}, {dice.choice(MOVING)} {source}"
    yield f"""SELECT {user}, max(item) FILTER (WHERE first = 1), max(item) FILTER (WHERE last = 1)
      FROM (SELECT *, row_number() OVER w AS first, row_number() OVER w2 AS last {source}) t
      WHERE first = 1 OR last = 1 GROUP BY {user}"""
    keep = dice.choice(["before <> item", "before IS NULL OR place % 3 = 0", "place > 99"])
    rows = f"""(SELECT *, lag(item) OVER w AS before, rank() OVER v AS place {source}) t
      WHERE {keep} {named}"""
    calls = [call.format(time=time) for call in dice.sample(AFTER_FILTER, 3)]
    yield f"SELECT id, place, {', '.join(calls)}, {dice.choice(MOVING)} FROM {rows}"
    yield f"""SELECT next, count(*), sum(n) FROM (
      SELECT lead(kind) OVER w AS next, sum(12 / (step % 2)) OVER v AS n
      FROM (SELECT *, row_number() OVER w AS step FROM {rows}) u WHERE step % 2 = 1 {named}) z
      GROUP BY 1"""


def sessions(dice, table, user, time):
    """The function, and the two windows that it stands for."""
    gap = f"INTERVAL '{dice.choice(['0', '10 hours', '2 days', '49 hours'])}'"
    over = f"OVER (PARTITION BY {user} ORDER BY {time} {dice.choice(DIRECTIONS)})"
    plain = f"""SELECT *, CASE WHEN {time} IS NOT NULL THEN 1 + sum(CASE WHEN {time} > prior + {gap}
        OR prior > {time} + {gap} THEN 1 ELSE 0 END) {over} END AS n
      FROM (SELECT *, lag({time}) {over} AS prior FROM {table}) p"""
    numbered = either(f"SELECT *, session_number({gap}) {over} AS n FROM {table}", plain)
    yield f"SELECT id, n FROM ({numbered}) s"
    yield f"SELECT {user}, n, count(*) FROM ({plain}) s GROUP BY {user}, n"
    yield f"SELECT {user}, max(n) FROM ({numbered}) s GROUP BY {user}"


# As Orrery and as PostgreSQL spell them.
STEPS = [
    ("kind = 1", "kind = 1"),
    ("kind.name = 'cart'", "kind = 2"),
    ("kind IN (2, 3)", "kind IN (2, 3)"),
    ("item.shelf = 'a'", "item IN ('i1', 'i3')"),
    ("units + cost > 3", "units + cost > 3"),
    ("day > '2024-02-10'", "day > '2024-02-10'"),
]


def funnels(dice, table, user, time):
    """PostgreSQL lists every chain, and takes the first in the documented order."""
    steps = dice.choices(STEPS, k=dice.randint(1, 4))
    window = f"INTERVAL '{dice.choice(['0', '15 hours', '3 days', '9 days'])}'"
    only = dice.choice(["true", "true", "id % 5 > 0"])
    arguments = f"({window}, {time}, {', '.join(ours for ours, _ in steps)})"
    arguments += "" if only == "true" else f" FILTER (WHERE {only})"
    key = f"CAST(ROW({user}) AS text)"
    met = [
        f"(SELECT DISTINCT {key} AS k, {time} AS t FROM {table} WHERE {theirs} AND {only}) e"
        for _, theirs in steps
    ]
    chains = [
        f"c0 AS (SELECT k, ARRAY[t] AS ts, t, ARRAY[t] AS back FROM {met[0]} WHERE t = t)"
    ] + [
        f"""c{n} AS (SELECT k, ts || e.t AS ts, e.t, c.t || back AS back FROM c{n - 1} c
          JOIN {met[n]} USING (k) WHERE e.t > c.t AND e.t <= ts[1] + {window})"""
        for n in range(1, len(steps))
    ]
    every = " UNION ALL ".join(f"TABLE c{n}" for n in range(len(steps)))
    yield only_orrery(
        f"""SELECT {user}, count(*), window_funnel{arguments},
          CAST(window_funnel_times{arguments} AS text) FROM {table} GROUP BY {user}"""
    ) + only_postgres(
        f"""WITH {", ".join(chains)}, best AS (SELECT DISTINCT ON (k) k, ts FROM ({every}) c
          ORDER BY k, cardinality(ts) DESC, t, back DESC)
        SELECT {user}, count(*), coalesce(cardinality(ts), 0), CAST(coalesce(ts, '{{}}') AS text)
        FROM {table} LEFT JOIN best ON k = {key} GROUP BY {user}, ts"""
    )


def check(pair, dice):
    queries = [
        (shape[0], sql)
        for shape in SHAPES
        for make in (windows, windows, frames_and_stages, sessions, funnels, funnels)
        for sql in make(dice, *shape)
    ]
    for table in SORT_KEYS:
        own = [for_orrery(sql) for name, sql in queries if name == table]
        plans = pair.daemon.execute("".join(f"EXPLAIN ANALYZE {sql};\n" for sql in own))
        for sql, plan in zip(own, plans.split("Execution: ")[:-1], strict=True):
            way = "in stored order]" if table in ("by_name", "by_number") else "[states in an array"
            is_one_pass = way in plan and "Window:" not in plan
            assert is_one_pass == (table != "unsorted"), f"{sql}\n{plan}"
    pair.compare([Query(sql) for _, sql in queries])


@pytest.mark.parametrize(("seed", "threads", "block_rows"), [(1, 2, 16), (2, 32, 7)])
def test_sequences_agree_with_postgres(pair, seed, threads, block_rows):
    dice = random.Random(seed)
    pair.restart("--threads", str(threads), "--block-rows", str(block_rows))
    create(pair, seed)
    check(pair, dice)
    change(pair, seed)
    check(pair, dice)

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches[:5]))
    assert pair.skipped == 0


def joined_funnel(dice, table, user, time):
    """The query, and whether it is one pass."""
    lengths = ["2", "1"] if time == "day" else ["INTERVAL '15 hours'", "INTERVAL '1 month'"]
    window = dice.choice(["", *(f"{op} s0.{time} + {n}" for op in ("<", "<=") for n in lengths)])
    count = dice.randint(2, 4)
    flaw = dice.choice([None] * 6 + ["ties", "skips", "window", "counts"]) if count > 2 else None
    tests = [theirs for _, theirs in STEPS if "+" not in theirs] + ["id > 0"]
    joins = ""
    for n in range(1, count):
        is_last = n == count - 1
        before = n - 2 if flaw == "skips" and is_last else n - 1
        on = [
            f"s{n}.{user} = s{dice.randrange(n)}.{user}",
            f"s{before}.{time} {'<=' if flaw == 'ties' else '<'} s{n}.{time}",
            f"s{n}.{dice.choice(tests)}",
        ]
        if flaw == "window" and is_last:
            on.append(f"s{n}.{time} <= s1.{time} + {lengths[0]}")
        elif window:
            on.append(f"s{n}.{time} {window}")
        kind = dice.choice(["JOIN", "LEFT JOIN", "LEFT JOIN"])
        joins += f" {kind} {table} s{n} ON {' AND '.join(dice.sample(on, len(on)))}"
    counts = [f"count(DISTINCT s{n}.{user})" for n in range(count)]
    counts = counts if flaw else dice.choice([counts, counts, counts[-1:]])
    counts += ["count(DISTINCT s1.item)"] if flaw == "counts" else []
    sql = f"SELECT {', '.join(counts)} FROM {table} s0 {joins} WHERE s0.{dice.choice(tests)}"
    return sql, flaw is None and table != "unsorted"


def test_funnels_written_as_self_joins_agree_with_postgres(pair):
    dice = random.Random(3)
    pair.restart("--threads", "4", "--block-rows", "16")
    create(pair, 3)
    change(pair, 3)
    shapes = [shape for shape in SHAPES if "," not in shape[1] and shape[1] != "kind"]
    cases = [joined_funnel(dice, *shape) for shape in shapes for _ in range(20)]
    for table in SORT_KEYS:
        # Fewer rows for each user, or nearly all would take every step.
        pair.execute(f"""DELETE FROM {table} WHERE id % 5 > 2;
          INSERT INTO {table} (id, who, visitor, kind, item) VALUES (1, 'timeless', 5, 1, 'i1')""")
    plans = pair.daemon.execute("".join(f"EXPLAIN ANALYZE {sql};\n" for sql, _ in cases))
    for (sql, is_one_pass), plan in zip(cases, plans.split("Execution: ")[:-1], strict=True):
        assert ("Sequence" in plan and "(hash)" not in plan) == is_one_pass, f"{sql}\n{plan}"
    pair.compare([Query(sql) for sql, _ in cases])
    for table in SORT_KEYS:
        pair.execute(f"""INSERT INTO {table} (id, at, day, who, visitor, kind) VALUES
          (2, '-infinity', '-infinity', 'far', 6, 1), (3, 'infinity', 'infinity', 'far', 6, 2)""")
    pair.compare([Query(sql) for sql, _ in cases])

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches[:5]))
    assert pair.skipped == 0


KEYS = {
    "text": f"'k' || {pick(1, 60)}",
    f"integer {references('shelf')}": pick(1, 60),
    "float8": f"CAST((ARRAY['NaN', '-0', '0', '-Infinity', '2.5'])[1 + {pick(1, 5)}] AS float8)",
    "numeric(30,2)": f"{pick(1, 50)} - 20",
    "mood": f"CAST((ARRAY['z', 'b', 'm'])[1 + {pick(1, 3)}] AS mood)",
}


def test_a_sort_key_of_any_type_is_cut_by_value(pair):
    pair.restart("--threads", "8", "--block-rows", "9")
    pair.execute(f"""CREATE TYPE mood AS ENUM ('z', 'b', 'm');
      CREATE TABLE shelf (id integer PRIMARY KEY); INSERT INTO shelf SELECT 40 - i {series(30)}""")
    queries = []
    for number, (kind, value) in enumerate(KEYS.items()):
        insert = f"""INSERT INTO t{number} SELECT i + {{0}}, CASE WHEN i % 13 > 0 THEN {value} END,
          'u' || (i * i + {{0}}) % 7 FROM generate_series(1, {{0}}) AS numbers(i)"""
        pair.execute(f"""CREATE TABLE t{number} (id integer, k {kind}, who text)
          {stored("sort_key = 'k'")}; {insert.format(120)}; {insert.format(50)}""")
        queries += [
            f"SELECT id, lag(id) OVER ({window}, id) FROM t{number}"
            for window in (
                "PARTITION BY who ORDER BY k",
                "PARTITION BY who ORDER BY k DESC",
                "PARTITION BY k ORDER BY who DESC",
            )
        ]
    assert "Window:" not in pair.daemon.execute("".join(f"EXPLAIN ANALYZE {q};" for q in queries))
    pair.compare([Query(sql) for sql in queries])

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0


def test_a_window_or_gap_may_be_a_parameter(daemon):
    rows = "FROM generate_series(DATE '2024-01-01', '2024-01-09', '2 days') AS times(at)"
    with psycopg.connect(daemon.dsn) as connection:
        for length, steps, count in [(timedelta(days=2), 2, 1), ("47 hours", 1, 5)]:
            funnel = f"SELECT window_funnel(%s, at, true, true, true) {rows}"
            numbers = f"SELECT session_number(%s) OVER (ORDER BY at) {rows}"
            assert connection.execute(funnel, [length]).fetchall() == [(steps,)]
            assert max(connection.execute(numbers, [length]).fetchall()) == (count,)
