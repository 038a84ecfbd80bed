"""Queries that differ only in their constants share a parse tree, and must not share an answer."""

import psycopg
import pytest

CONSTANTS = [
    *("1", "2", "007", "0", "-2", "1.50", "2.", ".5", "1e2", "2147483648", "9" * 30),
    *("''", "'1'", "'2'", "'it''s'", "'é\\'", "E'\\x31'", "$$2$$", "'1'\n'0'", "NULL"),
    *("'day'", "'year'"),
]
FORMS = [
    "{0}, 2 = {0}, 2 <> {0}::numeric, 2 < {0} ^ 2",
    "2 BETWEEN {0} AND {0}, 2 IN ({0}, {0}, 3), 2 NOT IN (1, {0})",
    "INTERVAL {0} DAY, text {0}, N{0}",
    "CAST(1.25 AS numeric(5, {0})), CAST(1.1 AS float({0}))",
    "extract({0} FROM DATE '2024-02-03')",
    "'1' LIKE {0} ESCAPE '', substring('abc' FOR {0}), trim({0} FROM '121')",
    "a, -a FROM (VALUES (1), (2)) t(a) ORDER BY a = 7, {0} FETCH FIRST {0} ROWS ONLY",
    "sum(a) OVER (ORDER BY a ROWS BETWEEN {0} PRECEDING AND {0} FOLLOWING) "
    "FROM (VALUES (1), (2), (4)) t(a) ORDER BY 1",
]


def outcome(connection, sql):
    try:
        result = connection.execute(sql)
    except psycopg.Error as error:
        return error.diag.message_primary, error.diag.statement_position
    return list(map(repr, result.description)), repr(result.fetchall())


@pytest.mark.parametrize("form", FORMS)
def test_each_constant_means_what_the_grammar_makes_of_it(daemon, form):
    outcomes = set()
    with psycopg.connect(daemon.dsn, autocommit=True) as connection:
        for constant in CONSTANTS:
            body = form.format(constant)
            # In parentheses, a query reaches the grammar with its constants.
            expected = outcome(connection, f"(SELECT {body} )")
            assert outcome(connection, f" SELECT {body} ") == expected, body
            if isinstance(expected[0], list):
                outcomes.add(expected[1])
    assert len(outcomes) > 1


def test_more_shapes_than_are_kept(daemon):
    with psycopg.connect(daemon.dsn, autocommit=True) as connection:
        for number in [*range(300), *range(300)]:
            sql = f"SELECT {number} + {' + '.join(['0'] * 50)} = {number}, '{number}'"
            assert connection.execute(sql).fetchall() == [(True, str(number))]
