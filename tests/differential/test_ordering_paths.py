"""Sorts, windows, percentiles and grouping sets, on enough rows for their fast paths."""

from differential.dialect import only_orrery
from differential.pair import Query
from differential.test_scan_paths import pick, series

ROWS = 150_000

SETUP = [
    "CREATE TABLE shop (id integer PRIMARY KEY, land text, town text)",
    f"""CREATE TABLE sale (
      id integer, shop integer {only_orrery("REFERENCES shop")}, tag text, note text, few integer,
      many bigint, price numeric(9,2), wide numeric(30,2), rate double precision, span interval)
      {only_orrery("WITH (sort_key = 'id')")}""",
    f"""INSERT INTO shop SELECT i, 'land ' || nullif(i % 4, 0), 'a long town name ' || i % 17
      {series(60)}""",
    f"""INSERT INTO sale SELECT i, nullif({pick(1, 63)}, 0), 'tag ' || nullif({pick(2, 40)}, 3),
      'the same beginning ' || nullif({pick(3, 90000)}, 5), nullif({pick(4, 5)}, 2),
      nullif({pick(5, 900000)}, 9) - 450000, nullif({pick(6, 2000)}, 1) * 0.25 - 100,
      ({pick(7, 1000)} - 500) * CASE WHEN i % 9 = 0 THEN 100000000000000000000.0 ELSE 1 END,
      CASE {pick(8, 5000)} WHEN 0 THEN NULL WHEN 1 THEN CAST('NaN' AS double precision)
        WHEN 2 THEN CAST('-Infinity' AS double precision) ELSE ({pick(9, 70000)} - 9000) / 8.0 END,
      CASE WHEN i % 2 = 0 THEN {pick(10, 9)} * INTERVAL '1 day'
        ELSE {pick(10, 9)} * INTERVAL '24 hours' END {series(ROWS)}""",
    "DELETE FROM sale WHERE id % 97 = 0",
]

SHOPS = "sale LEFT JOIN shop ON shop = shop.id"
LISTED = f"(SELECT land, town, sale.* FROM {SHOPS} UNION ALL SELECT 'x', 'y', * FROM sale) u"
MEASURES = """count(*), count(few), sum(price), avg(price), avg(few), min(tag), max(rate),
  bit_xor(many), sum(few) FILTER (WHERE price > 390), avg(many) FILTER (WHERE few = 9)"""


def digest(*calls, source="sale"):
    """A few rows that change if any row's result does."""
    named = ", ".join(f"{call} AS w{place}" for place, call in enumerate(calls))
    sums = ", ".join(f"sum(w{place} * (id % 1009))" for place in range(len(calls)))
    return f"SELECT id % 7, {sums} FROM (SELECT id, {named} FROM {source}) w GROUP BY 1"


def leaders(call, window, condition):
    return f"""SELECT id, place FROM (SELECT id, {call}() OVER ({window}) AS place FROM sale) w
      WHERE {condition}"""


def percentiles(value, order=""):
    fractions = (0, 0.001, 0.5, 0.95, 1)
    calls = [f"percentile_disc({fraction})" for fraction in fractions]
    calls += ["percentile_cont(0.37)", "mode()"]
    return ", ".join(f"{call} WITHIN GROUP (ORDER BY {value} {order})" for call in calls)


# Each query, with what its plan must show.
PLANNED = [
    (f"SELECT land, town, few, {MEASURES} FROM {SHOPS} GROUP BY ROLLUP (1, 2, 3)", "3 from finer"),
    (f"SELECT land, few, {MEASURES} FROM {LISTED} GROUP BY CUBE (1, 2)", "3 from finer"),
    (f"SELECT few, {MEASURES} FROM sale WHERE id < 0 GROUP BY ROLLUP (1)", "1 from finer"),
    (
        """SELECT tag, few, grouping(tag, few), count(*) FROM sale
        GROUP BY GROUPING SETS ((tag), (few), (few), ())""",
        "2 from finer",
    ),
    # The finest groups are too many to merge.
    (
        """SELECT * FROM (SELECT few, tag, many, count(*) AS n, avg(price) FROM sale
        GROUP BY ROLLUP (1, 2, 3)) g WHERE many IS NULL OR many % 100 = 0""",
        "2 from finer",
    ),
    (leaders("rank", "PARTITION BY tag ORDER BY price DESC", "place <= 5"), "Leaders: 5"),
    (leaders("rank", "ORDER BY rate DESC NULLS LAST", "place < 50"), "Leaders: 49"),
    (leaders("rank", "PARTITION BY span ORDER BY wide, id", "place = 3"), "Leaders: 3"),
    (leaders("dense_rank", "PARTITION BY few ORDER BY price", "place <= 4"), "Leaders: 4"),
    (leaders("dense_rank", "PARTITION BY few ORDER BY price / 3 DESC", "place < 3"), "Leaders: 2"),
    (leaders("row_number", "PARTITION BY tag, few ORDER BY -id", "place = 1"), "Leaders: 1"),
    (leaders("row_number", "PARTITION BY tag, few ORDER BY id DESC", "place = 1"), "in an array"),
    (leaders("row_number", "PARTITION BY few ORDER BY note, id", "place <= 9"), "Leaders: 9"),
    (
        leaders("row_number", "PARTITION BY note ORDER BY many, id", "place <= 2 AND id % 50 = 0"),
        "Leaders: 2",
    ),
    (
        leaders("rank", "PARTITION BY many ORDER BY few DESC", "place = 1 AND id % 50 = 0"),
        "given up",
    ),
    (
        digest(
            "count(*) OVER (PARTITION BY few, tag, shop)",
            "rank() OVER (PARTITION BY tag, few ORDER BY shop DESC, price)",
            "sum(price) OVER (PARTITION BY few ORDER BY tag)",
        ),
        "Sort: sale.few, sale.tag, sale.shop DESC, sale.price",
    ),
]

