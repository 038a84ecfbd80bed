"""Each way of running a join outside the star, on enough rows for it to be chosen."""

import pytest

from differential.pair import Query
from differential.test_scan_paths import pick, references, series, stored

SETUP = [
    "CREATE TABLE person (id integer PRIMARY KEY, town text, note text, age integer)",
    f"""CREATE TABLE deal (
      id bigint PRIMARY KEY, buyer integer {references("person")}, day integer, far bigint)
      {stored("sort_key = 'id'")}""",
    f"""CREATE TABLE line (
      deal bigint {references("deal")}, seller integer {references("person")}, units integer,
      far bigint, tag text) {stored("parent = 'deal'")}""",
    f"""CREATE TABLE claim (
      deal bigint, seller integer {references("person")}, units integer, far bigint, edge bigint,
      tag text) {stored("sort_key = 'units'")}""",
    f"""CREATE TABLE span (
      low integer, high integer, rate double precision, word text) {stored("sort_key = 'word'")}""",
    f"""CREATE TABLE mixed (
      id integer, code char(6), name varchar(8), price numeric(9,2), rate numeric(9,1), day date,
      at timestamp, pair integer[], zero double precision) {stored("sort_key = 'id'")}""",
    f"""INSERT INTO mixed SELECT i, 'k' || nullif({pick(20, 300)}, 1),
      'k' || {pick(21, 300)} || repeat(' ', i % 2), {pick(22, 900)} / 4.0, {pick(23, 500)} / 2.0,
      DATE '2020-01-01' + CAST({pick(24, 200)} AS integer),
      TIMESTAMP '2020-01-01' + {pick(25, 400)} * INTERVAL '12 hours',
      ARRAY[i % 30, nullif(i % 7, 0)], CAST(i % 3 - 1 AS double precision) * (i % 50)
      {series(2000)}""",
    f"""INSERT INTO person SELECT i, 'town ' || nullif({pick(1, 30)}, 0), 'note ' || i,
      nullif({pick(2, 80)}, 7) {series(5000)}""",
    f"""INSERT INTO deal SELECT i * 3 - 900, nullif({pick(3, 5100)}, 5), {pick(4, 100)},
      nullif({pick(5, 9000)}, 4) * 1000000007000 {series(20000)}""",
    f"""INSERT INTO line SELECT {pick(6, 19000)} * 3 - 897, nullif({pick(7, 5100)}, 9),
      nullif({pick(8, 500)}, 0), ({pick(9, 20000)} - 99) * 1000000007000,
      'tag ' || nullif({pick(10, 900)}, 1) {series(70000)}""",
    f"""INSERT INTO claim SELECT nullif({pick(11, 3000)}, 8) * 21 - 900,
      nullif({pick(12, 400)}, 3) * 13, {pick(13, 500)}, nullif({pick(14, 700)}, 2) * 7000000049000,
      CASE i % 50 WHEN 0 THEN 9223372036854775807 WHEN 1 THEN -9223372036854775807 - 1 ELSE i END,
      'tag ' || {pick(15, 400)} {series(1500)}""",
    f"""INSERT INTO span SELECT nullif({pick(16, 500)}, 77),
      nullif({pick(16, 500)} + CASE WHEN i % 9 = 0 THEN {pick(17, 400)} ELSE i % 5 - 1 END, 30),
      CASE WHEN i % 40 = 0 THEN CAST('NaN' AS double precision) ELSE {pick(18, 500)} END,
      'tag ' || {pick(19, 400)} {series(150)}""",
]

CHANGES = [
    "DELETE FROM line WHERE units < 20",
    "DELETE FROM deal WHERE day = 3",
    "DELETE FROM person WHERE age = 30",
    "INSERT INTO deal VALUES (1, 7, 1, 0), (100000, 13, 2, NULL)",
    """INSERT INTO line VALUES
      (1, 13, 5, 0, NULL), (100000, 26, 6, 0, 'tag 2'), (100000, 1, 1, 0, '')""",
    "INSERT INTO claim VALUES (1, 13, 5, 0, 0, NULL), (100000, 6000, 6, NULL, NULL, 'tag 2')",
]

