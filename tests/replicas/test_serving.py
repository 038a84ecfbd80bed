"""What the clients of a replica see."""

import re
import signal
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import grpc
import psycopg
import pyarrow
import pytest

from end_to_end.shop import load_arguments, whole_batches
from harness.access import Credentials, add_token, certificate
from harness.daemon import BIN, CommandError, CrashError, Daemon
from harness.flight_session import FlightSession
from harness.waiting import wait_until
from replicas.following import (
    call,
    catch_up,
    is_healthy,
    last_commit,
    state,
    text_field,
    trailer,
)

EXECUTE = "orrery.v1.Orrery/Execute"
WRITES = [
    "INSERT INTO product VALUES ('new', 1, 1)",
    "UPDATE product SET price = 0",
    "DELETE FROM visit WHERE false",
    "TRUNCATE visit",
    "CREATE TABLE other (n integer)",
    "CREATE TEMPORARY TABLE other AS SELECT 1 AS n",
    "CREATE VIEW other AS SELECT 1",
    "CREATE SCHEMA other",
    "ALTER TABLE product ADD note text",
    "DROP TABLE visit",
    "GRANT SELECT ON visit TO PUBLIC",
    "COMMENT ON TABLE visit IS 'no'",
]


def test_every_protocol_reads_and_every_write_names_the_primary(shop, replica, wire, tmp_path):
    refusal = f"read-only replica of {wire.address}"
    flight = FlightSession(replica.address)
    assert whole_batches(replica) == {1, 2, 3}
    assert flight.execute("SELECT count(*) FROM product") == [(150,)]
    facts = flight.fetch("CommandGetSqlInfo").to_pydict()
    assert facts["value"][facts["info_name"].index(3)] is True  # Read-only
    with psycopg.connect(replica.dsn) as connection:
        for sql in WRITES:
            assert connection.execute("SELECT count(*) FROM product").fetchall() == [(150,)]
            with pytest.raises(psycopg.errors.ReadOnlySqlTransaction, match=refusal):
                connection.execute(sql)
            connection.rollback()
        with (
            pytest.raises(psycopg.errors.ReadOnlySqlTransaction, match=refusal),
            connection.cursor().copy("COPY product FROM STDIN") as copy,
        ):
            copy.write_row(["new", 1, 1])
        connection.rollback()
        connection.autocommit = True
        connection.execute("DISCARD ALL")
    with pytest.raises(pyarrow.ArrowException, match=refusal):
        flight.execute(WRITES[0])
    for arguments in (["sql", WRITES[0]], load_arguments(tmp_path, 4), ["compact"]):
        with pytest.raises(CommandError, match=refusal):
            replica.run(*arguments)
    _, ended = call(replica.address, EXECUTE, text_field(WRITES[0]))
    assert trailer(ended, "orrery-primary") == wire.address

    catch_up(replica, shop)
    loads = "SELECT * FROM system.loads"
    assert replica.query(loads) == shop.query(loads)
    replica.run("check")


def test_libpq_tells_the_two_apart(shop, replica):
    both = f"host=127.0.0.1,127.0.0.1 port={replica.port},{shop.port} user=tester dbname=orrery"
    for wanted, server in (("read-write", shop), ("primary", shop), ("standby", replica)):
        with psycopg.connect(both, target_session_attrs=wanted) as connection:
            assert connection.info.port == server.port
            assert list(connection.execute("SELECT pg_is_in_recovery()")) == [(server is replica,)]


