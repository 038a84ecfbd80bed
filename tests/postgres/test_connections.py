"""How PostgreSQL's connections begin and end, and what they may cost."""

import os
import random
import re
import select
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from harness.daemon import BIN, CommandError, Daemon
from harness.postgres_wire import (
    GSS_REQUEST,
    SYNC,
    TERMINATE,
    TLS_REQUEST,
    VERSION_3_0,
    Wire,
    bind,
    cancel_request,
    close,
    errors,
    execute,
    message,
    parse,
    query,
    run,
    startup,
)
from harness.waiting import wait_until

ENDLESS = "SELECT sum(n) FROM generate_series(1, 1000000000000) AS s (n)"
ENDLESS_ROWS = "SELECT n, repeat('x', 1000) FROM generate_series(1, 1000000000000) AS s (n)"
OPEN_PORTAL = parse("SELECT generate_series(1, 100000)") + bind(portal="p") + execute("p", 1) + SYNC


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("connections"), "--max-running", "1") as daemon:
        yield daemon


@pytest.fixture(scope="module", autouse=True)
def silent_clients(server):
    """They wait out their time while the other tests run."""
    with Wire(server.port) as mute, Wire(server.port) as halting:
        halting.send(startup()[:6])
        yield mute, halting


@pytest.fixture
def wire(server):
    with Wire.logged_in(server.port) as connected:
        yield connected


def requests_of(daemon, state):
    sql = f"SELECT query_id FROM system.queries WHERE rpc = 'Postgres' AND state = '{state}'"
    return [number for (number,) in daemon.query(sql)]


def cancel(daemon, *key):
    with Wire(daemon.port) as second:
        assert second.ask(cancel_request(*key)) == []


def test_psql_needs_no_flag(server):
    command = [
        "psql",
        "-X",
        "-h",
        "127.0.0.1",
        "-p",
        str(server.port),
        "orrery",
        "-Atc",
        "SELECT 2",
    ]
    assert subprocess.check_output(command, text=True) == "2\n"


def test_psql_finds_a_unix_socket(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    flags = "--data", folder / "data", "--listen", f"unix:{folder}/.s.PGSQL.7654"
    with subprocess.Popen([BIN / "orreryd", *flags], stderr=subprocess.PIPE) as process:
        try:
            assert any(b"listening on" in line for line in process.stderr)
            psql = ["psql", "-X", "-h", folder, "-p", "7654", "orrery", "-Atc", "SELECT 2"]
            assert subprocess.check_output(psql, text=True) == "2\n"
        finally:
            process.kill()


def test_encryption_is_declined_and_a_newer_version_is_talked_down(server):
    with Wire(server.port) as wire:
        for request in GSS_REQUEST, TLS_REQUEST:
            wire.send(request)
            assert wire.read_bytes(1) == b"N"
        replies = wire.ask(startup(VERSION_3_0 + 2, **{"_pq_.new": "on"}))
        assert replies[0] == ("v", struct.pack("!ii", VERSION_3_0, 1) + b"_pq_.new\0")
        assert replies[-1] == ("Z", "I")


def test_startup_settings_are_reported_and_are_what_reset_returns_to(server):
    options = r"-c search_path=a,\ b --statement-timeout=1h -cTimeZone=Europe/Paris"
    with Wire.logged_in(server.port, timezone="Asia/Tokyo", options=options) as wire:
        reported = dict(reply[1:] for reply in wire.greeting if reply[0] == "S")
        expected = {"TimeZone": "Asia/Tokyo", "DateStyle": "ISO, MDY", "client_encoding": "UTF8"}
        assert reported.items() >= expected.items()
        assert reported["server_version"].startswith("15.")
        wire.rows("SET TimeZone = 'UTC'; SET search_path = c; RESET ALL")
        shown = wire.rows("SHOW TimeZone; SHOW search_path; SHOW statement_timeout")
        assert shown == [("Asia/Tokyo",), ("a, b",), ("1h",)]


@pytest.mark.parametrize(
    ("sent", "state"),
    [
        (startup(database="shop"), "3D000"),
        (startup(nothing="1"), "42704"),
        (startup(options="-x"), "42601"),
        (startup(replication="database"), "0A000"),
        (startup(2 << 16), "0A000"),
        (struct.pack("!i", 3), "08P01"),
        (struct.pack("!i", 10_001), "08P01"),
        (message("", struct.pack("!i", VERSION_3_0), b"user"), "08P01"),
    ],
)
def test_a_bad_startup_is_refused(server, sent, state):
    with Wire(server.port) as wire:
        ((_, error),) = wire.ask(sent)
        assert (error["S"], error["C"]) == ("FATAL", state)


@pytest.mark.parametrize(
    "sent", [message("?"), b"Q\0\0\0\3", b"Q\xff\xff\xff\xff", b"S\0\1\0\0", b"E\0\1\0\0"]
)
def test_what_is_no_message_ends_the_connection(wire, sent):
    ((_, error),) = wire.ask(sent)
    assert (error["S"], error["C"]) == ("FATAL", "08P01")


def test_a_huge_message_is_refused_before_it_arrives_and_the_connection_goes_on(wire):
    huge = query("SELECT 1" + " " * (9 << 20))
    assert errors(wire.ask(huge[:5])) == ["54000"]
    wire.send(huge[5:])
    assert wire.rows("SELECT length('" + "x" * (1 << 20) + "')") == [(str(1 << 20),)]


def test_statements_portals_and_messages_stay_within_the_budget(start_daemon):
    daemon = start_daemon("--memory-limit", "32M")
    reserved = "SELECT reserved_bytes FROM system.memory"
    before = daemon.query(reserved)
    with Wire.logged_in(daemon.port) as wire, Wire.logged_in(daemon.port) as other:
        long = "SELECT 1 --" + "x" * 100_000
        replies = wire.ask(*(parse(long, f"s{n}") for n in range(30)), SYNC)
        assert errors(replies) == ["53200"]
        assert not errors(other.ask(parse(long, "s"), SYNC))
        assert not errors(wire.ask(close("S", "s0"), parse(long, "again"), SYNC))
        assert errors(other.ask(parse("SELECT $1"), bind(b"x" * (12 << 20)), SYNC)) == ["53200"]
        replies = other.ask(parse(""), *(bind(portal=f"p{n}") for n in range(1001)), SYNC)
        assert (errors(replies), replies.count(("2",))) == (["54000"], 1000)
    wait_until(lambda: daemon.query(reserved) == before)


def test_idle_connections_and_open_portals_take_no_thread_and_no_turn(server):
    def threads():
        return len(list(Path(f"/proc/{server.process.pid}/task").iterdir()))

    before = threads()
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire.logged_in(server.port)) for _ in range(100)]
        for wire in wires:
            wire.rows("BEGIN")
            assert wire.ask(OPEN_PORTAL)[-2:] == [("s",), ("Z", "T")]
        assert threads() < before + 20
        assert len(requests_of(server, "waiting for client")) == len(wires)
        assert wires[0].ask(execute("p", 1), SYNC)[0] == ("D", b"2")
    wait_until(lambda: not requests_of(server, "waiting for client"))


