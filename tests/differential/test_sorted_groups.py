"""Groupings by the key in whose order the rows are stored."""

from differential.pair import Query
from differential.test_scan_paths import stored

TICKETS = 66_000
SCATTERED = "CAST(i AS bigint) * i % 1009"

SETUP = [
    f"""CREATE TABLE ticket (id bigint PRIMARY KEY, desk integer) {stored("sort_key = 'id'")}""",
    f"""CREATE TABLE line (ticket bigint REFERENCES ticket, units integer, word text)
      {stored("parent = 'ticket'")}""",
    f"""CREATE TABLE reading (tick integer, units integer, word text)
      {stored("sort_key = 'tick'")}""",
    f"""INSERT INTO ticket SELECT i * 3 + i % 7 % 3, i % 7
      FROM generate_series(1, {TICKETS}) AS numbers(i)""",
    """INSERT INTO line SELECT id, nullif((id + i) % 11, 0), 'w' || (id * i) % 5
      FROM ticket, generate_series(1, 5) AS numbers(i) WHERE i <= id % 6 AND id % 5 < 2""",
    # One key has more rows than a block, and NULL has a group too.
    f"""INSERT INTO reading SELECT CASE WHEN i % 3 = 0 THEN 777 WHEN i % 1000 > 0 THEN i * 2 - i % 7
      - 500 END, {SCATTERED}, 'w' || i % 4 FROM generate_series(1, 60000) AS numbers(i)""",
]

# Further segments, whose keys lie among those of the first.
CHANGES = [
    "INSERT INTO reading SELECT tick + units % 2, 1, word FROM reading WHERE units % 9 = 0",
    "INSERT INTO line SELECT id, 3, 'w9' FROM ticket WHERE id % 17 = 0",
    "DELETE FROM reading WHERE units % 13 = 1",
]

TOTALS = """count(*) AS a, sum(units) AS b, max(word) AS c, count(DISTINCT word) AS d,
  sum(units) FILTER (WHERE units > 7) AS e"""

QUERIES = [
    Query(
        f"""SELECT k % 31, count(*), sum(a * a), sum(b * a), count(b), min(c), sum(d * d), sum(e)
          FROM (SELECT {key} AS k, {TOTALS} FROM {tables} GROUP BY 1) g GROUP BY 1"""
    )
    for key, tables in (
        ("tick", "reading"),
        ("tick", "reading WHERE units < 20"),
        ("ticket", "line"),
    )
] + [
    Query(
        """SELECT tick, sum(units) FROM reading GROUP BY 1 HAVING count(*) > 1
          ORDER BY 2 DESC, 1 LIMIT 9"""
    ),
    Query("SELECT count(*), max(n) FROM (SELECT tick, count(*) AS n FROM reading GROUP BY 1) g"),
    Query(
        """SELECT t.id, t.desk, sum(units) FROM line l JOIN ticket t ON l.ticket = t.id
          GROUP BY 1, 2 HAVING sum(units) > 39"""
    ),
]


def test_groups_in_stored_order_agree_with_postgres(pair):
    pair.restart("--threads", "4")
    for statements in (SETUP, CHANGES):
        for sql in statements:
            pair.execute(sql)
        for query in QUERIES:
            plan = pair.daemon.explain(f"ANALYZE {query.sql}")
            assert "in stored order" in plan, plan
        pair.compare(QUERIES)

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
