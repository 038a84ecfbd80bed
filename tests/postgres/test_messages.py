"""The same messages go to Orrery and to PostgreSQL, and must get the same replies."""

import random
import struct

import pytest
from psycopg.conninfo import conninfo_to_dict

from harness.daemon import Daemon
from harness.postgres_wire import (
    FLUSH,
    SYNC,
    Wire,
    bind,
    close,
    describe,
    errors,
    execute,
    message,
    parse,
    query,
    run,
)

TABLE = "CREATE TEMP TABLE t (id integer PRIMARY KEY, name varchar(3) NOT NULL DEFAULT 'x')"
CONTENT = query("SELECT id FROM t ORDER BY id")
FIVE = "SELECT n FROM generate_series(1, 5) AS s (n)"
INT8, INT4, TEXT, NUMERIC = 20, 23, 25, 1700


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("messages")) as daemon:
        yield daemon


@pytest.fixture
def wires(server, postgres):
    """Orrery's and PostgreSQL's."""
    socket = conninfo_to_dict(postgres)["host"] + "/.s.PGSQL.5432"
    with Wire.logged_in(server.port) as ours, Wire.logged_in(socket) as theirs:
        for wire in ours, theirs:
            wire.rows(TABLE)
        yield ours, theirs


def gist(replies):
    """Without the words of errors and notices."""
    return [(r[0], r[1]["S"], r[1]["C"]) if r[0] in "EN" else r for r in replies]


def insert(number):
    return f"INSERT INTO t VALUES ({number})"


def batch(*values, described=False):
    """As drivers send one."""
    describing = describe("P") if described else b""
    executions = (bind(value and value.encode()) + describing + execute() for value in values)
    return parse(insert("$1")) + b"".join(executions)


def queries(*statements):
    return [query(sql) for sql in statements]


