"""Subqueries that fail on some rows, under CASE, OR and coalesce, against PostgreSQL."""

import random
from collections import Counter

import psycopg

from harness.twins import twin_databases

TABLES = """
CREATE TABLE t (x integer, y integer);
CREATE TABLE u (k integer, v integer);
INSERT INTO t VALUES (0, 1), (1, 0), (2, 2), (2, NULL), (5, 0), (NULL, 3), (0, 0);
INSERT INTO u VALUES (0, 10), (0, 20), (1, 5), (2, 30), (5, NULL), (NULL, 2)
"""
# Each fails where its column is 0.
NUMBERS = [
    "(SELECT v FROM u WHERE k = {c})",
    "(SELECT sum(v / {c})::integer FROM u)",
    "(SELECT count(*)::integer FROM u WHERE k = 10 / {c})",
    "(SELECT v FROM u WHERE k > 4 / {c} - 4 ORDER BY k, v LIMIT 1)",
    "(SELECT max((SELECT min(w.v / {c}) FROM u w WHERE w.k = u.k)) FROM u)",
]
TESTS = [
    "EXISTS (SELECT FROM u WHERE v / {c} > 12)",
    "10 / {c} IN (SELECT v FROM u)",
    "10 / {c} > ALL (SELECT v FROM u WHERE k = {c})",
    *(f"{number} > 4" for number in NUMBERS),
]
PLACES = [
    "SELECT x, y, {} FROM t",
    "SELECT x, y FROM t WHERE {} > 1",
    "SELECT {}, count(*) FROM t GROUP BY 1",
    "SELECT x, y, {} FROM t GROUP BY x, y",
    "SELECT sum({}) FROM t",
    "SELECT x, y, o.k FROM t LEFT JOIN u o ON o.k = {}",
]


def expression(chance, depth, nonzero=()):
    if nonzero and (depth == 0 or chance.random() < 0.3):
        return chance.choice(NUMBERS).format(c=chance.choice(nonzero))
    if depth == 0:
        return chance.choice(["x", "y", "(SELECT 100 / count(*)::integer FROM u)"])
    c = chance.choice("xy")
    safe, other = (
        expression(chance, depth - 1, (*nonzero, c)),
        expression(chance, depth - 1, nonzero),
    )
    test = chance.choice(TESTS).format(c=c)
    return chance.choice(
        [
            f"CASE WHEN {c} <> 0 THEN {safe} ELSE {other} END",
            f"CASE WHEN {c} = 0 THEN {other} WHEN {test} THEN {safe} END",
            f"CASE {other} WHEN 5 THEN 1 WHEN 30 THEN 2 ELSE {other} END",
            f"coalesce(CASE WHEN {c} = 0 THEN 7 END, {safe}, {other})",
            f"CASE WHEN {c} = 0 OR {test} OR {safe} > 9 THEN {other} ELSE 3 END",
        ]
    )


def test_no_row_fails_in_a_subquery_that_it_does_not_reach(postgres, tmp_path_factory):
    chance = random.Random(1)
    with (
        twin_databases(postgres, tmp_path_factory.mktemp("branches"), TABLES) as servers,
        psycopg.connect(servers[0], autocommit=True) as ours,
        psycopg.connect(servers[1], autocommit=True) as theirs,
    ):
        for place in PLACES * 25:
            sql = place.format(expression(chance, chance.randint(1, 2)))
            try:
                rows = Counter(ours.execute(sql))
            except psycopg.Error as error:
                rows = error
            assert rows == Counter(theirs.execute(sql)), sql