def test_statements_queue_for_their_turn_and_can_be_cancelled_there(start_daemon):
    flags = "--max-running", "1", "--max-queued", "1", "--metrics-listen", "127.0.0.1:0"
    daemon = start_daemon(*flags)
    port = int(re.search(r"metrics.*:(\d+)", daemon.log.read_text())[1])

    def shows(line):
        with closing(HTTPConnection("127.0.0.1", port)) as metrics:
            metrics.request("GET", "/metrics")
            return line in metrics.getresponse().read().decode().splitlines()

    with ExitStack() as stack:
        first, second, third = (stack.enter_context(Wire.logged_in(daemon.port)) for _ in range(3))
        first.send(run(ENDLESS), SYNC)
        wait_until(lambda: shows("orrery_requests_running 1"))
        second.send(query(ENDLESS))
        wait_until(lambda: shows("orrery_requests_queued 1"))
        assert errors(third.ask(query("SELECT 1"))) == ["53000"]
        for wire in second, first:
            cancel(daemon, *wire.key)
            assert errors(wire.replies()) == ["57014"]
        assert third.rows("SELECT 1") == [("1",)]


def test_only_the_right_key_cancels_and_only_what_is_running(daemon):
    with Wire.logged_in(daemon.port) as wire:
        process_id, secret = wire.key
        cancel(daemon, process_id, secret)
        wire.rows("BEGIN")
        wire.send(query(ENDLESS))
        wait_until(lambda: requests_of(daemon, "running"))
        cancel(daemon, process_id, secret ^ 1)
        time.sleep(0.1)
        assert requests_of(daemon, "running")
        cancel(daemon, process_id, secret)
        replies = wire.replies()
        assert (errors(replies), replies[-1]) == (["57014"], ("Z", "E"))
        assert wire.rows("ROLLBACK; SELECT 1") == [("1",)]


def test_a_client_that_does_not_read_holds_no_turn_and_is_cancelled_between_rows(server, wire):
    wire.send(query(ENDLESS_ROWS))
    wait_until(lambda: requests_of(server, "waiting for client"))
    cancel(server, *wire.key)
    wait_until(lambda: not requests_of(server, "waiting for client"))
    assert errors(wire.replies()) == ["57014"]
    assert wire.rows("SELECT 1") == [("1",)]


def test_the_statement_timeout_counts_each_fetch_anew(wire):
    wire.rows("BEGIN; SET statement_timeout = 1500")
    wire.ask(OPEN_PORTAL)
    time.sleep(1.6)
    assert wire.ask(execute("p", 1), SYNC)[0] == ("D", b"2")
    assert errors(wire.ask(query(ENDLESS))) == ["57014"]


def test_a_committed_write_is_not_cancelled_while_its_rows_are_sent(server, wire):
    wire.rows("CREATE TEMP TABLE t (n integer)")
    wire.send(
        query("INSERT INTO t SELECT generate_series(1, 20) RETURNING repeat('x', 1000000 + n)")
    )
    wait_until(lambda: requests_of(server, "waiting for client"))
    cancel(server, *wire.key)
    time.sleep(0.1)
    assert wire.replies()[-2] == ("C", "INSERT 0 20")


