"""Joins, set operations and moving distinct counts that go through arrays and sets of codes."""

import os
from collections import Counter
from random import Random

from differential.pair import Query
from differential.test_regrouping import plans_of
from differential.test_scan_paths import pick, references, series, stored
from harness.access import add_token

RANDOM_QUERIES = int(os.environ.get("ORRERY_ARRAY_QUERIES", "30"))

# The same users as dictionary codes, as foreign keys of two types, and as plain integers.
KEYS = ("name", "member", "login", "number")
ARRAY = "(array)"
SETS = "union_count"


def events(salt, count, first_user=0):
    """Times are whole hours, so many tie. Some members and logins are in no dimension."""
    user = f"nullif({pick(salt, 1300)} + {first_user}, 77)"
    hours = f"nullif({pick(salt + 1, 24 * 20)}, 9)"
    return f"""SELECT TIMESTAMP '2024-01-22' + {hours} * INTERVAL '1 hour', 'u' || {user},
      {user} * 1000003, 'l' || {user}, {user} - 600, {pick(salt + 2, 4)},
      nullif({pick(salt + 3, 6)}, 5), 'p' || nullif({pick(salt + 4, 5)}, 0) {series(count)}"""


def event_table(name, order):
    return f"""CREATE TABLE {name} (at timestamp, name text, member bigint {references("member")},
      login text {references("login")}, number integer, kind integer, units integer, page text)
      {stored(f"sort_key = '{order}'")}"""


SETUP = [
    "CREATE TABLE member (id bigint PRIMARY KEY, town text)",
    "CREATE TABLE login (id text PRIMARY KEY, level integer)",
    "CREATE TABLE calendar (day date PRIMARY KEY, start timestamp, week integer)",
    event_table("event", "at"),
    event_table("visit", "name, at"),
    f"""INSERT INTO member SELECT i * CAST(1000003 AS bigint), 't' || nullif(i % 4, 0)
      {series(4200)} WHERE i % 50 > 0""",
    f"INSERT INTO login SELECT 'l' || i, i % 3 {series(1200)}",
    f"""INSERT INTO calendar SELECT DATE '2024-01-18' + i,
      TIMESTAMP '2024-01-18 06:00' + nullif(i, 5) * INTERVAL '1 day', i / 7 {series(30)}""",
    f"INSERT INTO event {events(1, 7000)}",
    f"INSERT INTO visit {events(11, 4500, 200)}",
]

CHANGES = [
    f"INSERT INTO event {events(21, 900, 150)}",
    f"INSERT INTO event (at, kind) SELECT TIMESTAMP '2024-03-01', 1 {series(600)}",
    "DELETE FROM event WHERE number % 9 = 0 OR (kind = 2 AND units = 1)",
    "UPDATE event SET name = 'new' || number, at = at + INTERVAL '1 day' WHERE number % 31 = 0",
    "DELETE FROM member WHERE id % 7 = 0",
    "DELETE FROM visit WHERE units = 2",
]


def firsts(key, where="kind = 1", table="event"):
    return f"""(SELECT {key} AS who, min(at) AS t, count(*) AS n, sum(units) AS total,
      avg(units * 0.25::float8) AS mean, min(page) AS page
      FROM {table} WHERE {where} GROUP BY 1)"""


def funnel(key):
    step = """{0} AS (SELECT e.{key}, min(e.at) AS t FROM event e JOIN {1} s ON e.{key} = s.{key}
      WHERE kind = {2} AND e.at > s.t AND e.at <= s.t + INTERVAL '7 days' GROUP BY 1)"""
    return f"""WITH a AS (SELECT {key}, min(at) AS t FROM event WHERE kind = 1 GROUP BY 1),
      {step.format("b", "a", 2, key=key)}, {step.format("c", "b", 3, key=key)}"""


