"""Rewrites that move joins and aggregates, or compute a subquery once."""

import os
import re
from random import Random

from differential.dialect import for_orrery
from differential.pair import Query
from differential.regroupings import Regroupings
from differential.test_scan_paths import pick, references, series, stored
from harness.access import add_token

RANDOM_QUERIES = int(os.environ.get("ORRERY_REGROUPINGS", "120"))

SETUP = [
    "CREATE TABLE day (id integer PRIMARY KEY, week integer, name text)",
    "CREATE TABLE shop (id integer PRIMARY KEY, town text, size integer, rate double precision)",
    "CREATE TABLE rule (town text, low integer, label text)",
    *(
        f"""CREATE TABLE {fact} (
          day integer {references("day")}, shop integer {references("shop")}, ticket bigint,
          units integer, price numeric(7,2), weight double precision)
          {stored("sort_key = 'day'")}"""
        for fact in ("sale", "refund")
    ),
    f"INSERT INTO day SELECT i, i / 7, nullif('d' || i % 3, 'd2') {series(28)}",
    f"""INSERT INTO shop SELECT i, 'town ' || nullif(i % 5, 0), nullif(i % 7, 3), i % 3 - 1
      {series(20)}""",
    f"INSERT INTO rule SELECT 'town ' || nullif(i % 7, 6), i % 4, 'rule ' || i % 3 {series(12)}",
    "CREATE TABLE card (ticket bigint PRIMARY KEY, brand text, box text)",
    f"INSERT INTO card SELECT i, 'b' || nullif(i % 7, 0), 'x' || nullif(i % 5, 0) {series(16400)}",
    # Some keys are missing from their dimensions, and some shops sell nothing.
    *(
        f"""INSERT INTO {fact} SELECT nullif({pick(salt, 31)}, 4), nullif({pick(salt + 1, 18)}, 2),
          {pick(salt + 2, 3000)}, nullif({pick(salt + 3, 9)}, 8),
          nullif({pick(salt + 4, 9000)}, 5) * 0.01, {pick(salt + 5, 16)} * 0.25 {series(count)}"""
        for fact, salt, count in (("sale", 1, 9000), ("refund", 11, 2500))
    ),
    "UPDATE sale SET price = NULL, units = NULL WHERE shop = 7",
    "INSERT INTO refund VALUES (1, 99, 1, 0, 1, 1)",
]

CHANGES = [
    "DELETE FROM shop WHERE id IN (3, 4)",
    "UPDATE day SET name = 'new' WHERE id > 25",
    "DELETE FROM sale WHERE ticket % 10 = 0",
    "DELETE FROM refund",
]

BOTH = """(SELECT 's' AS kind, day, shop, units, price, weight FROM sale
  UNION ALL SELECT 'r', day, shop, -units, 0.5, weight FROM refund) u"""
ALL = (
    "count(*), count(units), sum(units), sum(price), avg(price), avg(units), min(price), max(units)"
)
SHOPS = "sale f JOIN shop s ON f.shop = s.id"
DAYS = "sale f JOIN day d ON f.day = d.id"
TOTALS = """WITH t AS (SELECT shop, day, sum(price) AS total, count(*) AS n, max(units) AS most
  FROM sale GROUP BY 1, 2)"""
PAIRS = "SELECT a.ticket FROM sale a, sale b WHERE a.ticket = b.ticket AND a.shop <> b.shop"

STAR = "Star aggregate"
SHARED = "Shared rows 1"


def one_shop(number, measures="count(*), sum(price)"):
    return f"(SELECT {measures} FROM {SHOPS} WHERE s.id = {number} AND units = 1) s{number}"


