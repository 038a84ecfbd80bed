"""Searches of blocks that hold text as symbols, or have a filter of their values."""

from differential.pair import Query
from differential.test_scan_paths import pick, stored

# The first 65,536 texts get codes, before the dictionary is given up.
CODED_ROWS, ROWS = 66000, 90000
URL = f"""CASE WHEN i % 97 = 0 THEN NULL WHEN i % 997 = 0 THEN ''
  ELSE 'http://é' || {pick(1, 50)} || '.org/' || md5(CAST(i AS text)) || '?a_b=' || i END"""
VISITOR = f"nullif({pick(2, 1000003)}, 77) * 9000000000000 + i"


def hits(first, last):
    return f"""INSERT INTO hit SELECT i, {URL}, {VISITOR}, i / 3 * 7919 % 10007
      FROM generate_series({first}, {last}) AS numbers(i)"""


def conditions(url, visitor):
    searches = [
        *(f"url LIKE '{pattern}'" for pattern in ("%abc%", "%é7.org/a%", "http://é1_.%", "%777")),
        *(f"url LIKE '{pattern}'" for pattern in (r"%a\_b=7001%", "%ff%00%", "%/_0%1", "%%")),
        f"url LIKE '%{url[12:40]}%'",
        f"url = '{url}'",
        "url = ''",
    ]
    return [
        *searches,
        *(f"NOT ({search})" for search in searches),
        *(f"url {test} '%ab%' AND page < 4000" for test in ("LIKE", "NOT LIKE")),
        "url LIKE '%ab%' AND page = 7919",
        "url LIKE '%abc%' OR page = 7919",
        f"url <> '{url}' AND page > 100",
        f"url IN ('{url}', 'none', NULL)",
        *(f"visitor {test} ({visitor}, {visitor + 1})" for test in ("IN", "NOT IN")),
        *(f"visitor {test} {visitor}" for test in ("=", "<", ">=")),
    ]


def test_searches_agree_with_postgres(pair):
    pair.restart("--block-rows", "5000", "--memory-limit", "256M")
    pair.execute(
        f"""CREATE TABLE hit (id integer, url text, visitor bigint, page integer)
          {stored("sort_key = 'id'")}"""
    )
    pair.execute(hits(1, CODED_ROWS))
    pair.execute(hits(CODED_ROWS + 1, ROWS))
    pair.execute("DELETE FROM hit WHERE id < 62000 OR id > 80000 AND id % 3 = 0")
    encodings = {name for (name,) in pair.daemon.query("SELECT encoding FROM system.columns")}
    assert encodings >= {"symbols", "repeats"}
    [(url, visitor)] = pair.daemon.query("SELECT url, visitor FROM hit WHERE id = 85001")
    queries = [
        Query(f"SELECT count(*), sum(id), sum(length(url)) FROM hit WHERE {condition}")
        for condition in conditions(url, int(visitor))
    ]

    pair.compare(queries)
    pair.compact()
    pair.compare(queries)

    pair.daemon.run("check")
    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