def join_cases(key):
    on = f"e.{key} = s.who"
    yield (
        f"""{funnel(key)}
          SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b), (SELECT count(*) FROM c)""",
        ARRAY,
        "Shared rows 2",
        "!value_of",
    )
    yield (
        f"{funnel(key)} SELECT * FROM a LEFT JOIN b USING ({key}) LEFT JOIN c USING ({key})",
        ARRAY,
    )
    for kind in ("JOIN", "LEFT JOIN"):
        join = f"event e {kind} {firsts(key)} s ON {on}"
        yield (
            f"""SELECT date_trunc('week', s.t), e.at::date, count(DISTINCT e.{key}),
              count(DISTINCT s.who), sum(s.n) FROM {join} GROUP BY 1, 2""",
            ARRAY,
            "!(hash)",
        )
        yield f"SELECT e.at, e.{key}, s.* FROM {join} AND e.at >= s.t WHERE e.units = 1", ARRAY
        yield (
            f"""SELECT s.page, s.n > 1, count(*), count(s.who), max(s.t), sum(s.total)
              FROM {join} AND e.at - s.t < INTERVAL '3 days' AND s.n < 4 GROUP BY 1, 2""",
            ARRAY,
            "!(hash)",
        )
        yield (
            f"""SELECT s.n, z.n, count(*), sum(z.total) FROM {join} AND e.at > s.t
              LEFT JOIN {firsts(key, "kind = 2", "visit")} z ON z.who = s.who AND z.t > e.at
              GROUP BY 1, 2""",
            "!(hash)",
        )
    # Only rows that the filter or the key leaves out would divide by zero.
    yield (
        f"""SELECT count(*), count(s.n) FROM (SELECT * FROM event WHERE units + kind <> kind) e
          LEFT JOIN {firsts(key)} s ON {on} AND 6 / e.units > s.n WHERE s.total IS NULL""",
        ARRAY,
    )
    yield (
        f"""SELECT count(s.n) FROM event e LEFT JOIN {firsts(key, "number <> 3")} s
          ON {on} AND s.n + 1 / (coalesce(e.number, 0) - 3) > 4""",
        ARRAY,
    )
    yield (
        f"""SELECT e.kind, count(*) FROM event e
          WHERE e.at = (SELECT max(at) FROM event l WHERE l.{key} = e.{key}) GROUP BY 1""",
        ARRAY,
    )
    yield (
        f"""SELECT s.kind, count(*), sum(e.units * s.kind) FROM event e JOIN (
            SELECT {key} AS who, kind,
              row_number() OVER (PARTITION BY {key} ORDER BY at, kind) AS place
            FROM event) s ON {on} AND place = 1 GROUP BY 1""",
        ARRAY,
    )
    # One user may have several rows here.
    yield (
        f"""SELECT sum(e.units * s.kind) FROM event e
          JOIN (SELECT DISTINCT {key} AS who, kind FROM event) s ON {on}""",
        f"!{ARRAY}",
    )


def membership_cases(key):
    for table in ("event", "visit"):
        # With NULL among the keys, without it, and with no keys at all.
        wheres = ("kind = 1", "kind = 1 AND number <> 0", "kind + 1 = 0")
        for where in wheres if key == "name" else wheres[table == "event" :][:1]:
            inner = f"SELECT {key} FROM {table} b WHERE {where}"
            exists = f"EXISTS ({inner} AND b.{key} = e.{key})"
            yield (
                f"""SELECT {key} IN ({inner}), {exists}, count(*) FROM event e GROUP BY 1, 2""",
                *([] if "+" in where else [ARRAY]),
            )
            for test in (f"{key} IN ({inner})", f"{key} NOT IN ({inner})", f"NOT {exists}"):
                yield f"SELECT kind, count(*) FROM event e WHERE {test} GROUP BY 1", "!(hash)"
        # The others have too few rows for each key.
        plan = [ARRAY] if table == "event" and key != "member" else []
        for test in ("b.at > e.at", "e.at - INTERVAL '1 day' >= b.at"):
            later = f"EXISTS (SELECT FROM {table} b WHERE b.{key} = e.{key} AND {test})"
            yield f"SELECT {later}, count(*) FROM event e GROUP BY 1", *plan
            yield (f"SELECT count(*) FROM event e WHERE NOT {later}",)
        for operation in ("INTERSECT", "EXCEPT", "EXCEPT ALL"):
            yield (
                f"""SELECT {key} FROM event WHERE kind = 0 {operation} (SELECT {key} FROM {table}
                  WHERE kind = 1 UNION SELECT {key} FROM event WHERE kind = 2 AND units = 0)""",
            )


