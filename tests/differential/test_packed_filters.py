"""Folded filters whose positions lie in runs, with and without scattered ones beside them."""

import pytest

from differential.pair import Query
from differential.test_scan_paths import pick, references, series, stored

SHOPS = 6000


def shops(first, last, zone):
    return f"""INSERT INTO shop SELECT i, 'zone ' || {zone}, i / 100, {pick(1, 2)}
      FROM generate_series({first}, {last}) AS numbers(i)"""


def sales(count, shop):
    return f"""INSERT INTO sale SELECT i, nullif({shop}, 17), nullif({pick(3, 40)}, 9) * 5 - 60,
      TIMESTAMP '2020-01-01' + nullif({pick(4, 9000)}, 3) * INTERVAL '1 hour',
      'tag ' || nullif({pick(5, 12)}, 0), i / 500 {series(count)}"""


STAGES = [
    [
        "CREATE TABLE shop (id integer PRIMARY KEY, zone text, town integer, open integer)",
        f"""CREATE TABLE sale (id integer, shop integer {references("shop")}, units integer,
          sold timestamp, tag text, batch integer) {stored("sort_key = 'id'")}""",
        shops(1, SHOPS, "i / 500"),
        sales(30000, f"1 + {pick(2, SHOPS)}"),
    ],
    # Keys that repeat in short runs.
    [sales(9000, f"1 + CAST(i / 4 AS bigint) * 7919 % {SHOPS}")],
    # Late keys in no order, of which some have no row, and blocks that have only those.
    [
        shops(SHOPS + 1, SHOPS + 250, pick(6, 12)),
        sales(12000, f"1 + {pick(7, SHOPS + 300)}"),
        sales(3000, f"CASE WHEN i % 50 = 0 THEN i ELSE {SHOPS} + {pick(8, 300)} END"),
    ],
    ["DELETE FROM shop WHERE id % 700 = 0", "DELETE FROM sale WHERE units = 5"],
]

CONDITIONS = [
    "zone = 'zone 3'",
    "zone IN ('zone 0', 'zone 4', 'zone 11')",
    "zone <> 'zone 5'",
    "zone = 'zone 2' OR zone IS NULL",
    "town IN (1, 9, 17, 25, 33, 41, 49, 57)",
    "town % 5 = 0",
    "town BETWEEN 20 AND 22 AND open = 1",
    "town < 30 OR town = 44 AND open = 0",
    "units IN (-60, -15, 0, 5, 135)",
    "units <> 20 OR units IS NULL",
    "extract(month FROM sold) IN (1, 6)",
    "CAST(sold AS date) = DATE '2020-03-01' OR sold IS NULL",
    "tag IN ('tag 1', 'tag 7') AND zone IN ('zone 1', 'zone 8')",
    "tag IS NULL OR tag = 'tag 4'",
    "batch IN (2, 4, 30) AND units IN (10, 50)",
]


# Of very many blocks, a sample decides whether a filter prunes.
@pytest.mark.parametrize("block_rows", [80, 1500, 16384])
def test_filters_agree_with_postgres(pair, block_rows):
    pair.restart("--block-rows", str(block_rows))
    queries = [
        Query(
            f"""SELECT count(*), sum(sale.id), sum(units) FROM sale
              LEFT JOIN shop ON sale.shop = shop.id WHERE {condition}"""
        )
        for condition in CONDITIONS
    ]
    for statements in STAGES:
        for sql in statements:
            pair.execute(sql)
        pair.compare(queries)

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
