"""Sums and comparisons in 32 and 64 bits, at the edges of both, and through versioned joins."""

import pytest

from differential.dialect import either, only_orrery
from differential.pair import Query
from differential.test_scan_paths import pick, references, series, stored

SETUP = [
    "CREATE TABLE item (id integer PRIMARY KEY, size integer, cost integer, made date)",
    f"""CREATE TABLE fact (id integer, item integer {references("item")}, few integer,
      many integer, a integer, b integer, edge integer, near integer, big bigint,
      price numeric(9,2), rate numeric(3,2), day date, due date) {stored("sort_key = 'id'")}""",
    f"""INSERT INTO item SELECT i, {pick(1, 60000)}, nullif({pick(2, 50)}, 3) - 20,
      DATE '2020-01-01' + CAST({pick(3, 99)} AS integer) {series(9000)}""",
    f"""INSERT INTO fact SELECT i, nullif({pick(4, 9100)}, 8), {pick(5, 100)} / 96,
      CASE WHEN i % 9 = 0 THEN {pick(6, 20000)} ELSE 7 END,
      nullif({pick(7, 9)}, 2) - 4, nullif({pick(8, 3000)}, 5),
      CASE i % 3 WHEN 0 THEN 2147483647 WHEN 1 THEN -2147483647 - i / 70000 ELSE i END,
      CASE WHEN i % 50 = 0 THEN -1073741823 ELSE 1073741823 END,
      {pick(9, 1000)} * 4000000000000000, {pick(10, 900000)} * 0.01, {pick(11, 11)} * 0.01,
      DATE '2020-01-01' + CAST({pick(12, 2000)} AS integer),
      DATE '2020-01-01' + CAST(nullif({pick(13, 2000)}, 9) AS integer) {series(90000)}""",
]

FACTS = "fact LEFT JOIN item ON fact.item = item.id"
SUMS = """sum(near), avg(near), count(*), sum(a), avg(a * b), sum(3 - a), sum(b - 3), sum(edge),
  sum(big), sum(CAST(edge AS bigint) * near), sum(price * (1 - rate)),
  sum(price * (1 - rate) * (1 + rate)), sum(item + a), sum(size * a), sum(cost), count(b),
  sum(CASE WHEN b - a > 900 THEN a ELSE 5 END), sum(a) FILTER (WHERE b < 900)"""

QUERIES = [
    f"SELECT {SUMS} FROM {FACTS}",
    f"SELECT few, {SUMS} FROM {FACTS} WHERE b > 30 GROUP BY 1",
    f"SELECT fact.id / 5 % 40, {SUMS} FROM {FACTS} WHERE a <> 1 AND b < 2000 GROUP BY 1",
    "SELECT many, sum(near), count(*), avg(b) FROM fact GROUP BY 1",
    "SELECT few, sum(edge), sum(near) FROM fact WHERE b < 90 GROUP BY 1",
    "SELECT few, sum(size) FROM fact JOIN item ON fact.item = item.id GROUP BY 1",
    "SELECT many, count(*) FROM fact GROUP BY 1",
    # Short runs, whose sums fit 32 bits or do not.
    "SELECT id / 12, sum(a * b), sum(near), sum(big) FROM fact WHERE id < 6000 GROUP BY 1",
    "SELECT id / 12, sum(near), sum(b) FROM fact WHERE id < 6000 GROUP BY 1",
    # Bands of one expression.
    f"""SELECT few, sum(CASE WHEN item - b <= 30 THEN 1 ELSE 0 END),
      sum(CASE WHEN item - b > 30 AND item - b <> 44 AND a = 1 THEN 5000000000 ELSE -2 END),
      sum(CASE WHEN item - b >= 5000000000 THEN 1 ELSE 3 END),
      sum(CASE WHEN item - b < 5000000000 AND size < 99 THEN 7 ELSE 0 END),
      sum(CASE WHEN a * b <> 0 AND b / a > 900 THEN cost ELSE 0 END),
      sum(CASE WHEN edge < 99999 AND edge > 0 AND edge + b > 70000 THEN 1 ELSE 0 END),
      count(*) FILTER (WHERE b > 2000 OR a < 0) FROM {FACTS} WHERE b > 300 GROUP BY 1""",
    # These overflow only in rows that are left out.
    "SELECT sum(edge + b) FROM fact WHERE edge BETWEEN 0 AND 99999",
    "SELECT count(*) FROM fact WHERE edge BETWEEN 0 AND 99999 AND edge + b > near / 20000",
    *(
        f"SELECT count(*), sum(fact.id) FROM {FACTS} WHERE {condition}"
        for condition in (
            *(f"day {op} due" for op in ("<", "<=", "=", "<>", ">=", ">")),
            "edge < near",
            "edge <> b AND few = 1",
            "big > edge",
            "b - a > 1500 AND b * a <= 4000",
            "item - b > 30",
            "made + 700 > day",
            "price * rate > size",
            "cost = a",
            "price BETWEEN 5 AND 90 OR price > 8000",
            "cost < -15 OR cost > 20 AND size < 900",
            "a BETWEEN 0 AND 2 OR b < 90 AND price > 800 OR due = DATE '2020-02-02'",
            "b = 77 AND (fact.id > 80000 OR a > 3 AND a < 3 OR big > 0 AND fact.id < 500)",
            "fact.id < 7000 OR fact.id > 85000 AND a <= 0",
        )
    ),
]


