"""Mistakes that ordinals, folding and block statistics invite."""

import pytest

from differential.dialect import either, only_orrery
from differential.pair import Query
from differential.values import LONG_PREFIX

SCHEMA = f"""
CREATE TABLE shop (id text PRIMARY KEY, city text, divisor integer, code text);
CREATE TABLE sale (
  n integer, shop_id text {only_orrery("REFERENCES shop")},
  ratio double precision, remark text, big bigint
) {only_orrery("WITH (sort_key = 'n')")}"""

# Keys arrive out of order. No sale names 'unused', and no shop is 'missing'.
SHOPS = """INSERT INTO shop VALUES
('z', 'Oslo', 2, '7'), ('unused', 'Lima', 0, 'none'), ('a', NULL, 5, '8'), ('m', 'Bern', 4, '9')"""

SALES = f"""INSERT INTO sale VALUES
(1, 'z', 1, '{LONG_PREFIX}m', 9223372036854775807),
(2, 'a', 'NaN', '{LONG_PREFIX}a', 9223372036854775807),
(3, NULL, 'NaN', '{LONG_PREFIX}z', 9223372036854775807),
(4, 'missing', 'NaN', '{LONG_PREFIX}', 9223372036854775806),
(5, 'm', '-Infinity', NULL, -9223372036854775808),
(6, 'z', NULL, '', -9223372036854775808),
(7, 'missing', '-0', 'z', NULL),
(8, 'a', 0, '{LONG_PREFIX}zz', 9223372036854775807),
(9, 'm', 'Infinity', '{"日" * 40}', 1)"""

LEFT = "FROM sale s LEFT JOIN shop p ON s.shop_id = p.id"
# PostgreSQL may itself evaluate a filter on the unused row, so it does not get to see that row.
USED_SHOPS = either("shop", "(SELECT * FROM shop WHERE id <> 'unused' OFFSET 0)")
INNER = f"FROM sale s JOIN {USED_SHOPS} p ON s.shop_id = p.id"

TRAPS = {
    "filter that is true for unmatched rows": [
        f"SELECT count(*) {LEFT} WHERE p.city IS NULL",
        f"SELECT s.n {LEFT} WHERE p.id IS NULL ORDER BY 1",
        f"SELECT sum(s.n) {LEFT} WHERE coalesce(p.city, 'Oslo') = 'Oslo'",
        f"SELECT sum(s.n) {LEFT} WHERE p.city IS DISTINCT FROM 'Bern'",
        f"SELECT sum(s.n) {INNER} WHERE p.city IS NULL",
        f"SELECT coalesce(p.city, 'none'), count(*), count(p.id) {LEFT} GROUP BY 1 ORDER BY 1",
        f"SELECT p.id, s.shop_id, count(*) {LEFT} AND p.divisor > 2 GROUP BY 1, 2 ORDER BY 1, 2",
    ],
    "expression that fails only on an unused row": [
        f"SELECT 100 / p.divisor, count(*) {INNER} GROUP BY 1 ORDER BY 1",
        f"SELECT sum(s.n * (100 / p.divisor)) {INNER}",
        f"SELECT count(*) {INNER} WHERE 100 / p.divisor > 20",
        f"SELECT CAST(p.code AS integer), count(*) {LEFT} GROUP BY 1 ORDER BY 1",
        f"SELECT count(DISTINCT CAST(p.code AS integer)) {LEFT}",
        "SELECT 12 / (n - 5), count(*) FROM sale WHERE n <> 5 GROUP BY 1 ORDER BY 1",
    ],
    "ordinal order taken for key order": [
        "SELECT min(shop_id), max(shop_id) FROM sale",
        "SELECT n FROM sale WHERE shop_id < 'n' ORDER BY 1",
        "SELECT count(*) FROM sale WHERE shop_id BETWEEN 'a' AND 'm'",
        "SELECT shop_id, count(*) FROM sale GROUP BY 1 ORDER BY 1 LIMIT 2",
        "SELECT shop_id, n FROM sale ORDER BY shop_id DESC, n LIMIT 4",
        "SELECT id FROM shop ORDER BY id LIMIT 2",
    ],
    "NaN in block statistics": [
        *(
            f"SELECT n FROM sale WHERE ratio {test} ORDER BY 1"
            for test in ("> 5", "= 'NaN'", "< 'NaN'", "<> 1", ">= 'Infinity'", "= 0", "<= 1")
        ),
        "SELECT min(ratio), max(ratio), count(DISTINCT ratio) FROM sale",
        "SELECT ratio, count(*) FROM sale GROUP BY 1 ORDER BY 1",
    ],
    "long text in block statistics": [
        *(
            f"SELECT n FROM sale WHERE remark {operator} '{text}' ORDER BY 1"
            for operator in ("=", "<", ">", ">=", "<>")
            for text in (LONG_PREFIX, LONG_PREFIX + "m", LONG_PREFIX + "z", "日" * 39)
        ),
        "SELECT min(remark), max(remark) FROM sale WHERE n < 5",
    ],
    "sums past 64 bits": [
        "SELECT sum(big), CAST(avg(big) AS double precision) FROM sale",
        "SELECT sum(big) FROM sale WHERE big < 0",
        "SELECT sum(big), sum(DISTINCT big) FROM sale WHERE n <= 4",
        f"SELECT p.city, sum(s.big) {LEFT} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2",
        "SELECT shop_id FROM sale GROUP BY 1 HAVING sum(big) > 9223372036854775807 ORDER BY 1",
    ],
}


@pytest.mark.parametrize("block_rows", [2, 1024])
@pytest.mark.parametrize("trap", TRAPS)
def test_trap(pair, trap, block_rows):
    pair.restart("--block-rows", str(block_rows))
    for sql in (SCHEMA, SHOPS, SALES):
        pair.execute(sql)

    pair.compare([Query(sql, ordered=True) for sql in TRAPS[trap]])

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
