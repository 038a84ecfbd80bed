"""The short cuts of scalar expressions, at the edges of where they apply."""

from differential.pair import Query
from differential.test_scan_paths import pick, series

SETUP = [
    "CREATE TABLE t (id integer, big bigint, rate float8, price numeric(12,4), word text)",
    f"""INSERT INTO t SELECT i,
      CASE i WHEN 1 THEN -9223372036854775807 - 1 WHEN 2 THEN 9223372036854775807
        ELSE nullif({pick(1, 2000)} - 1000, 7) * CAST(3 AS bigint) << CAST(i % 50 AS integer) END,
      (nullif({pick(2, 4000)}, 3) - 2000) / CAST(CASE i % 3 WHEN 0 THEN 8 WHEN 1 THEN 1000
        ELSE 7 END AS double precision),
      (nullif({pick(3, 40000)}, 3) - 20000) * 0.0025,
      nullif(repeat('a', CAST({pick(4, 20)} AS integer)) || CASE WHEN i % 3 = 0 THEN 'é' ELSE '' END
        || repeat('b', CAST({pick(5, 12)} AS integer)), 'ab') {series(400)}""",
]

DIVISORS = (2, 3, 7, 16, 1000, 2**31 + 1, 2**62, 2**62 + 1, 2**63 - 1, 1, -5)
LABEL = """CASE WHEN rate < -9 THEN 'low' WHEN price > 20 THEN NULL WHEN rate > 9 THEN 'high'
  WHEN id % 2 = 0 THEN 'low' ELSE '' END"""
LABELLED = f"SELECT {LABEL}, id % 2, count(*) FROM t GROUP BY 1, 2 HAVING count(*) > 1"

SELECTED = [
    ", ".join(f"big / {divisor}, big % {divisor}" for divisor in DIVISORS),
    *(
        f"floor({x}), ceil({x}), round({x}), trunc({x}), abs({x})"
        for x in ("rate", "rate * 1e13", "4503599627370495.5 + rate", "rate * 1e-300")
    ),
    "CAST(rate AS numeric(9,2)), CAST(rate * 1e9 AS numeric(20,2)), CAST(rate AS numeric(9,0))",
    "round(price, 2), round(price), round(price, 4), round(price, -1), abs(price)",
    "CAST(big AS text), CAST(price AS text), greatest(id, big), least(rate, 3, id)",
    "length(word), length(translate(word, 'é', 'e')), left(word, 9), substr(word, 8, 9)",
    "word = 'aaab', word <> 'aaé', word = '', word || '/' || id",
    "word IN ('', 'aaab', 'abbb', 'éb'), word NOT IN ('a', 'aaaébb', 'aabbb')",
    "CASE WHEN rate > 0 THEN word WHEN price > 0 THEN 'none' END",
    "CASE WHEN word = 'b' THEN NULL WHEN big > 0 THEN price ELSE 1.0000 END",
    "CASE WHEN big < 0 THEN rate ELSE id END, CASE WHEN id > 9 THEN id ELSE big END",
    "extract(epoch FROM TIMESTAMP '1969-12-31 23:59:00.25' + nullif(id, 9) * INTERVAL '1 second')",
]


def test_scalar_paths_agree_with_postgres(pair):
    for sql in SETUP:
        pair.execute(sql)
    assert "label" in pair.daemon.execute(f"EXPLAIN {LABELLED}")
    pair.compare([Query(LABELLED), *(Query(f"SELECT id, {items} FROM t") for items in SELECTED)])

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