def group_cases(key):
    """No table is left to take the subquery, so the groups of another do."""
    only_arrays = (ARRAY, "!(hash)")
    users = "SELECT " + key + " FROM {} WHERE {}"
    # With NULL among the keys, and without it.
    first, plain = "kind = 0", "kind = 0 AND number <> 0"
    for left, right in ((first, "kind = 1"), (first, "number > 9"), (plain, "kind = 1")):
        for operation in ("INTERSECT", "EXCEPT"):
            for table in ("event", "visit"):
                sides = users.format("event", left), users.format(table, right)
                yield f" {operation} ".join(sides), *only_arrays
    kinds = [users.format("event", f"kind = {kind}") for kind in range(4)]
    yield "{} INTERSECT {} EXCEPT {} EXCEPT {}".format(*kinds), *only_arrays
    yield "SELECT count(*) FROM (({} UNION {}) EXCEPT {}) u".format(*kinds), *only_arrays
    a, b = firsts(key, "kind = 0"), firsts(key)
    for kind in ("JOIN", "LEFT JOIN"):
        join = f"{a} a {kind} {b} b ON a.who = b.who"
        yield f"SELECT * FROM {join} AND b.t > a.t", *only_arrays
        yield f"SELECT count(*), count(a.who), count(DISTINCT b.who) FROM {join}", *only_arrays
        yield f"SELECT a.who, sum(b.n) FROM {join} WHERE a.n > 1 GROUP BY 1", *only_arrays
        yield (
            f"""SELECT a.page, b.t::date, count(c.n), max(a.mean) FROM {join}
              LEFT JOIN {firsts(key, "kind = 2", "visit")} c ON c.who = b.who AND c.t > b.t
              WHERE a.who IS NULL OR a.total > 2 GROUP BY 1, 2""",
            *only_arrays,
        )
        yield f"SELECT a.*, b.n, c.day FROM {join} LEFT JOIN calendar c ON c.week = b.n + 3", ARRAY
    yield f"SELECT a.who, a.who IN (SELECT who FROM {b} b) FROM {a} a", *only_arrays
    yield f"SELECT a.who FROM {a} a WHERE a.who NOT IN (SELECT who FROM {b} b)", *only_arrays
    same = f"EXISTS (SELECT FROM {b} b WHERE a.who IS NOT DISTINCT FROM b.who"
    yield f"SELECT a.who, {same}) FROM {a} a", *only_arrays
    yield (f"SELECT a.who FROM {a} a WHERE {same} AND (b.who IS NULL OR b.n > a.n))",)
    if key in ("member", "number"):
        # Here 0 is a user too.
        zeros = "coalesce(a.who, 0) = coalesce(b.who, 0)"
        others = firsts(key, f"{key} IS NOT NULL")
        yield (f"SELECT a.who FROM {a} a WHERE EXISTS (SELECT FROM {others} b WHERE {zeros})",)


DAYS = "(SELECT DISTINCT at::date AS day FROM event)"
SERIES = """(SELECT day FROM generate_series(TIMESTAMP{} '2024-01-20', '2024-02-16',
  INTERVAL '1 day') g(day))"""


def moving_cases(key):
    pairs = f"(SELECT DISTINCT at::date AS day, {key} FROM event)"
    users = f"count(DISTINCT e.{key})"
    for days, join in ((DAYS, "JOIN"), ("calendar", "LEFT JOIN")):
        for facts, day in ((pairs, "e.day"), ("event", "e.at::date")):
            for on in (f"{day} BETWEEN d.day - 6 AND d.day", f"{day} <= d.day"):
                yield (
                    f"SELECT d.day, {users} FROM {days} d {join} {facts} e ON {on} GROUP BY 1",
                    SETS,
                )
    yield (
        f"""SELECT day, (SELECT {users} FROM event e
          WHERE e.at::date > d.day - 3 AND e.at::date <= d.day) FROM calendar d""",
        SETS,
    )