def test_an_open_portal_can_be_cancelled_by_its_query_id(server, wire):
    wire.rows("BEGIN")
    wire.ask(OPEN_PORTAL)
    server.run("cancel", *requests_of(server, "waiting for client"))
    wait_until(lambda: not requests_of(server, "waiting for client"))
    assert errors(wire.ask(execute("p"), SYNC)) == ["57014"]


def test_stalled_clients_are_let_go(start_daemon):
    daemon = start_daemon("--stall-timeout", "1")
    with ExitStack() as stack:
        idle, halting, unread = (stack.enter_context(Wire.logged_in(daemon.port)) for _ in range(3))
        unread.rows("BEGIN")
        unread.ask(OPEN_PORTAL)
        assert errors(halting.ask(query("SELECT 1")[:-1])) == ["08P01"]
        wait_until(lambda: not requests_of(daemon, "waiting for client"))
        assert errors(unread.ask(execute("p"), SYNC)) == ["57014"]
        assert idle.rows("SELECT 1") == [("1",)]


@pytest.mark.parametrize("last_words", [TERMINATE, b"", query(ENDLESS), run("SELECT 1")])
def test_a_closed_connection_leaves_nothing_behind(server, wire, last_words):
    def files():
        return {path.name for path in server.data.glob("*.segment")}

    wire.rows("DROP TABLE IF EXISTS kept; CREATE TABLE kept (id integer PRIMARY KEY)")
    before = files()
    with Wire.logged_in(server.port) as leaving:
        leaving.rows("CREATE TEMP TABLE scratch AS SELECT generate_series(1, 1000) AS n")
        assert files() != before
        leaving.rows("BEGIN; INSERT INTO kept VALUES (1)")
        leaving.send(last_words)
    wire.rows("INSERT INTO kept VALUES (1)")
    wait_until(lambda: files() <= before)


def test_clients_that_cancel_and_vanish_at_random_leave_sums_right(daemon):
    """A transfer is two statements before one Sync, so the sum never changes."""
    daemon.execute("CREATE TABLE account (id integer PRIMARY KEY, balance integer)")
    daemon.execute("INSERT INTO account VALUES (0, 0), (1, 0)")
    change = "UPDATE account SET balance = balance + {} WHERE id = {}".format
    transfer = run(change(1, 0)) + run(change(-1, 1)) + SYNC

    def client(seed):
        chance = random.Random(seed)
        for _ in range(int(os.environ.get("ORRERY_CONNECTION_ROUNDS", "10"))):
            with Wire.logged_in(daemon.port) as wire:
                messages = chance.choice([transfer, OPEN_PORTAL, run(ENDLESS) + SYNC])
                if chance.random() < 0.4:
                    wire.send(messages[: chance.randint(len(messages) // 2, len(messages))])
                    continue
                wire.send(messages)
                while not select.select([wire.socket], [], [], chance.random() / 100)[0]:
                    cancel(daemon, *wire.key)
                assert set(errors(wire.replies())) <= {"57014"}
                assert wire.rows("SELECT sum(balance) FROM account") == [("0",)]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client, range(8)))
    wait_until(lambda: daemon.query("SELECT count(*) FROM system.queries") == [("1",)])


def test_a_connection_past_the_limit_is_told_so(start_daemon):
    daemon = start_daemon("--max-connections", "1")
    with Wire.logged_in(daemon.port), Wire(daemon.port) as second:
        ((_, error),) = second.ask(startup())
        assert error["C"] == "53300"
        assert "--max-connections" in error["M"]
        with pytest.raises(CommandError):
            daemon.query("SELECT 1")
    wait_until(lambda: Wire(daemon.port).ask(startup(), TERMINATE)[-1] == ("Z", "I"))


def test_shutdown_ends_every_kind_of_connection(start_daemon):
    daemon = start_daemon("--shutdown-grace", "0")
    with ExitStack() as stack:
        idle, busy, holding = (stack.enter_context(Wire.logged_in(daemon.port)) for _ in range(3))
        stack.enter_context(Wire(daemon.port))
        holding.rows("BEGIN; CREATE TABLE t (a integer)")
        holding.ask(OPEN_PORTAL)
        busy.send(query(ENDLESS))
        wait_until(lambda: requests_of(daemon, "running"))
        daemon.stop()
        for wire in idle, busy, holding:
            assert errors(wire.replies(last=""))[-1] == "57P01"
    daemon.start()
    assert daemon.query("SHOW TABLES") == []


def test_failures_are_logged_as_other_requests_are(server, wire):
    wire.ask(run("SELECT 1 / 0"), SYNC)
    assert 'rpc=Postgres user="anonymous"' in server.log.read_text()
    assert 'status=bad_value text="SELECT 1 / 0"' in server.log.read_text()


def test_silent_clients_are_closed(silent_clients):
    mute, halting = silent_clients
    assert mute.replies() == []
    assert errors(halting.replies()) == ["08P01"]