# Each item of a script ends in one Query or Sync.
SCRIPTS = {
    "empty": [*queries("", ";;", "-- ping"), run("/* */") + describe("S") + SYNC],
    "tags": queries(
        "INSERT INTO t VALUES (1), (2)",
        "INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING",
        "UPDATE t SET name = 'y' WHERE id = 1 RETURNING id",
        "MERGE INTO t USING (VALUES (7)) s (n) ON id = n WHEN NOT MATCHED THEN INSERT VALUES (n)",
        "DELETE FROM t WHERE id = 2",
        "CREATE TEMP TABLE u AS SELECT id FROM t",
        "SELECT id INTO TEMP w FROM t",
        "CREATE TEMP VIEW v AS SELECT 1 AS one",
        "ALTER TABLE u ADD b text; COMMENT ON TABLE u IS 'x'; TRUNCATE u",
        "DROP VIEW v; DROP TABLE u",
        "DROP TABLE IF EXISTS u",
        "START TRANSACTION; SAVEPOINT s; ROLLBACK TO s; RELEASE s; END",
        "SET statement_timeout = 0; SHOW statement_timeout; RESET statement_timeout",
        "DISCARD ALL",
    ),
    "several statements fail together": queries(f"{insert(1)}; {insert(1)}; {insert(2)}"),
    "a syntax error runs nothing": queries(f"{insert(1)}; COMMIT; SELEC"),
    "COMMIT among statements": queries(f"{insert(1)}; COMMIT; {insert(2)}; {insert(2)}"),
    "ROLLBACK among statements": queries(f"{insert(1)}; ROLLBACK; {insert(2)}"),
    "BEGIN adopts what came before": queries(f"{insert(1)}; BEGIN; {insert(2)}", "ROLLBACK"),
    "BEGIN READ ONLY too": queries(
        "SELECT 1 AS a; BEGIN READ ONLY", "CREATE TABLE z (a date)", "END"
    ),
    "savepoints need BEGIN": queries("SAVEPOINT s", f"{insert(1)}; SAVEPOINT s"),
    "warnings": queries("COMMIT", "ROLLBACK", "BEGIN", "BEGIN", "COMMIT"),
    "a failed transaction": [
        *queries("BEGIN", insert(1), "SELEC", "SELECT 1", "BEGIN", "SHOW TimeZone", ""),
        run("SELECT 1") + SYNC,
        query("COMMIT"),
    ],
    "a savepoint mends it": queries(
        "BEGIN", insert(1), "SAVEPOINT s", insert(1), "RELEASE s", "ROLLBACK TO s", "COMMIT"
    ),
    "settings are reported": queries(
        "SET TimeZone = 'Asia/Tokyo'",
        "SET TimeZone = 'Asia/Tokyo'",
        "BEGIN; SET LOCAL application_name = 'a'",
        "SAVEPOINT s; SET TimeZone = 'UTC'",
        "ROLLBACK TO s",
        "COMMIT",
        "SET application_name = 'b'; SELECT nothing",
        "SELECT set_config('application_name', 'c', false)",
        "RESET ALL",
    ),
    "a pipeline fails together": [run(insert(1)) + run(insert(1)) + run(insert(2)) + SYNC],
    "a pipeline commits": [run(insert(1)) + run("SELECT id FROM t") + run(insert(2)) + SYNC],
    "a failed Parse undoes it too": [run(insert(1)) + parse("SELEC") + SYNC],
    "a Query ends it": [run(insert(1)) + query(insert(1)), run(insert(2)) + query(insert(3))],
    "local settings last to Sync": [
        run("SELECT set_config('a.b', 'c', true)") + run("SHOW a.b") + SYNC
    ],
    "DISCARD ALL goes ahead": [run("DISCARD ALL") + run(TABLE) + SYNC],
    "a pipeline creates its table": [
        run("CREATE TEMP TABLE u (a integer)") + parse("SELECT a FROM u", "s") + SYNC
    ],
    "types are inferred": [
        parse("SELECT id, name FROM t WHERE id = $1 AND $2", "s") + describe("S", "s") + SYNC,
        parse("INSERT INTO t VALUES ($1)") + describe("S") + SYNC,
        bind(struct.pack("!i", 7), formats=[1]) + execute() + SYNC,
        bind(b"7", b"true", statement="s", results=[1, 0]) + describe("P") + execute() + SYNC,
        parse("SELECT $1 + 1 AS n FROM t WHERE id = $1") + bind(None) + execute() + SYNC,
    ],
    "declared types win": [
        parse("SELECT $1 AS a, $2 AS b FROM t WHERE id = $1", "", [INT8, TEXT, INT4])
        + describe("S")
        + bind(b"1", b"x", b"3")
        + execute()
        + SYNC,
        parse("SELECT $1 AS a", "", [NUMERIC]) + describe("S") + bind(b"1.50") + execute() + SYNC,
        parse("SELECT $1 AS a", "", [INT4]) + bind(b"x") + execute() + SYNC,
    ],
    "RETURNING is described before it runs": [
        parse(insert(1) + " RETURNING id") + bind() + describe("P") + SYNC,
        bind() + describe("P") + execute() + SYNC,
    ],
    "names": [
        parse("SELECT 1 AS a", "s") + SYNC,
        parse("SELECT 2", "s") + SYNC,
        parse("SELECT * FROM nowhere", "n") + SYNC,
        parse("SELECT 1; SELECT 2") + SYNC,
        bind(statement="n") + SYNC,
        execute("p") + SYNC,
        describe("P", "p") + SYNC,
        bind(statement="s", portal="p") * 2 + SYNC,
        close("S", "s") + close("S", "s") + close("P", "p") + describe("S", "s") + SYNC,
        parse("SELECT 1") + query(""),
        bind() + SYNC,
    ],
    "wrong counts": [
        parse("SELECT $1::integer", "s") + bind(statement="s") + SYNC,
        bind(b"1", statement="s", formats=[0, 0]) + SYNC,
        query("SELECT $1"),
    ],
    "malformed bodies": [
        message("P", b"no end") + SYNC,
        message("E", "", b"\0") + SYNC,
        message("D", b"X", "") + SYNC,
        message("Q", "SELECT 1", b"more"),
        message("Q", b"SELECT '\xff'\0"),
        message("d", b"stray") + message("c") + query("SELECT 1 AS a"),
    ],
    "a portal is suspended": [
        parse(FIVE) + bind() + execute(rows=2) * 4 + SYNC,
        bind() + execute(rows=5) + execute() + SYNC,
        bind(portal="p") + execute("p", 1) + SYNC,
        execute("p") + SYNC,
    ],
    "portals last for their transaction": [
        query("BEGIN"),
        parse(FIVE) + bind(portal="a") + bind(portal="b") + execute("a", 1) + SYNC,
        query(insert(1)),
        execute("b", 2) + execute("a", 1) + describe("P", "a") + close("P", "b") + SYNC,
        query("COMMIT"),
        execute("a") + SYNC,
    ],
    "a portal keeps its rows": [
        query("BEGIN; INSERT INTO t VALUES (1), (2), (3)"),
        parse("SELECT id FROM t ORDER BY id") + bind(portal="p") + execute("p", 1) + SYNC,
        query("DELETE FROM t"),
        execute("p") + SYNC,
        query("COMMIT"),
    ],
    "and has those of the time of Bind": [
        query("BEGIN; INSERT INTO t VALUES (1)"),
        parse("SELECT id FROM t") + bind(portal="p") + SYNC,
        query("DELETE FROM t"),
        execute("p") + SYNC,
        query("COMMIT"),
    ],
    "a portal goes with its savepoint": [
        query("BEGIN"),
        parse(FIVE, "s") + bind(statement="s", portal="old") + execute("old", 1) + SYNC,
        query("SAVEPOINT a; SAVEPOINT b"),
        bind(statement="s", portal="new") + execute("new", 1) + SYNC,
        query("RELEASE b; SAVEPOINT c; ROLLBACK TO c"),
        execute("new", 1) + SYNC,
        query("ROLLBACK TO a"),
        execute("old", 1) + execute("new", 1) + SYNC,
        query("ROLLBACK"),
    ],
    "a batch": [
        batch("1", "2", "3", described=True) + run("SELECT id FROM t ORDER BY 1") + SYNC,
        batch("4", "5") + batch("6") + bind(b"7") + bind(b"8") + execute() + SYNC,
        parse("INSERT INTO t VALUES ($1), (-$1::integer)")
        + b"".join(bind(value) + execute() for value in (b"10", b"11"))
        + SYNC,
    ],
    "a batch fails at its faulty row": [
        batch("1", "2", "1", "3") + SYNC,
        batch("1", "2", None, "3") + SYNC,
        batch("1", "2") + bind() + execute() + SYNC,
        query("BEGIN; SAVEPOINT s"),
        batch("1", "2", "2") + SYNC,
        query("ROLLBACK TO s"),
        batch("5", "6") + SYNC,
        query("COMMIT"),
    ],
    "a write runs once": [parse(insert(1)) + bind() + execute() * 2 + SYNC],
    "a write is whole whatever is fetched": [
        parse("INSERT INTO t VALUES (1), (2) RETURNING 0") + bind() + execute(rows=1) + SYNC
    ],
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_replies_are_those_of_postgres(wires, script):
    ours, theirs = wires
    for messages in script:
        assert gist(ours.ask(messages)) == gist(theirs.ask(messages)), messages
    assert gist(ours.ask(CONTENT)) == gist(theirs.ask(CONTENT))


def test_random_exchanges_keep_the_same_transaction(wires):
    ours, theirs = wires
    chance = random.Random(1)
    controls = ["BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT s", "ROLLBACK TO s", "RELEASE s"]
    others = ["SELECT count(*) FROM t", "DELETE FROM t WHERE id < 3", "SET application_name = 'a'"]
    for _ in range(150):
        statements = [
            chance.choice([*controls, *others, *(insert(n) for n in range(6))])
            for _ in range(chance.randint(1, 3))
        ]
        if chance.random() < 0.5:
            messages = query("; ".join(statements))
        else:
            messages = b"".join(parse(sql) + bind() + execute() for sql in statements) + SYNC
        assert gist(ours.ask(messages)) == gist(theirs.ask(messages)), messages


FAULTS = [
    "SELEC 1",
    "SELECT 'é', (",
    "SELECT 'open",
    "SELECT 'é' FROM nowhere",
    "SELECT 'é'; SELECT nothing FROM t",
    "SELECT t.nothing FROM t",
    "SELECT z.id FROM t",
    "SELECT id FROM t, t AS u",
    "SELECT nothing(1)",
    "SELECT sqrt(true)",
    "SELECT sum(name) FROM t",
    "SELECT id + true FROM t",
    "SELECT name, count(*) FROM t",
    "SELECT 1 FROM t WHERE count(*) > 0",
    "SELECT 1 WHERE 1",
    "SELECT true::date",
    "SELECT 1::nothing",
    "SELECT 1 UNION SELECT true",
    "SELECT 1 / 0",
    "SELECT 1.5 % 0",
    "SELECT 1::float8 / 0",
    "SELECT 'x'::integer",
    "SELECT '{'::jsonb",
    "SELECT 'x'::uuid",
    "SELECT 'x'::date",
    "SELECT '2024-02-30'::date",
    "SELECT '99999999999'::integer",
    "SELECT 40000::smallint",
    "SELECT 9223372036854775807 + 1",
    "SELECT ln(0)",
    "SELECT sqrt(-1)",
    "SELECT substr('a', 1, -1)",
    "SELECT 'a' ~ '('",
    "SELECT (SELECT n FROM generate_series(1, 2) AS s (n))",
    "INSERT INTO t VALUES (1), (1)",
    "INSERT INTO t VALUES (1, NULL)",
    "INSERT INTO t VALUES (NULL)",
    "INSERT INTO t VALUES ('x')",
    "INSERT INTO t VALUES (1, 'long')",
    "INSERT INTO t VALUES (1, 'a', 2)",
    "INSERT INTO t (nothing) VALUES (1)",
    "INSERT INTO t VALUES (true)",
    "CREATE TEMP TABLE u (a integer UNIQUE); INSERT INTO u VALUES (1), (1)",
    "CREATE TEMP TABLE u (a integer CHECK (a > 0)); INSERT INTO u VALUES (0)",
    "INSERT INTO t VALUES (1); MERGE INTO t USING (VALUES (1), (1)) s (n) ON id = n "
    "WHEN MATCHED THEN DELETE",
    "CREATE TEMP TABLE u (a integer REFERENCES t); DROP TABLE t",
    "CREATE TEMP VIEW v AS SELECT id FROM t; DROP TABLE t",
    TABLE,
    "CREATE TEMP TABLE u (a integer, a integer)",
    "ALTER TABLE t ADD id integer",
    "ALTER TABLE t DROP nothing",
    "DROP TABLE nowhere",
    "DROP VIEW nowhere",
    "DROP SCHEMA nowhere",
    "DROP TYPE nothing",
    "CREATE TABLE nowhere.u (a integer)",
    "CREATE SCHEMA public",
    "SHOW nothing",
    "SET nothing = 1",
    "SET server_version = 1",
    "SET statement_timeout = 'soon'",
    "SET TimeZone = 'Nowhere/Land'",
    "BEGIN READ ONLY; CREATE TABLE u (a integer)",
    "BEGIN; ROLLBACK TO nowhere",
    "BEGIN; DISCARD ALL",
]


def test_errors_have_the_states_of_postgres(wires):
    found = [{}, {}]
    for wire, states in zip(wires, found, strict=True):
        for sql in FAULTS:
            (states[sql],) = errors(wire.ask(query(sql)))
            wire.ask(query("ROLLBACK"))
    assert {sql: pair for sql in FAULTS if len(set(pair := [f[sql] for f in found])) > 1} == {}


@pytest.mark.parametrize("sql", FAULTS[:5])
def test_positions_count_characters_in_the_whole_text(wires, sql):
    ours, theirs = (wire.ask(query(sql))[-2][1]["P"] for wire in wires)
    assert ours == theirs


def test_flush_sends_without_a_sync(wires):
    for wire in wires:
        assert wire.ask(parse(FIVE), FLUSH, last="1") == [("1",)]
        assert wire.ask(bind(), execute(rows=1), FLUSH, last="s") == [("2",), ("D", b"1"), ("s",)]
        assert wire.ask(run(insert(1)), FLUSH, last="C")[-1] == ("C", "INSERT 0 1")
        assert errors(wire.ask(run(insert(1)), FLUSH, last="E")) == ["23505"]
        assert wire.ask(SYNC) == [("Z", "I")]
        assert wire.rows("SELECT id FROM t") == []


def test_messages_may_arrive_a_byte_at_a_time(wires):
    ours, theirs = wires
    messages = run(insert(1)) + run("SELECT id FROM t") + SYNC
    for byte in messages:
        ours.send(bytes([byte]))
    assert ours.replies() == theirs.ask(messages)


@pytest.mark.parametrize("sql", ["SELECT * FROM t", insert(1) + " RETURNING *"])
def test_a_statement_whose_columns_changed_asks_to_be_prepared_again(wires, sql):
    for wire in wires:
        wire.ask(parse(sql, "s"), SYNC)
        wire.rows("ALTER TABLE t ALTER id TYPE bigint")
        error = wire.ask(bind(statement="s"), execute(), SYNC)[-2][1]
        assert (error["C"], error["R"]) == ("0A000", "RevalidateCachedQuery")
        assert wire.rows("SELECT id FROM t") == []


def test_wrong_formats_are_found_before_a_write(wires):
    for wire in wires:
        messages = parse(insert(1) + " RETURNING id") + bind(results=[0, 0]) + execute() + SYNC
        assert errors(wire.ask(messages)) == ["08P01"]
        assert wire.rows("SELECT id FROM t") == []


def test_a_batch_is_written_in_few_pieces(server):
    with Wire.logged_in(server.port) as wire:
        wire.rows("CREATE TABLE t (id integer)")
        replies = wire.ask(batch(*map(str, range(1000))), SYNC)
        assert replies.count(("C", "INSERT 0 1")) == 1000
        assert wire.rows("SELECT count(*), sum(id) FROM t") == [("1000", "499500")]
        before = int(wire.rows("SELECT max(query_id) FROM system.queries")[0][0])
        wire.ask(batch(*map(str, range(1000))), SYNC)
        after = int(wire.rows("SELECT max(query_id) FROM system.queries; DROP TABLE t")[0][0])
        assert after - before < 50


def test_errors_between_sessions(server):
    with Wire.logged_in(server.port) as first, Wire.logged_in(server.port) as second:
        first.rows(
            "CREATE TABLE head (id integer PRIMARY KEY) WITH (sort_key = 'id');"
            "CREATE TABLE line (head integer REFERENCES head) WITH (parent = 'head');"
            "CREATE TABLE count (n integer); INSERT INTO count VALUES (0)"
        )
        assert errors(first.ask(query("INSERT INTO line VALUES (1)"))) == ["23503"]
        first.rows("BEGIN; SELECT n FROM count")
        second.rows("UPDATE count SET n = n + 1")
        assert errors(first.ask(query("UPDATE count SET n = n + 1"))) == ["40001"]
