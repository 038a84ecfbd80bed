"""The C++ client's choice among servers, through the command line."""

import signal
import subprocess
from contextlib import ExitStack, closing

import psycopg
import pytest

from cli.terminal import Terminal
from harness.copies import (
    ENDLESS_ON_PRIMARY,
    WHO,
    await_statement,
    cancelling_waits,
    kill_during,
    left_behind,
    restart_in_place,
)
from harness.daemon import BIN

TOTAL = "SELECT sum(a) FROM t"


def command(servers, *arguments):
    return [BIN / "orrery", "--server", ",".join(one.address for one in servers), *arguments]


def run(servers, *arguments, stdin=""):
    return subprocess.run(
        command(servers, *arguments), input=stdin, capture_output=True, text=True, timeout=60
    )


class Script:
    """One session, which ends at its first error."""

    def __init__(self, servers):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(
            command(servers, "sql", "--format", "csv"), text=True, **pipes
        )

    def send(self, sql):
        print(f"{sql};", file=self.process.stdin, flush=True)

    def value(self, sql=""):
        if sql:
            self.send(sql)
        assert self.process.stdout.readline(), self.error()
        return self.process.stdout.readline().strip()

    def error(self, sql=""):
        _, error = self.process.communicate(f"{sql};", timeout=60)
        assert self.process.returncode == 1
        return error

    def close(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def script():
    with ExitStack() as stack:
        yield lambda *servers: stack.enter_context(closing(Script(servers)))


def test_reads_move_with_their_settings_and_writes_find_the_primary(copies, script):
    primary, replica = copies
    session = script(replica, primary)
    for value in range(2, 20):
        session.send(f"/* SELECT /* nested */ */ INSERT INTO t VALUES ({value})")
        assert session.value(f"SELECT max(a) || ({WHO}) FROM t") == f"{value}on"
    assert session.value("INSERT INTO t VALUES (50) RETURNING a") == "50"
    assert session.value("SELECT max(a) FROM t") == "50"
    session.send("SET app.tenant = 'north'")
    assert session.value(WHO) == "on"
    replica.kill()
    assert session.value(f"SELECT current_setting('app.tenant') || ({WHO})") == "northoff"
    primary.kill()
    error = session.error(TOTAL)
    assert primary.address in error
    assert replica.address in error


def test_without_a_primary_only_writes_fail(copies, script):
    primary, replica = copies
    primary.kill()
    session = script(primary, replica)
    session.send("BEGIN")
    assert session.value(f"{TOTAL} WHERE 'delete' <> ''") == "1"
    session.send("COMMIT")
    assert "nothing was written" in session.error("DELETE FROM t")
    for arguments in (["load", "t", "-"], ["check"]):
        assert "No primary is up" in run(copies, *arguments, stdin="a\n2\n").stderr
    restart_in_place(replica)
    assert run(copies, "load", "t", "-", stdin="a\n2\n").returncode == 0
    assert replica.query(TOTAL) == [("3",)]


def test_a_query_moves_only_until_its_rows_arrive(copies, script):
    primary, replica = copies
    session = script(primary, replica)
    session.send(ENDLESS_ON_PRIMARY)
    kill_during(primary, "SELECT count")
    assert session.value() == "3"

    restart_in_place(primary)
    session = script(primary, replica)
    assert session.value("SELECT * FROM generate_series(1, 1000000000)") == "1"
    primary.kill()
    assert primary.address in session.error()


def test_a_query_moves_if_a_shutdown_cancels_it_but_not_if_an_admin_does(copies, script):
    primary, replica = copies
    restart_in_place(primary, "--shutdown-grace", "0")
    session = script(primary, replica)
    session.send(ENDLESS_ON_PRIMARY)
    primary.run("cancel", await_statement(primary, "SELECT count"))
    assert "cancelled" in session.error()

    session = script(primary, replica)
    session.send(ENDLESS_ON_PRIMARY)
    await_statement(primary, "SELECT count")
    primary.stop()
    assert session.value() == "3"


def test_a_server_that_cancels_the_question_whether_it_is_up_is_passed_over(copies, script):
    """gRPC does so to calls that arrive just as it shuts down. An admin can do it on cue."""
    primary, replica = copies
    with left_behind(replica):
        session = script(replica, primary)
        session.send("INSERT INTO t VALUES (2)")
        with cancelling_waits(replica):
            assert session.value(TOTAL) == "3"


@pytest.mark.parametrize("write", ["UPDATE t SET a = 2", "WITH w AS (SELECT 1) UPDATE t SET a = 2"])
def test_a_write_is_not_sent_again(copies, script, write):
    primary, other = copies
    restart_in_place(other)
    session = script(primary, other)
    with closing(psycopg.connect(primary.dsn)) as in_the_way:
        in_the_way.execute("DELETE FROM t")
        session.send(write)
        kill_during(primary, write)
    assert primary.address in session.error()
    assert other.query(TOTAL) == [("1",)]


@pytest.mark.parametrize(
    ("hold", "let_go"),
    [("BEGIN; DELETE FROM t", "ROLLBACK"), ("CREATE TEMP TABLE t (a integer)", "DISCARD TEMP")],
)
def test_a_session_stays_with_what_it_holds_until_it_lets_go(copies, tmp_path, hold, let_go):
    primary, replica = copies
    count = "SELECT '{}=' || count(*) FROM t;\n".format
    with closing(Terminal(tmp_path, command([replica, primary], "sql"))) as shell:
        shell.expect("orrery>")
        shell.type(f"{hold}; " + count("held"))
        shell.expect(r"(?s)held=0.*>$")
        primary.kill()
        shell.type(count("lost"))
        shell.expect(r"(?s)not available.*>$")
        shell.type(f"{let_go}; " + count("free"))
        assert "lost=1" not in shell.expect("free=1")


def test_a_frozen_server_is_passed_over(copies, script):
    primary, replica = copies
    primary.process.send_signal(signal.SIGSTOP)
    assert script(primary, replica).value(WHO) == "on"


def test_a_commit_that_a_failover_lost_is_reported(copies, script):
    primary, replica = copies
    with left_behind(replica):
        session = script(primary, replica)
        session.send("INSERT INTO t VALUES (2)")
        assert session.value(TOTAL) == "3"
        primary.kill()
        restart_in_place(replica)
        assert "lost in a failover" in session.error(TOTAL)


def test_a_replica_that_stays_behind_is_passed_over(copies, script):
    primary, replica = copies
    with left_behind(replica):
        session = script(replica, primary)
        assert session.value(WHO) == "on"
        session.send("INSERT INTO t VALUES (2)")
        assert session.value(TOTAL) == "3"


def test_lists_that_make_no_sense_are_refused(start_daemon, script):
    one, stranger = start_daemon(), start_daemon()
    assert "own query ids" in run([one, stranger], "cancel", "1").stderr
    trailing = [BIN / "orrery", "--server", f"{one.address},", "check"]
    assert "empty address" in subprocess.run(trailing, capture_output=True, text=True).stderr
    session = script(one, stranger)
    assert session.value(WHO) == "off"
    one.kill()
    assert f"{stranger.address} holds another database" in session.error(WHO)