def test_grants_and_policies_are_the_primarys(start_daemon, tmp_path):
    north = add_token(tmp_path / "tokens", "north", "limited")
    admin, follower, reader, writer = (
        add_token(tmp_path / "tokens", role, role) for role in ("admin", "replica", "read", "write")
    )
    tokens = ["--tokens", tmp_path / "tokens"]
    primary = start_daemon(*tokens).signed_in(admin)
    primary.execute(
        """CREATE TABLE store (region text PRIMARY KEY);
        INSERT INTO store VALUES ('north'), ('south')"""
    )
    flags = [*tokens, "--follow", primary.address, "--follow-token-file", tmp_path / "token"]
    for token in (north, reader, writer):
        header = ("authorization", f"Bearer {token}")
        files, ended = call(primary.address, "orrery.v1.Orrery/Follow", b"", header)
        assert (files, "needs the replica role" in ended.details()) == ([], True)
    for arguments in (["sql", "DELETE FROM store"], ["backup", tmp_path / "backup"]):
        with pytest.raises(CommandError, match="has the replica role"):
            primary.signed_in(follower).run(*arguments)
    # A folder that lacks nothing is refused too, and not only at the next commit.
    primary.run("backup", tmp_path / "seeded" / "data")
    for token in ("", "orrery_wrong", reader):
        (tmp_path / "token").write_text(token)
        with pytest.raises(CrashError, match="token of the primary's with the replica role"):
            Daemon(tmp_path / "seeded", *flags)
    (tmp_path / "token").write_text(f"{follower}\n")
    replica = start_daemon(*flags).signed_in(north)

    primary.execute(
        """GRANT SELECT ON store TO north;
        CREATE POLICY own ON store TO north USING (region = current_user)"""
    )
    catch_up(replica, primary)
    assert replica.query("SELECT * FROM store") == [("north",)]
    primary.execute("REVOKE ALL ON store FROM north")
    catch_up(replica, primary)
    with pytest.raises(CommandError, match="store"):
        replica.query("SELECT * FROM store")


def test_following_and_several_addresses_over_mutual_tls(start_daemon, tmp_path):
    credentials = Credentials(tmp_path)
    (tmp_path / "token").write_text(add_token(tmp_path / "tokens", "copy", "replica"))
    secured = [*credentials.daemon_flags, "--tls-client-ca", credentials.ca]
    client = ["--tls-ca", credentials.ca, *certificate(tmp_path, "client", "ca")]
    tls = [str(word).replace("--tls", "--follow-tls") for word in client]
    primary = start_daemon(*secured).signed_in(credentials.writer)
    flags = ["--follow", primary.address, "--follow-token-file", tmp_path / "token"]

    for given, missing in (([], "--follow-tls-ca"), (tls[:2], "--follow-tls-cert")):
        with start_daemon(*flags, *given) as lacking:
            wait_until(lambda: missing in lacking.log.read_text())  # noqa: B023
    for given, fault in (
        ([*tls[:-1], tmp_path / "ca.key"], "ca.key is not the unencrypted PEM private key"),
        (["--follow-tls-ca", tmp_path / "token"], "token is not a PEM certificate"),
    ):
        with pytest.raises(CrashError, match=fault):
            start_daemon(*flags, *given)

    replica = start_daemon(*secured, *flags, *tls)
    wait_until(lambda: "info following" in replica.log.read_text())
    primary.address = f"{replica.address},{primary.address}"
    script = "CREATE TABLE t AS SELECT 7 AS n; SELECT n, pg_is_in_recovery() AS r FROM t"
    assert primary.run(*client, "sql", "--format", "csv", script).stdout == "n,r\n7,true\n"


def test_a_reader_waits_for_the_commit_that_it_names(shop, replica, wire):
    count = "SELECT count(*) FROM product"
    with psycopg.connect(replica.dsn) as early, psycopg.connect(replica.dsn) as late:
        early.execute(count)
        wire.limit = 0
        commit = trailer(call(shop.address, EXECUTE, text_field(WRITES[0]))[1], "orrery-commit")
        header = ("orrery-min-commit", commit)
        assert replica.query(count) == [("150",)]
        _, ended = call(replica.address, EXECUTE, text_field(count), header, seconds=0.1)
        assert ended.code() == grpc.StatusCode.DEADLINE_EXCEEDED

        # Each gives up after some seconds, which a busy machine may need to see them wait.
        def with_setting():
            try:
                return late.execute(f"SET min_commit = '{commit}'")
            except psycopg.OperationalError:
                return late.rollback()

        def with_header():
            return call(replica.address, EXECUTE, text_field(f"SELECT ({count})::text"), header)[0]

        with ThreadPoolExecutor() as pool:
            by_setting = pool.submit(wait_until, with_setting)
            by_header = pool.submit(wait_until, with_header)
            waiting = "SELECT count(*) FROM system.queries WHERE state = 'waiting'"
            wait_until(lambda: replica.query(waiting) == [("2",)])
            wire.limit = None
        by_setting.result()
        assert late.execute(count).fetchall() == [(151,)]
        assert b"151" in by_header.result()[-1]
        with pytest.raises(psycopg.errors.SerializationFailure, match="before its first query"):
            early.execute(f"SET min_commit = '{commit}'")

    for server in (shop, replica):
        with pytest.raises(CommandError, match="not in this server's history"):
            server.execute("SET min_commit = '1-abc'")
        with pytest.raises(CommandError, match="SHOW last_commit"):
            server.execute("SET min_commit = '12'")