@pytest.mark.parametrize("block_rows", [3000, 16384])
def test_measures_agree_with_postgres(pair, block_rows):
    # With one worker, a group's count passes 65,535.
    pair.restart("--block-rows", str(block_rows), "--threads", "1" if block_rows > 3000 else "2")
    for sql in SETUP:
        pair.execute(sql)
    pair.compare(list(map(Query, QUERIES)))

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0


def versions(keys, first_day):
    day = f"{first_day} + i / 300 * 40 + {pick(1, 30)} * least(i / 300, 1)"
    return f"""INSERT INTO tariff SELECT {keys}, DATE '2020-01-01' + CAST({day} AS integer),
      nullif({pick(2, 500)}, 4), 'band ' || {pick(3, 7)}
      FROM generate_series(0, 1499) AS numbers(i)"""


def calls(count, keys):
    return f"""INSERT INTO call SELECT DATE '2020-01-01' + CAST(i * 260 / {count} AS integer),
      1 + {pick(4, keys)}, {pick(5, 9)} {series(count)}"""


def test_versions_are_looked_up_as_in_postgres(pair):
    pair.restart("--block-rows", "500")
    periods = """(SELECT *, lead(since, 1, 'infinity') OVER (PARTITION BY id ORDER BY since)
      AS until FROM tariff)"""
    joined = either("tariff t ON c.tariff = t.id", f"{periods} t ON c.tariff = t.id") + either(
        "", " AND c.day >= since AND c.day < until"
    )
    queries = [
        Query(f"SELECT {columns} FROM call c {kind} JOIN {joined} {rest}")
        for kind in ("INNER", "LEFT")
        for columns, rest in (
            ("band, count(*), sum(minutes)", "GROUP BY 1"),
            ("count(*), sum(minutes * price), sum(coalesce(price, 77))", ""),
            ("band IS NULL, sum(price) FILTER (WHERE minutes = 1), sum(price)", "GROUP BY 1"),
            ("band, sum(price)", "WHERE price > 100 AND minutes > 2 GROUP BY 1"),
        )
    ]
    key = only_orrery(", FOREIGN KEY (tariff, day) REFERENCES tariff (id, since)")
    for statements in (
        [
            f"""CREATE TABLE tariff (id integer {only_orrery("PRIMARY KEY")}, since date,
              price integer, band text) {stored("time_key = 'since'")}""",
            f"""CREATE TABLE call (day date, tariff integer, minutes integer {key})
              {stored("sort_key = 'day'")}""",
            versions("1 + i % 300", 10),
            calls(30000, 300),
        ],
        # A second segment, with keys that begin late or never.
        [versions("301 + i % 300", 100), calls(8000, 600), calls(2000, 610)],
    ):
        for sql in statements:
            pair.execute(sql)
        pair.compare(queries)

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