# Each query, and parts of its plan. One that starts with ! must not be there.
CASES = [
    # Unions.
    (f"SELECT shop, {ALL} FROM {BOTH} WHERE kind = 's' GROUP BY 1", STAR, "!Append"),
    (f"SELECT {ALL} FROM {BOTH} WHERE kind = 'x'", "!Append"),
    (f"SELECT {ALL}, sum(weight), avg(weight) FROM {BOTH}", STAR),
    (f"SELECT {ALL} FROM {BOTH} WHERE day > 1000 OR units + 1 > 99", STAR),
    (f"SELECT kind, {ALL} FROM {BOTH} WHERE units + 1 > 99 GROUP BY 1", STAR),
    (f"SELECT kind, shop % 3, {ALL} FROM {BOTH} GROUP BY ROLLUP (1, 2)", STAR),
    (f"SELECT shop, sum(price) FILTER (WHERE units > 2) FROM {BOTH} GROUP BY 1", STAR),
    (f"SELECT shop, count(DISTINCT units) FROM {BOTH} GROUP BY 1", f"!{STAR}"),
    (
        f"""SELECT d.week, s.town, {ALL} FROM day d, shop s, {BOTH}
          WHERE u.day = d.id AND u.shop = s.id AND s.size < u.units + d.week GROUP BY 1, 2""",
        STAR,
        "!(hash)",
    ),
    (
        f"""SELECT s.town, coalesce(s.size, -1), {ALL}
          FROM {BOTH} LEFT JOIN shop s ON u.shop = s.id AND s.size > 1 GROUP BY 1, 2""",
        STAR,
        "!(hash)",
    ),
    (f"SELECT u.*, s.* FROM {BOTH} JOIN shop s ON u.shop = s.id WHERE s.size = 1", "!(hash)"),
    (f"SELECT u.* FROM {BOTH} WHERE NOT EXISTS (SELECT FROM day WHERE id = u.day)", "!(hash)"),
    (
        f"""SELECT {", ".join(f"count(s{n}.size)" for n in range(12))} FROM {BOTH}
          {" ".join(f"LEFT JOIN shop s{n} ON u.shop = s{n}.id" for n in range(12))}""",
        STAR,
        "!(hash)",
    ),
    # Aggregates before joins.
    (f"SELECT r.label, {ALL} FROM {SHOPS} JOIN rule r ON r.town = s.town GROUP BY 1", STAR),
    (f"SELECT {ALL} FROM {SHOPS} JOIN rule r ON r.town = s.town AND r.low > 99", STAR),
    (
        f"""SELECT r.low + s.size, {ALL}, max(r.label), count(DISTINCT r.label)
          FROM {SHOPS} JOIN rule r ON r.town = s.town AND r.low < s.size GROUP BY CUBE (1)""",
        STAR,
    ),
    (f"SELECT sum(r.low), sum(units) FROM {SHOPS} JOIN rule r ON r.town = s.town", f"!{STAR}"),
    # Only rows that the join drops would divide by zero.
    (
        f"SELECT sum(10 / s.size) FROM {SHOPS} JOIN rule r ON r.low = s.size AND r.low > 0",
        f"!{STAR}",
    ),
    *(
        (f"SELECT {key}, {ALL} FROM shop s LEFT JOIN sale f ON {on} GROUP BY 1", STAR)
        for key in ("s.id", "s.town", "f.day IS NULL")
        for on in ("f.shop = s.id", "f.shop = s.id AND f.day > s.size * 9 AND f.ticket > 5")
        if key != "f.day IS NULL" or on == "f.shop = s.id"
    ),
    (
        "SELECT id, sum(coalesce(units, 5)) FROM shop LEFT JOIN sale ON shop = id GROUP BY 1",
        f"!{STAR}",
    ),
    # Only groups that the join drops would divide by zero.
    *(
        (
            f"""SELECT r.shop, r.n, sum(day) FROM sale f JOIN (
                SELECT shop, count(*) AS n FROM refund WHERE shop + 0 <> 7 GROUP BY 1) r
              ON r.shop = f.shop GROUP BY f.shop, r.shop, r.n HAVING {having}""",
            plan,
        )
        for having, plan in (("9000 / count(units) > 1", "Aggregate:"), ("true", "!Aggregate:"))
    ),
    *(
        (
            f"SELECT id, sum(units) FROM shop LEFT JOIN sale ON shop = id WHERE size > 0 {rest}",
            plan,
        )
        for rest, plan in (
            ("GROUP BY 1 HAVING 90 / max(shop - 7) > 0", "Aggregate:"),
            ("GROUP BY 1 HAVING max(shop - 7) > 0", "!Aggregate:"),
        )
    ),
    # Pivots.
    *(
        (
            f"""SELECT {key} {", ".join(form.format(f"d.name {test}") for test in tests)}, count(*)
              FROM {DAYS} WHERE {where} {"GROUP BY 1" if key else ""}""",
            "Aggregate:",
        )
        for tests in [("= 'd0'", "= 'd1'", "IS NULL", "= 'none'", "<> 'd1'")]
        for key, where in (("d.week,", "true"), ("", "true"), ("", "ticket + 1 < 0"))
        for form in (
            "sum(CASE WHEN {} THEN price END)",
            "sum(CASE WHEN {} THEN price * units ELSE 0 END)",
            "sum(CASE WHEN {} THEN 1 WHEN d.week = 2 THEN units ELSE -1 END)",
            "avg(CASE WHEN {} THEN units ELSE 0 END)",
            "count(CASE WHEN {} THEN units END)",
            "min(CASE WHEN {} THEN price ELSE 3 END)",
            "count(*) FILTER (WHERE {})",
            "avg(price) FILTER (WHERE {})",
        )
    ),
    (
        f"""SELECT {", ".join(f"sum(CASE WHEN size = {n} THEN 60 / size END)" for n in (1, 2, 4))}
          FROM {SHOPS}""",
        "!Aggregate:",
    ),
    # Set operations.
    *(
        (f"SELECT {columns} FROM sale {operation} SELECT {columns} FROM refund WHERE day < 9", join)
        for columns in (
            "shop, units",
            "ticket",
            "weight * (units - 4), 1, 'a' || day",
            "NULL::int, shop",
        )
        for operation, join in (("INTERSECT", "!Intersect"), ("EXCEPT", "!Except"))
    ),
    # NULL must match NULL only where both sides may have one.
    *(
        (f"SELECT {left} {operation} SELECT {right}", plan)
        for operation in ("INTERSECT", "EXCEPT")
        for left, right, plan in (
            ("ticket FROM sale", "units FROM refund", "!DISTINCT"),
            ("size FROM shop", "id FROM day", "!DISTINCT"),
            ("size FROM shop", "id FROM refund LEFT JOIN day ON day = id", "DISTINCT"),
            ("size FROM shop", "id FROM day FULL JOIN refund ON day = id", "DISTINCT"),
            ("size FROM shop", "id FROM day GROUP BY ROLLUP (1)", "DISTINCT"),
        )
    ),
    ("SELECT size FROM shop INTERSECT SELECT low FROM rule EXCEPT SELECT 2", "!Intersect"),
    *(
        (f"SELECT * FROM (SELECT size FROM shop EXCEPT SELECT 0) q {rest}", "!Anti")
        for rest in ("WHERE 9 / size > 2", "JOIN (SELECT 9 AS n FROM rule) r ON n / size > 2")
    ),
    # Joins that only test for a match.
    (f"SELECT count(*) FROM refund WHERE ticket IN ({PAIRS})", "!Inner join"),
    (f"SELECT count(DISTINCT ticket), min(ticket) FROM ({PAIRS}) p", "!Inner join"),
    (f"SELECT count(*), min(ticket) FROM ({PAIRS}) p", "!Semi join"),
    (f"SELECT DISTINCT n FROM (SELECT count(*) OVER () AS n FROM ({PAIRS}) p) q", "!Semi join"),
    ("SELECT DISTINCT s.size FROM shop s LEFT JOIN rule r ON r.town = s.town", "!rule"),
    # Tests that cross a join.
    *(
        (
            f"""{TOTALS} SELECT * FROM t {kind} JOIN (
                SELECT day, sum(units) AS back FROM refund GROUP BY 1) r ON r.day = t.day
              WHERE t.day {test}""",
            f"refund.day {test}",
        )
        for kind in ("INNER", "LEFT")
        for test in ("= 5", "IS NULL")
    ),
    # Each text column's part of an OR.
    *(
        (
            f"""SELECT count(*), count(c.ticket) FROM sale f {kind} JOIN card c
              ON f.ticket = c.ticket
              AND (brand = 'b1' AND {first} OR brand IS NULL AND box = 'x2' AND {second})""",
            "c.brand = 'b1' OR c.brand IS NULL",
            "!Filter c.box",
        )
        for kind in ("INNER", "LEFT")
        for first, second in (("units > 2", "units = 1"), ("c.ticket > 9", "true"))
    ),
    # Shared subqueries.
    (f"{TOTALS} SELECT * FROM t WHERE total > (SELECT avg(total) FROM t)", SHARED),
    (f"{TOTALS} SELECT a.n, b.total, b.most FROM t a JOIN t b ON a.n = b.n + 9", SHARED),
    (f"{TOTALS} SELECT shop FROM t WHERE n > 20 UNION ALL SELECT most FROM t", SHARED),
    (
        f"{TOTALS} SELECT a.n, b.n FROM t a JOIN t b USING (shop) WHERE a.day = 1 AND b.day = 2",
        f"!{SHARED}",
    ),
    (
        f"""{TOTALS}, w AS (SELECT *, rank() OVER (PARTITION BY shop ORDER BY day) AS place,
            sum(n) OVER (PARTITION BY day) AS around FROM t)
          SELECT a.around, b.total, c.n
          FROM w a JOIN w b ON a.shop = b.shop AND a.place = b.place + 1
          JOIN t c ON c.day = b.day AND c.shop = b.shop + 1""",
        SHARED,
    ),
    (
        f"""{TOTALS} SELECT shop, sum(n) OVER (ORDER BY shop, day ROWS 1 PRECEDING) FROM t
          UNION ALL SELECT shop, sum(n) OVER (ORDER BY shop, day ROWS 2 PRECEDING) FROM t""",
        SHARED,
    ),
    (
        """SELECT (SELECT count(*) FROM sale WHERE units > 3), (SELECT avg(price) FROM sale
          WHERE units > 3), (SELECT avg(price) FROM sale WHERE units > 4)""",
        SHARED,
    ),
    (f"SELECT * FROM {one_shop(1)}, {one_shop(5)}, {one_shop(7)}, {one_shop(99)}", SHARED),
    (
        f"""SELECT * FROM {one_shop(1)}, {one_shop(5, "count(*) FILTER (WHERE day > 9)")},
          {one_shop(6, "count(DISTINCT day)")}, {one_shop(1, "max(price), count(*)")}b""",
        SHARED,
    ),
    *(
        (
            f"""SELECT s.town, sum(price),
                (SELECT {total} FROM shop, sale WHERE shop = id AND {inner})
              FROM {SHOPS} WHERE {outer} GROUP BY 1""",
            plan,
        )
        for total in ("count(*)", "avg(units)")
        for outer, inner, plan in (
            ("day < 9", "day < 9", SHARED),
            ("ticket + 1 < 0", "ticket + 1 < 0", SHARED),
            ("day < 9 AND size > 1", "day < 9", f"!{SHARED}"),
            ("day < 9", "day < 9 AND size > 1", f"!{SHARED}"),
        )
    ),
    (
        " UNION ALL ".join(
            f"""SELECT count(*) FROM {fact} WHERE units IN (
              SELECT g.units FROM sale g JOIN day ON day = id WHERE ticket = 7 AND week < 3)"""
            for fact in ("sale", "refund")
        ),
        SHARED,
    ),
    # A window must see only the rows of its own use, and keep the order of another.
    (
        f"""SELECT * FROM {one_shop(1)}, (SELECT max(n) FROM (
          SELECT count(*) OVER () AS n FROM {SHOPS} WHERE s.id = 5 AND units = 1) w) m""",
        f"!{SHARED}",
    ),
    (
        f"""SELECT * FROM {one_shop(1)}, (SELECT n, count(*) OVER () FROM (
          SELECT count(*) AS n FROM {SHOPS} WHERE s.id = 5 AND units = 1) w) m""",
        SHARED,
    ),
    (
        """WITH t AS (SELECT id FROM shop ORDER BY id) SELECT sum(id), count(place)
          FROM (SELECT id, rank() OVER (ORDER BY id DESC) AS place FROM t LIMIT 3) a WHERE id > 99
          UNION ALL SELECT sum(id), 0 FROM (SELECT id FROM t LIMIT 3) b""",
        f"!{SHARED}",
    ),
    # The second stage of a count is a sum too, but of another type.
    (
        """WITH t AS (SELECT shop, count(*) AS n FROM sale GROUP BY 1)
          SELECT n, (SELECT count(*) FROM sale), (SELECT sum(n) * 0.5 FROM t) FROM t""",
        SHARED,
    ),
    # Each use draws its own numbers.
    (
        "SELECT (SELECT sum(random()) FROM sale) = (SELECT sum(random()) FROM sale)",
        f"!{SHARED}",
    ),
    (
        f"""SELECT count(DISTINCT random()) = count(*), count(*) FROM {BOTH}
          UNION ALL
          SELECT count(DISTINCT random()) > 20, 0 FROM shop LEFT JOIN sale ON shop = id""",
    ),
    # Rows against their own group.
    *(
        (
            f"""SELECT f.* FROM {SHOPS} WHERE s.id = 5 AND s.town IS NULL AND f.day = 3 {more}
              AND f.price > (SELECT {total} FROM sale g WHERE g.day = 3 AND {link})""",
            plan,
        )
        for total in ("avg(price)", "min(ticket) * 0.5")
        for more, link, plan in (
            ("", "g.shop = s.id", "Window"),
            ("", "g.shop = f.shop AND g.units = f.units", "Window"),
            ("AND f.units > 3", "g.shop = s.id", "!Window"),
            ("", "g.shop = s.size", "!Window"),
            ("", "g.units = f.units", "!Window"),
        )
    ),
    # Groups that a key decides.
    (
        f"SELECT id, n FROM (SELECT id, town, day, count(*) n FROM {SHOPS} GROUP BY 1, 2, 3) q",
        "!town",
        "f.day",
    ),
    (f"SELECT n FROM (SELECT size, town, count(*) n FROM {SHOPS} GROUP BY 1, 2) q", "town"),
    # The use that would divide by zero is never read.
    (
        """SELECT max(n), NULL FROM (SELECT shop, count(*) AS n FROM sale GROUP BY 1) a UNION ALL
          SELECT q.shop, q.part FROM (SELECT shop, sum(6 / units) AS part FROM sale GROUP BY 1) q
          JOIN (SELECT low FROM rule WHERE low + 1 = 99 LIMIT 1) r ON q.shop = r.low""",
        SHARED,
    ),
]


