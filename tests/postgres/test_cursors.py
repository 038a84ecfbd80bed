"""Cursors, PREPARE and DISCARD answer as in PostgreSQL: rows, tags and SQLSTATEs."""

import random

import psycopg
import pytest

NUMBERS = "SELECT i FROM generate_series(1, {}) s(i) ORDER BY i"


def outcome(connection, sql):
    try:
        cursor = connection.execute(sql, prepare=False)
    except psycopg.DatabaseError as error:
        return error.sqlstate
    return cursor.statusmessage, cursor.description and cursor.fetchall()


def check(twins, script):
    for sql in script.split(";"):
        assert outcome(twins.orrery, sql) == outcome(twins.postgres, sql), sql


@pytest.mark.parametrize(("count", "reach"), [(0, 2), (5, 7), (40_000, 30_000)])
def test_a_scrolling_cursor_goes_anywhere(twins, count, reach):
    chance = random.Random(count)
    check(twins, f"BEGIN; DECLARE c SCROLL CURSOR FOR {NUMBERS.format(count)}")
    ways = ["{}", "FORWARD {}", "BACKWARD {}", "ABSOLUTE {}", "RELATIVE {}", "0", "RELATIVE 0"]
    ways += ["NEXT", "PRIOR", "FIRST", "LAST", "ALL", "BACKWARD ALL"]
    for _ in range(150 if count < 10 else 25):
        way = chance.choice(ways).format(chance.randint(-reach, reach))
        check(twins, f"{chance.choice(['FETCH', 'MOVE'])} {way} FROM c")


@pytest.mark.parametrize(
    "script",
    [
        f"BEGIN; DECLARE c NO SCROLL CURSOR FOR {NUMBERS.format(9)}; FETCH c; MOVE 2 c; FETCH 2 c;"
        "FETCH ABSOLUTE 7 c; FETCH RELATIVE 2 c; FETCH ALL c; FETCH c; FETCH PRIOR c; ROLLBACK",
        f"BEGIN; DECLARE c CURSOR FOR {NUMBERS.format(9)}; FETCH 5 c; MOVE BACKWARD ALL c; FETCH c",
        "DECLARE c CURSOR FOR SELECT 1; FETCH c; CLOSE c; CLOSE ALL",
        'BEGIN; DECLARE "C" CURSOR FOR SELECT 1; DECLARE C CURSOR FOR SELECT 2; FETCH "C"; FETCH c;'
        "DECLARE c CURSOR FOR SELECT 3; ROLLBACK; FETCH c",
        "BEGIN; DECLARE c CURSOR FOR SELECT 1; CLOSE c; DECLARE c BINARY CURSOR FOR SELECT 2;"
        "FETCH c; COMMIT; FETCH c",
        "BEGIN; DECLARE c CURSOR FOR SELECT 1; SELECT 1 / 0; FETCH c; CLOSE c; ROLLBACK",
        # A cursor keeps the rows of its own time.
        "CREATE TEMP TABLE t AS SELECT 1 AS a; BEGIN; INSERT INTO t VALUES (2);"
        "DECLARE c CURSOR WITH HOLD FOR SELECT a FROM t ORDER BY a; DELETE FROM t; FETCH c; COMMIT;"
        "DROP TABLE t; BEGIN; ROLLBACK; FETCH ALL c; CLOSE ALL; FETCH c",
        "DECLARE c CURSOR WITH HOLD FOR SELECT 1; FETCH c; DISCARD ALL; FETCH c",
        "BEGIN; DECLARE c CURSOR WITH HOLD FOR SELECT 1; ROLLBACK; FETCH c",
        f"BEGIN; DECLARE a CURSOR FOR {NUMBERS.format(3)}; SAVEPOINT s; FETCH a;"
        "DECLARE b CURSOR FOR SELECT 1; ROLLBACK TO s; FETCH a; FETCH b; ROLLBACK",
        "PREPARE p (integer, text) AS SELECT $1 + 1, $2 || '!', $3::date;"
        "EXECUTE p (1.6, upper('a'), '2024-01-02'); EXECUTE p (NULL, 7::text, NULL); EXECUTE p (1);"
        "EXECUTE p ('x', '', NULL); PREPARE p AS SELECT 1; DEALLOCATE p; EXECUTE p; DEALLOCATE p",
        "CREATE TEMP TABLE t (m mood, n numeric(4,2)); PREPARE p (mood) AS INSERT INTO t VALUES"
        "($1, $2); EXECUTE p ('so-so', 1.234); TABLE t; DEALLOCATE ALL; EXECUTE p ('so-so', 1)",
        "PREPARE p AS SELECT 1; SET TIME ZONE 2; UNLISTEN *; DISCARD PLANS; DISCARD SEQUENCES;"
        "DISCARD TEMP; EXECUTE p; BEGIN; DISCARD ALL; ROLLBACK; EXECUTE p; DISCARD ALL; EXECUTE p;"
        "SHOW TimeZone; SET SESSION AUTHORIZATION DEFAULT; RESET ALL",
        "PREPARE p AS SELECT nothing;"
        "START TRANSACTION ISOLATION LEVEL READ UNCOMMITTED, READ ONLY;"
        "CREATE TEMP TABLE t (a integer); END",
    ],
)
def test_scripts(twins, script):
    check(twins, script)


@pytest.mark.parametrize("binary", [False, True])
def test_a_cursor_with_parameters(twins, binary):
    with twins.orrery.transaction(), twins.orrery.cursor("c", binary=binary) as cursor:
        cursor.execute(NUMBERS.format("%s"), [250])
        assert [column.name for column in cursor.description] == ["i"]
        assert list(cursor) == [(i,) for i in range(1, 251)]


def test_a_cursor_reads_no_more_than_is_fetched_and_keeps_little(twins):
    twins.orrery.execute("BEGIN; DECLARE c CURSOR FOR SELECT * FROM generate_series(1, 1e12::int8)")
    assert twins.orrery.execute("FETCH 2 c").fetchall() == [(1,), (2,)]
    twins.orrery.execute("MOVE 1500000 c")
    assert twins.orrery.execute("FETCH c").fetchall() == [(1_500_003,)]
    with pytest.raises(psycopg.DatabaseError, match="declare it with SCROLL"):
        twins.orrery.execute("FETCH PRIOR c")


def test_a_statement_of_the_protocol_can_be_run_and_dropped_by_name(twins):
    for connection in twins:
        connection.pgconn.prepare(b"p", b"SELECT $1::integer * 2")
    check(twins, "EXECUTE p (21); DEALLOCATE p; EXECUTE p (21)")


def test_the_catalog_lists_a_connections_cursors_and_statements(twins, twin_servers):
    twins.execute("""BEGIN; DECLARE a BINARY SCROLL CURSOR WITH HOLD FOR SELECT 1;
        DECLARE b NO SCROLL CURSOR FOR SELECT 2; DECLARE c CURSOR FOR SELECT 3; CLOSE c;
        PREPARE p (bigint) AS SELECT $1, $2::date; PREPARE q AS SELECT 1""")
    for connection in twins:
        connection.pgconn.prepare(b"r", b"SELECT $1", [23])
    cursors = "SELECT name, is_holdable, is_binary, is_scrollable FROM pg_cursors WHERE name <> ''"
    statements = "SELECT name, parameter_types::text, from_sql FROM pg_prepared_statements"
    for sql, count in ((cursors, 2), (statements, 3)):
        ours, theirs = (sorted(connection.execute(sql)) for connection in twins)
        assert ours == theirs and len(ours) == count
        with psycopg.connect(twin_servers[0]) as other:
            assert other.execute(sql).fetchall() == []