QUERIES = [
    *(sql for sql, _ in PLANNED),
    # Results that depend on the rows past the limit.
    """SELECT id, n FROM (SELECT id, rank() OVER w AS place, lead(id) OVER w AS n FROM sale
      WINDOW w AS (PARTITION BY tag ORDER BY many, id)) w WHERE place <= 2""",
    """SELECT id, other FROM (SELECT id, rank() OVER (ORDER BY many) AS other,
      rank() OVER (PARTITION BY few ORDER BY id) AS place FROM sale) w WHERE place <= 2""",
    digest(
        "sum(place) OVER (PARTITION BY tag)",
        source="(SELECT id, tag, rank() OVER (PARTITION BY tag ORDER BY few) AS place FROM sale) r",
    ),
    digest("row_number() OVER (ORDER BY tag DESC, wide, note NULLS FIRST, id)"),
    digest("dense_rank() OVER (ORDER BY span, rate DESC)", "rank() OVER (ORDER BY few)"),
    digest("sum(few) OVER (PARTITION BY many ORDER BY id ROWS UNBOUNDED PRECEDING)"),
    digest("max(price) OVER (PARTITION BY id < 9 ORDER BY id ROWS 3 PRECEDING)"),
    # Frames that slide, within a piece and across many.
    digest(
        "sum(few) OVER (PARTITION BY tag ORDER BY id ROWS BETWEEN 99 PRECEDING AND 7 PRECEDING)",
        "min(many) OVER (PARTITION BY tag ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING)",
        "count(few) OVER (PARTITION BY tag ORDER BY id RANGE 200 PRECEDING EXCLUDE CURRENT ROW)",
        source="sale WHERE id < 20000",
    ),
    digest(
        "sum(few) OVER (ORDER BY id ROWS BETWEEN 35000 PRECEDING AND 9 FOLLOWING)",
        "count(few) OVER (ORDER BY id ROWS BETWEEN 3 FOLLOWING AND UNBOUNDED FOLLOWING)",
        "sum(few) OVER (ORDER BY many DESC RANGE BETWEEN 4000 PRECEDING AND 20 FOLLOWING)",
        "sum(few) OVER (PARTITION BY few ORDER BY price GROUPS 30 PRECEDING)",
        source="sale WHERE id < 45000",
    ),
    digest("rank() OVER (ORDER BY nullif(note, 'x') DESC)", "rank() OVER (ORDER BY wide DESC)"),
    digest("sum(price) OVER ()", "count(few) OVER (PARTITION BY note)"),
    digest("min(many) OVER (PARTITION BY span, few)", "sum(wide) OVER (PARTITION BY rate)"),
    f"SELECT {percentiles('rate')}, {percentiles('few', 'DESC')} FROM sale",
    f"SELECT few, {percentiles('rate', 'DESC')}, {percentiles('many')} FROM sale GROUP BY 1",
    f"SELECT many / 400, {percentiles('price')} FROM {LISTED} WHERE id % 3 = 0 GROUP BY 1",
]

ORDERED = [
    *(
        f"SELECT id FROM sale ORDER BY {keys}, id LIMIT {count} OFFSET {skipped}"
        for keys in ("tag, few DESC, note", "span DESC, wide", "note DESC NULLS LAST", "few, rate")
        for count, skipped in ((40, 0), (3000, 700), (2000, 120_000))
    ),
]


def test_ordering_paths_agree_with_postgres(pair):
    pair.postgres.execute("SET work_mem = '64MB'")
    for sql in SETUP:
        pair.execute(sql)
    for sql, wanted in PLANNED:
        assert wanted in pair.daemon.execute(f"EXPLAIN ANALYZE {sql}"), sql
    pair.compare([*map(Query, QUERIES), *(Query(sql, ordered=True) for sql in ORDERED)])

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