def compare_cases(pair):
    pair.compare([Query(sql) for sql, *_ in CASES])
    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))


def set_up(pair):
    pair.restart("--block-rows", "500")
    for statement in SETUP:
        pair.execute(statement)


def plans_of(pair, statements):
    script = "".join(f"EXPLAIN {for_orrery(sql)};\n" for sql in statements)
    return re.split(r"^QUERY PLAN\n", pair.daemon.execute(script), flags=re.MULTILINE)[1:]


def test_rewrites_run_and_keep_the_answers(pair):
    set_up(pair)
    plans = plans_of(pair, [sql for sql, *_ in CASES])
    missed = [
        f"{sql}\n{part}\n{plan}"
        for (sql, *parts), plan in zip(CASES, plans, strict=True)
        for part in parts
        if (part.removeprefix("!") in plan) == part.startswith("!")
    ]
    compare_cases(pair)
    assert not missed, "\n".join(missed)
    for statement in CHANGES:
        pair.execute(statement)
    compare_cases(pair)
    assert pair.skipped == 0


def test_random_stacks_of_rewrites_keep_the_answers(pair):
    set_up(pair)
    first = int(os.environ.get("ORRERY_FIRST_REGROUPING", "0"))
    queries = [Regroupings(Random(seed)).query() for seed in range(first, first + RANDOM_QUERIES)]
    # A correlated subquery scans again for each row, and compiling takes longer than these run.
    pair.postgres.execute("SET statement_timeout = '1s'; SET jit = off")
    pair.compare([Query(sql) for sql in queries])
    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped < len(queries) / 5
    plans = plans_of(pair, queries)
    for sign in (SHARED, r"Append.*\n.*Star aggregate", r"join \(hash\).*\n.*Star aggregate"):
        assert any(re.search(sign, plan) for plan in plans), sign


def test_no_rewrite_counts_a_hidden_row(pair, tmp_path):
    set_up(pair)
    admin, limited = (add_token(tmp_path / "tokens", role, role) for role in ("admin", "limited"))
    pair.restart("--tokens", str(tmp_path / "tokens"))
    grants = ["GRANT SELECT ON sale, refund, shop, day, rule TO limited"]
    # The hidden rows are those on which some of the cases would divide by zero.
    for table, visible in (("sale", "units <> 0"), ("shop", "size <> 0")):
        grants.append(f"CREATE POLICY p ON {table} USING ({visible})")
        pair.postgres.execute(f"DELETE FROM {table} WHERE ({visible}) IS NOT TRUE")
    pair.daemon.signed_in(admin).execute(";".join(grants))
    pair.daemon = pair.daemon.signed_in(limited)
    pair.compare([Query(sql) for sql, *parts in CASES if "/" in sql or SHARED in parts])
    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