def test_it_serves_while_the_primary_is_away_and_shows_its_lag(shop, replica, tmp_path):
    def gauge(name):
        url = re.search(r"http://\S+", replica.log.read_text())[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return float(re.search(rf"^{name} (\S+)", response.read().decode(), re.MULTILINE)[1])

    lag = "SELECT state, lag_commits, lag_seconds = 0 FROM system.replication"
    assert shop.query(lag) == [("primary", "0", "true")]
    wait_until(lambda: replica.query(lag) == [("following", "0", "true")])
    assert is_healthy(shop, "orrery.replication")
    wait_until(lambda: is_healthy(replica, "orrery.replication"))

    shop.kill()
    wait_until(lambda: not is_healthy(replica, "orrery.replication"))
    assert is_healthy(replica)
    assert whole_batches(replica) == {1, 2, 3}
    # After a start, the lag counts from the last commit that it got.
    wait_until(lambda: time.time() - (replica.data / "manifest").stat().st_ctime > 1)
    replica.restart(*replica.flags, "--metrics-listen", "127.0.0.1:0")
    assert whole_batches(replica) == {1, 2, 3}
    wait_until(lambda: replica.query(lag) == [("interrupted", None, "false")])
    assert gauge("orrery_replica_lag_seconds") > 1

    shop.start()
    shop.run(*load_arguments(tmp_path, 4))
    catch_up(replica, shop)
    assert whole_batches(replica) == {1, 2, 3, 4}
    wait_until(lambda: is_healthy(replica, "orrery.replication"))
    wait_until(lambda: gauge("orrery_replica_lag_seconds") == 0)
    wait_until(lambda: gauge("orrery_commit_number") == int(last_commit(shop).split("-")[0]))


def test_a_replica_can_be_followed_and_backed_up(shop, replica, wire, start_daemon, tmp_path):
    second = start_daemon("--follow", replica.address)
    shop.run(*load_arguments(tmp_path, 4))
    catch_up(second, shop)
    second.run("backup", tmp_path / "copy" / "data")
    with Daemon(tmp_path / "copy") as restored:
        assert whole_batches(restored) == {1, 2, 3, 4}
    assert state(second) == "following"
    with pytest.raises(CommandError, match=f"of {wire.address}, by way of {replica.address}"):
        second.execute(WRITES[0])
    _, ended = call(second.address, EXECUTE, text_field(WRITES[0]))
    assert trailer(ended, "orrery-primary") == wire.address


def test_a_stopped_replica_holds_up_neither_writers_nor_a_shutdown(shop, replica, tmp_path):
    replica.process.send_signal(signal.SIGSTOP)
    shop.run(*load_arguments(tmp_path, 4))
    shop.execute("DROP TABLE line, sale, visit")
    wait_until(lambda: not list(shop.data.glob("*.segment")))
    shop.restart()
    replica.process.send_signal(signal.SIGCONT)
    catch_up(replica, shop)
    wait_until(lambda: not list(replica.data.glob("*.segment")))


@pytest.mark.parametrize("address", ["7654", "127.0.0.1:1,127.0.0.1:2"])
def test_a_malformed_address_creates_nothing(tmp_path, address):
    # The missing token file ends a server that takes the address, before it connects.
    command = [BIN / "orreryd", "--data", tmp_path / "data", "--follow", address]
    command += ["--follow-token-file", tmp_path / "missing"]
    assert "HOST:PORT" in subprocess.run(command, capture_output=True, text=True).stderr
    assert not (tmp_path / "data").exists()