def other_moving_cases():
    week = "e.at::date BETWEEN d.day - 6 AND d.day"
    for days in (SERIES.format(""), SERIES.format("TZ"), "(SELECT start AS day FROM calendar)"):
        for on in (
            "e.at >= d.day - INTERVAL '2 days' AND e.at < d.day + INTERVAL '1 day'",
            "e.at BETWEEN d.day - INTERVAL '2 days' AND d.day",
            "d.day < e.at",
        ):
            yield (
                f"""SELECT d.day, count(DISTINCT name), count(*), sum(units)
                  FROM {days} d LEFT JOIN event e ON {on} GROUP BY 1""",
                SETS,
                "round_to_edges",
            )
    yield (
        f"""SELECT d.day, count(DISTINCT name), count(DISTINCT number) FILTER (WHERE kind = 1),
            count(DISTINCT CASE WHEN e.at::date = d.day THEN name END), max(d.week)
          FROM calendar d LEFT JOIN event e ON {week} GROUP BY 1""",
        SETS,
    )
    yield (
        f"""SELECT d.week, m.town, count(DISTINCT e.name), avg(units) FROM calendar d, event e,
          member m WHERE {week} AND m.id = e.member GROUP BY ROLLUP (1, 2)""",
        SETS,
    )
    for join in ("JOIN", "LEFT JOIN"):
        yield (
            f"""SELECT d.day, m.town, count(DISTINCT name), count(*) FROM calendar d
              {join} event e ON {week} LEFT JOIN member m ON m.id = e.member GROUP BY 1, 2""",
            SETS,
        )
    yield (
        """SELECT d.day, count(DISTINCT name) FROM calendar d
          LEFT JOIN event e ON e.at <= d.start WHERE week + 1 = 0 GROUP BY 1""",
        "round_to_edges",
    )
    yield (
        f"""SELECT d.day, k.kind, count(DISTINCT name) FROM calendar d
          CROSS JOIN (VALUES (1), (2), (9)) k(kind)
          LEFT JOIN event e ON {week} AND e.kind = k.kind GROUP BY 1, 2""",
        SETS,
    )
    yield (
        """WITH active AS (SELECT DISTINCT at::date AS day, name FROM event)
          SELECT d.day, count(DISTINCT a.name) FROM (SELECT DISTINCT day FROM active) d
          JOIN active a ON d.day - a.day BETWEEN 0 AND 6 WHERE isfinite(d.day) AND isfinite(a.day)
          GROUP BY 1""",
        SETS,
    )
    yield (
        f"SELECT count(DISTINCT name) FROM calendar d JOIN event e ON {week} AND week + 1 = 0",
        SETS,
    )
    yield (
        f"SELECT sum(week), count(DISTINCT name) FROM calendar d JOIN event e ON {week}",
        f"!{SETS}",
    )


CASES = [
    *(case for key in KEYS for case in join_cases(key)),
    *(case for key in KEYS for case in membership_cases(key)),
    *(case for key in KEYS for case in group_cases(key)),
    *(case for key in KEYS for case in moving_cases(key)),
    *other_moving_cases(),
    (
        f"""SELECT m.town, count(*), count(s.n), sum(s.total) FROM member m
          LEFT JOIN {firsts("member")} s ON s.who = m.id GROUP BY 1""",
        ARRAY,
    ),
    (
        f"""SELECT l.level, s.n, sum(e.units * s.n) FROM event e
          JOIN {firsts("login")} s ON s.who = e.login JOIN login l ON l.id = s.who GROUP BY 1, 2""",
        ARRAY,
    ),
    (
        f"""SELECT v.name, s.t, v.at FROM visit v JOIN {firsts("name")} s
          ON s.who = v.name AND v.at < s.t""",
        ARRAY,
    ),
    (
        """SELECT count(*) FROM (SELECT name FROM event WHERE kind = 1
          INTERSECT SELECT name FROM event WHERE kind = 2
          EXCEPT SELECT name FROM event WHERE kind = 3) u""",
        ARRAY,
        "!(hash)",
        "!value_of",
    ),
]


def set_up(pair):
    pair.restart("--block-rows", "500", "--threads", "4")
    for statement in SETUP:
        pair.execute(statement)
    for key in KEYS:
        pair.postgres.execute(f"CREATE INDEX ON event ({key}); CREATE INDEX ON visit ({key})")