TOTALS = "count(*), sum(l.units), sum(c.units), count(l.deal), count(c.deal)"
KEYS = [
    "l.deal = c.deal",
    "l.seller = c.seller",
    "l.far = c.far",
    "l.units = c.edge",
    "l.tag = c.tag AND l.units < c.units",
    "l.seller = c.seller AND l.units / 50 = c.units / 50",
    "l.deal = c.deal AND l.tag = c.tag",
    "l.far = c.far AND l.units / 100 = c.units / 100",
    "l.far = c.far AND l.deal = c.deal",
]
RANGES = [
    "c.units >= s.low AND c.units < s.high",
    "c.units > s.low AND c.units <= s.high",
    "s.low BETWEEN c.units - 2 AND c.units + 2",
    "c.units < s.low",
    "c.units >= s.rate",
    "c.units < s.rate AND c.tag >= s.word",
    "s.low <> 5 AND c.units < CASE WHEN s.low <> 5 THEN 900 / (s.low - 5) END",
]
MEMBERS = [
    ("p.id", "seller FROM line WHERE units > 490"),
    ("p.id", "seller FROM line WHERE units > 490 AND seller > 0"),
    ("p.age", "units FROM line WHERE units > 900"),
    ("p.age", "units FROM line WHERE units BETWEEN 41 AND 200"),
    ("p.age", "edge FROM claim"),
    ("p.id * 1000000007000", "far FROM line WHERE units < 30"),
    ("p.id * 1000000007000", "far FROM claim"),
]
OTHER_LINE = "SELECT FROM line o WHERE o.deal = l.deal AND o.seller <> l.seller"

