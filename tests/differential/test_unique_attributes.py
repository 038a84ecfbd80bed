"""Groupings by a dimension's column that is as good as its key, or only nearly so."""

from differential.pair import Query

SETUP = [
    "CREATE TABLE buyer (id integer PRIMARY KEY, code text, town text, age integer)",
    "CREATE TABLE sale (buyer integer, units integer)",
    """INSERT INTO buyer SELECT i, 'code ' || i, 'town ' || nullif(i % 9, 0), i % 70
      FROM generate_series(1, 300) AS numbers(i)""",
    """INSERT INTO sale SELECT nullif(i * 7 % 320, 3), i % 5
      FROM generate_series(1, 5000) AS numbers(i)""",
]

# Each leaves other rows with a code of their own.
CHANGES = [
    "UPDATE buyer SET code = 'code 8', town = 'town 8' WHERE id = 17",
    "UPDATE buyer SET code = NULL, town = NULL WHERE id = 17",
    "DELETE FROM buyer WHERE id IN (17, 18)",
]

QUERIES = [
    Query(f"SELECT {columns} FROM sale s {join} buyer b ON s.buyer = b.id {condition} {grouping}")
    for join in ("JOIN", "LEFT JOIN")
    for condition in ("", "WHERE b.age < 20", "AND b.age < 60")
    for columns, grouping in (
        ("b.code, b.town, sum(units)", "GROUP BY 1, 2"),
        ("b.code, units, count(*)", "GROUP BY 1, 2"),
        ("units, count(DISTINCT b.code)", "GROUP BY 1"),
    )
]


def test_unique_attributes_agree_with_postgres(pair):
    for sql in SETUP:
        pair.execute(sql)
    # A slot for each of the 300 rows and for none: the rows' own numbers, and not a fold's.
    assert "array of 301" in pair.daemon.explain(f"ANALYZE {QUERIES[0].sql}")
    pair.compare(QUERIES)
    for sql in CHANGES:
        pair.execute(sql)
        pair.compare(QUERIES)

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