def compare(pair, statements):
    pair.compare([Query(sql) for sql in statements])
    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))


def test_arrays_and_sets_are_used_and_agree_with_postgres(pair):
    set_up(pair)
    statements = [sql for sql, *_ in CASES]
    missed = [
        f"{sql}\n{part}\n{plan}"
        for (sql, *parts), plan in zip(CASES, plans_of(pair, statements), strict=True)
        for part in parts
        if (part.removeprefix("!") in plan) == part.startswith("!")
    ]
    compare(pair, statements[::7])
    assert not missed, "\n".join(missed)
    for statement in CHANGES:
        pair.execute(statement)
    compare(pair, statements)
    pair.execute(
        """INSERT INTO event (at, name, kind) VALUES ('infinity', 'u5', 2), ('-infinity', 'u5', 1);
        INSERT INTO calendar VALUES ('2030-01-01', 'infinity'), ('2030-01-02', '-infinity')"""
    )
    at_the_ends = [
        f"""SELECT d.day, count(DISTINCT name) FROM calendar d
          LEFT JOIN event e ON e.at {op} d.start GROUP BY 1"""
        for op in ("<", "<=", ">", ">=")
    ]
    assert all("round_to_edges" in plan for plan in plans_of(pair, at_the_ends))
    compare(pair, [*at_the_ends, f"{funnel('name')} SELECT count(*) FROM b"])
    assert pair.skipped == 0


def random_join(random):
    """A chain of joins to aggregates by the key `{key}`, on equalities written as `{same}`."""
    key = random.choice(KEYS)
    joins, tests, values, holders = "", ["true"], ["e.kind", "e.page"], [f"e.{key}"]
    for number in range(random.randint(1, 3)):
        s = f"s{number}"
        where = random.choice(["true", "kind = 1", "units > 3", "at < '2024-01-25'"])
        source = firsts(key, where, random.choice(["event", "visit"]))
        on = " AND ".join(
            [
                f"{s}.who = {random.choice(holders)}{{hide}}",
                *random.sample(
                    [
                        f"e.at > {s}.t",
                        f"e.at <= {s}.t + INTERVAL '5 days'",
                        f"{s}.n > 1",
                        "e.kind < 3",
                        f"(e.page = {s}.page OR e.units > {s}.mean)",
                    ],
                    random.randint(0, 2),
                ),
            ]
        )
        form = random.choice(["JOIN", "LEFT JOIN", "LEFT JOIN", "EXISTS", "NOT EXISTS", "value"])
        if form == "value":
            values.append(f"EXISTS (SELECT FROM {source} {s} WHERE {on})")
        elif "EXISTS" in form:
            tests.append(f"{form} (SELECT FROM {source} {s} WHERE {on})")
        else:
            joins += f" {form} {source} {s} ON {on}"
            holders.append(f"{s}.who")
            values += [f"{s}.n", f"{s}.page", f"{s}.t::date", f"{s}.who", f"{s}.total - e.units"]
            tests.append(random.choice(["true", "true", f"({s}.total > 2 OR {s}.t IS NULL)"]))
    group, other = random.sample(values, 2)
    sql = f"""SELECT {group}, count(*), count(DISTINCT {other}), count(DISTINCT {holders[-1]}),
      min(e.at) FROM event e {joins} WHERE {" AND ".join(tests)} GROUP BY 1"""
    # A key that is computed is left to the general operators.
    return sql.format(hide=""), sql.format(hide=" || ''" if key in ("name", "login") else " + 0")


def test_random_joins_agree_with_postgres_and_the_general_operators(pair):
    set_up(pair)
    for statement in CHANGES:
        pair.execute(statement)
    fast, general = zip(*(random_join(Random(seed)) for seed in range(RANDOM_QUERIES)), strict=True)
    assert sum(ARRAY in plan for plan in plans_of(pair, fast)) > len(fast) * 0.8
    assert not any(ARRAY in plan for plan in plans_of(pair, general))
    pair.postgres.execute("SET statement_timeout = '1s'")
    compare(pair, fast + general)
    assert pair.skipped < len(fast) / 5