# Each with a part of its EXPLAIN ANALYZE.
QUERIES = [
    *((f"SELECT {TOTALS} FROM line l JOIN claim c ON {on}", "(hash)") for on in KEYS),
    *((f"SELECT {TOTALS} FROM line l FULL JOIN claim c ON {on}", "(hash)") for on in KEYS[:4]),
    *(
        (f"SELECT {TOTALS} FROM claim c LEFT JOIN line l ON {on}", "join_keys")
        for on in (KEYS[0], KEYS[2], *KEYS[4:])
    ),
    *(
        (
            f"""SELECT count(*), sum(c.units), sum(s.low), sum(s.high)
              FROM claim c {kind} JOIN span s ON {on}""",
            "(range)",
        )
        for on in RANGES
        for kind in ("INNER", "LEFT", "RIGHT")
    ),
    *(
        (
            f"""SELECT count(*), sum(units) FROM claim c
              WHERE {word} EXISTS (SELECT FROM span s WHERE {on})""",
            "(range)",
        )
        for on in RANGES[:3]
        for word in ("", "NOT")
    ),
    *(
        (
            f"""SELECT town, count(*) FROM person p
              WHERE {member} {word} (SELECT {values}) GROUP BY 1""",
            "Filter by subquery",
        )
        for member, values in MEMBERS
        for word in ("IN", "NOT IN")
    ),
    (
        """SELECT town, count(*) FROM person p
          WHERE EXISTS (SELECT FROM line WHERE seller = p.id AND units > 495)
            OR NOT EXISTS (SELECT FROM claim WHERE units = p.age) GROUP BY 1""",
        "Filter by subquery",
    ),
    (
        """SELECT count(*), sum(units) FROM line l
          WHERE l.deal IN (SELECT deal FROM claim) AND l.seller IN (SELECT seller FROM claim)""",
        "Filter by subquery",
    ),
    (
        """SELECT count(*), sum(l.units) FROM line l
          LEFT JOIN claim c ON l.seller = c.seller AND l.tag = c.tag WHERE c.seller IS NULL""",
        "Anti join",
    ),
    (
        """SELECT count(*), sum(l.units) FROM line l
          LEFT JOIN claim c ON l.seller = c.seller AND l.tag = c.tag WHERE c.far IS NULL""",
        "Left join",
    ),
    # A left join holds its left side. Its pairs are few, and then too many to store.
    (
        """SELECT count(*), count(l.units), sum(d.day), sum(l.units) FROM deal d
          LEFT JOIN line l ON l.far = d.far AND l.units / 5 = d.day""",
        "probed ahead",
    ),
    (
        """SELECT count(*), count(l.units), sum(d.day), sum(l.units) FROM deal d
          LEFT JOIN line l ON l.seller = d.buyer""",
        "Left join (hash)",
    ),
    # A subquery that is far larger than its host is filtered by the host's keys instead.
    (
        """SELECT town, count(*) FROM person
          WHERE age IN (SELECT units FROM line WHERE units > 40) GROUP BY 1""",
        "Semi join (hash)",
    ),
    # Negated sets, on blocks that their bounds rule out, on NULLs and on a parent's key.
    *(
        (f"SELECT count(*), sum(units) FROM line l WHERE {test}", "join_keys")
        for column in ("deal", "units", "far")
        for rows in [f"FROM claim c WHERE c.{column} > 0 AND c.deal < 9000"]
        for test in (
            f"l.{column} NOT IN (SELECT c.{column} {rows})",
            f"NOT EXISTS (SELECT {rows} AND c.{column} = l.{column})",
        )
    ),
    # Keys of other types.
    *(
        (
            f"""SELECT count(*), sum(a.id), sum(b.id) FROM mixed a
              JOIN (SELECT * FROM mixed WHERE id % {every} = 0) b ON a.{left} = b.{right}""",
            "(hash)",
        )
        for every in (5, 40)
        for left, right in [
            ("code", "code"),
            ("name", "code"),
            ("code", "name"),
            ("price", "rate"),
            ("id", "price"),
            ("day", "at"),
            ("pair", "pair"),
            ("zero", "zero"),
        ]
    ),
    # A dimension's columns are read after the joins.
    (
        """SELECT b.town, s.note, s.age, c.units
          FROM (claim c LEFT JOIN person b ON c.seller = b.id)
          LEFT JOIN person s ON s.id + 1 = c.deal AND s.age > 20""",
        "(hash)",
    ),
    # Keys of an attached table's parent.
    *(
        (
            f"""SELECT count(*), sum(l.deal) FROM line l JOIN deal d ON l.deal = d.id
              WHERE d.day < 4 AND {word} EXISTS ({OTHER_LINE} AND o.units > 100)""",
            "join_keys",
        )
        for word in ("", "NOT")
    ),
    (
        """SELECT l.deal, l.units FROM line l JOIN deal d ON l.deal = d.id
          WHERE d.day BETWEEN 20 AND 60 AND l.units % 7 = 0""",
        "(attached)",
    ),
    (
        """SELECT l.deal, d.day, sum(l.units) FROM line l JOIN deal d ON l.deal = d.id
          WHERE d.day < 9 AND l.units > 200 GROUP BY 1, 2""",
        "(attached)",
    ),
    # Keys that pass through an aggregate, a union, a dimension's key and another join.
    (
        """SELECT count(*), sum(g.n) FROM claim c JOIN (
            SELECT seller, units, count(*) AS n FROM (
              SELECT seller, units FROM line UNION ALL SELECT buyer, day FROM deal) both_kinds
            GROUP BY 1, 2) g ON g.units = c.units AND g.seller = c.seller""",
        "join_keys",
    ),
    (
        """SELECT p.note, l.units, c.tag FROM line l JOIN person p ON l.seller = p.id
          JOIN claim c ON c.seller = p.id AND c.units < 9""",
        "join_keys",
    ),
    (
        """SELECT count(*), sum(c.units) FROM claim c WHERE c.units < 30 AND c.far IN (
            SELECT d.far FROM deal d, line l, line o
            WHERE d.far = l.far AND l.far = o.far AND l.units < o.units)""",
        "join_keys",
    ),
]


@pytest.mark.parametrize("block_rows", [700, 16384])
def test_joins_agree_with_postgres(pair, block_rows):
    pair.restart("--block-rows", str(block_rows), "--threads", "4")
    pair.postgres.execute("SET work_mem = '64MB'")
    for statements in (SETUP, CHANGES):
        for sql in statements:
            pair.execute(sql)
        # PostgreSQL has no attached tables, whose rows go with their parent.
        pair.postgres.execute("DELETE FROM line WHERE deal NOT IN (SELECT id FROM deal)")
        if statements is CHANGES or block_rows < 1000:
            pair.compare([Query(sql) for sql, _ in QUERIES])

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
    plans = [pair.daemon.execute(f"EXPLAIN ANALYZE {sql}") for sql, _ in QUERIES]
    assert not [plan for plan, (_, part) in zip(plans, QUERIES, strict=True) if part not in plan]
