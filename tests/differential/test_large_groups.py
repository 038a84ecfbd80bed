"""Groupings and distinct counts with so many keys that their rows are partitioned."""

from differential.pair import Query

ROWS = 120_000


def pick(salt, below):
    """The same scattered number in both engines."""
    return f"((CAST(i AS bigint) * i + {salt}) % 1000003 * {salt * 7919} % 1000003 % {below})"


SETUP = [
    """CREATE TABLE visit (
      guest bigint, shop integer, item integer, town text, rate double precision,
      amount numeric(24,2), units integer, stall integer)""",
    f"""INSERT INTO visit SELECT nullif({pick(1, 400000)} / 2, 0) * 1234567891011 + i % 2,
      nullif({pick(2, 40)}, 7), {pick(3, 900000)}, 'town ' || nullif({pick(4, 300)}, 0),
      nullif({pick(5, 700000)}, 1) * 0.25 - 100, nullif({pick(6, 9)}, 0) * 1e18, {pick(7, 5)},
      nullif({pick(8, 50000)}, 3)
      FROM generate_series(1, {ROWS}) AS numbers(i)""",
    """INSERT INTO visit SELECT CASE WHEN units > 0 THEN guest END, shop, item, town,
      CASE units WHEN 0 THEN '-0' WHEN 1 THEN 0 WHEN 2 THEN 'NaN' ELSE rate END, amount, 9,
      stall
      FROM visit WHERE item % 5 = 0""",
    "DELETE FROM visit WHERE item % 50 = 1",
]

# Short, long, and now and then longer than a partition's chunk of text.
TEXT = "repeat('ab', CASE WHEN item % 999 = 0 THEN 3000 ELSE item % 11 END) || guest % 99991"
TOTALS = "count(*) AS a, sum(amount) AS b, count(rate) FILTER (WHERE units > 1) AS c"


def digest(key, label):
    """Few rows that still depend on every group, and on its key."""
    return f"""SELECT {label} AS label, count(*), sum(a * a), sum(b), sum(c), sum(length(d))
      FROM (SELECT {key}, {TOTALS}, max(town) AS d FROM visit GROUP BY {key.split(" AS ")[0]}) g
      GROUP BY 1"""


# Each with what EXPLAIN ANALYZE must say of it.
QUERIES = [
    (digest("guest", "guest % 97"), "partitioned"),
    (digest("rate", "CASE WHEN rate < 1e9 THEN CAST(rate * 4 AS bigint) % 97 END"), "partitioned"),
    (digest(f"{TEXT} AS t", "length(t) || right(t, 1)"), "partitioned"),
    (digest("shop, guest, town", "shop + guest % 3 + length(town)"), "packed key of"),
    (digest("item, town", "item % 7 || right(town, 1)"), "packed key"),
    (
        """SELECT town, guest, count(*) FROM visit GROUP BY 1, 2 HAVING sum(units) > 3
          ORDER BY 3 DESC, 1, 2 LIMIT 30""",
        "packed key of",
    ),
    (f"SELECT count(DISTINCT guest), count(DISTINCT {TEXT}) FROM visit", "Star aggregate"),
    (
        """SELECT shop, sum(units), count(DISTINCT rate), count(DISTINCT (guest, town)),
          count(DISTINCT guest) FILTER (WHERE units = 9 AND shop > 5) FROM visit GROUP BY 1""",
        "Star aggregate",
    ),
    (
        """SELECT k % 11, count(*), sum(a * a), sum(b * b) FROM (SELECT stall AS k,
          count(DISTINCT town) AS a, count(DISTINCT item) AS b FROM visit GROUP BY 1) g
          GROUP BY 1""",
        "groups in an array",
    ),
    (
        "SELECT count(*), max(a) FROM (SELECT count(*) AS a FROM visit GROUP BY item, town) g",
        "packed key",
    ),
    ("SELECT count(DISTINCT guest) FROM visit WHERE rate * rate < 0", "Star aggregate"),
    (
        """SELECT shop, count(DISTINCT guest), sum(DISTINCT guest)
          FROM (SELECT * FROM visit LIMIT 999999) v GROUP BY 1""",
        "Aggregate: by",
    ),
    (
        """SELECT count(*), sum(guest) FROM (SELECT guest, town FROM visit
          EXCEPT ALL SELECT guest, town FROM visit WHERE units = 9) rest""",
        "partitioned",
    ),
]


def test_large_groupings_agree_with_postgres(pair):
    for sql in SETUP:
        pair.execute(sql)
    pair.restart("--threads", "2")
    for sql, step in QUERIES:
        assert step in pair.daemon.explain(f"ANALYZE {sql}"), sql
    pair.compare([Query(sql) for sql, _ in QUERIES])

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