def test_no_array_or_set_holds_a_hidden_row(pair, tmp_path):
    set_up(pair)
    admin, limited = (add_token(tmp_path / "tokens", role, role) for role in ("admin", "limited"))
    pair.restart("--tokens", str(tmp_path / "tokens"))
    pair.daemon.signed_in(admin).execute(
        """GRANT SELECT ON event, visit, calendar TO limited;
        CREATE POLICY p ON event USING (units <> 0)"""
    )
    pair.postgres.execute("DELETE FROM event WHERE (units <> 0) IS NOT TRUE")
    pair.daemon = pair.daemon.signed_in(limited)
    failing = f"""SELECT count(*), count(s.n) FROM event e
      LEFT JOIN {firsts("name")} s ON s.who = e.name AND 6 / e.units > s.n"""
    cases = [*join_cases("name"), *membership_cases("name"), *moving_cases("name")]
    compare(pair, [failing, *(sql for sql, *_ in cases)])
    assert pair.skipped == 0


def test_memory_follows_the_users_and_too_little_is_survived(start_daemon):
    daemon = start_daemon("--threads", "2")
    daemon.execute(
        """CREATE TABLE event (at timestamp, name text, number integer, kind integer)
          WITH (sort_key = 'at');
        INSERT INTO event SELECT TIMESTAMP '2024-01-01' + i * INTERVAL '3 seconds',
          'u' || i::bigint * 7919 % 50021, i::bigint * 7919 % 140009, i % 4
        FROM generate_series(1, 450000) g(i)"""
    )
    cohorts = """SELECT s.t::date, count(*), max(e.at - s.t), max(s.span) FROM event e
      JOIN (SELECT {0}, min(at) AS t, max(at) AS u, max(at - DATE '2024-01-01') AS span
        FROM event GROUP BY 1) s
      ON e.{0} = s.{0} AND e.at < s.u GROUP BY 1 ORDER BY 1"""
    moving = """SELECT d.day, {} count(DISTINCT name) FROM event e JOIN {} d
      ON e.at::date BETWEEN d.day - 6 AND d.day GROUP BY ROLLUP (1 {}) ORDER BY 1, 2"""
    lean = [cohorts.format("name"), moving.format("", DAYS, "")]
    large = [
        cohorts.format("number"),
        moving.format("kind, extract(hour FROM at),", DAYS, ", 2, 3"),
    ]
    answers = [daemon.query(sql) for sql in lean + large]
    assert ARRAY in daemon.explain(large[0]) and SETS in daemon.explain(large[1])

    daemon.restart("--threads", "2", "--memory-limit", "32MiB")
    for sql, sign in zip(lean, (ARRAY, SETS), strict=True):
        plan = daemon.execute(f"EXPLAIN ANALYZE {sql}")
        assert sign in plan and "spilled" not in plan, plan
    assert ARRAY not in daemon.explain(large[0])
    for sql, rows in zip(lean + large, answers, strict=True):
        assert Counter(daemon.query(sql)) == Counter(rows)


def test_steps_above_an_array_agree_with_the_general_operators(pair):
    set_up(pair)
    forms = [
        """SELECT e.name, window_funnel(INTERVAL '3 days', at, kind = 2 AND s.n > 1, kind = 3)
          FROM {} GROUP BY 1""",
        "SELECT e.name, lag(at - s.t) OVER (PARTITION BY e.name ORDER BY at) FROM {}",
        "SELECT s.n, rank() OVER (PARTITION BY s.page ORDER BY at) FROM {}",
        "SELECT s.t FROM {} ORDER BY 1 DESC NULLS LAST LIMIT 40",
        "SELECT s.page, kind, sum(units * s.n) FROM {} GROUP BY CUBE (1, 2)",
        "SELECT s.total, s.page, week FROM {} JOIN calendar c ON c.week = e.units + 1",
    ]
    for form in forms:
        for kind in ("JOIN", "LEFT JOIN"):
            fast, general = (
                form.format(f"event e {kind} {firsts('name')} s ON s.who = {key} AND at > s.t")
                for key in ("e.name", "e.name || ''")
            )
            assert ARRAY in pair.daemon.explain(fast) and ARRAY not in pair.daemon.explain(general)
            assert Counter(pair.daemon.query(fast)) == Counter(pair.daemon.query(general)), fast
