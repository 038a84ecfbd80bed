"""Encryption, certificates and tokens, as libpq presents them."""

import signal
import threading
import time

import psycopg
import pytest

from harness.access import Credentials, certificate
from harness.daemon import Daemon
from harness.postgres_wire import TLS_REQUEST, Wire, errors, message, query, startup


@pytest.fixture(scope="module")
def credentials(tmp_path_factory):
    return Credentials(tmp_path_factory.mktemp("credentials"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, credentials):
    with Daemon(tmp_path_factory.mktemp("tls"), *credentials.daemon_flags) as daemon:
        yield daemon


def connect(daemon, credentials, **options):
    options = {"sslmode": "verify-full", "sslrootcert": credentials.ca, **options}
    return psycopg.connect(daemon.dsn, autocommit=True, **options)


def test_the_password_is_a_token_with_its_name_and_role(server, credentials):
    with connect(server, credentials, password=credentials.reader) as connection:
        assert connection.execute("SELECT current_user").fetchone() == ("read",)
        assert connection.info.parameter_status("session_authorization") == "read"
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("CREATE TABLE t (a integer)")


def test_much_passes_through_tls_both_ways(server, credentials):
    text = "é" * 500_000
    with connect(server, credentials, password=credentials.reader) as connection:
        rows = connection.execute("SELECT %s::text FROM generate_series(1, 12)", [text]).fetchall()
    assert rows == [(text,)] * 12


def test_a_wrong_password_learns_nothing_and_is_not_logged(server, credentials):
    with pytest.raises(psycopg.OperationalError, match="token is not valid"):
        connect(server, credentials, password="guessed", dbname="shop")
    assert "guessed" not in server.log.read_text()


def test_no_password_is_asked_for_without_tls(server):
    with Wire(server.port) as wire:
        ((_, error),) = wire.ask(startup())
        assert error["C"] == "28000"
        assert "sslmode=verify-full" in error["M"]


def test_bytes_ahead_of_the_handshake_are_refused(server):
    with Wire(server.port) as wire:
        assert errors(wire.ask(TLS_REQUEST, startup())) == ["08P01"]


@pytest.mark.parametrize("method", ["cancel", "cancel_safe"])
def test_cancel_requests_come_with_or_without_tls(server, credentials, method):
    with connect(server, credentials, password=credentials.reader) as connection:
        ended = threading.Event()

        def keep_cancelling():
            while not ended.wait(0.02):
                getattr(connection, method)()

        canceller = threading.Thread(target=keep_cancelling)
        canceller.start()
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute("SELECT sum(n) FROM generate_series(1, 1000000000000) AS s (n)")
        ended.set()
        canceller.join()


def test_a_client_certificate_must_be_the_authority_s_and_names_its_holder(
    start_daemon, credentials
):
    folder = credentials.ca.parent
    certificate(folder, "etl", "ca")
    certificate(folder, "forged")
    daemon = start_daemon(*credentials.daemon_flags[:4], "--tls-client-ca", credentials.ca)

    def user(name):
        files = {"sslcert": folder / f"{name}.crt", "sslkey": folder / f"{name}.key"}
        with connect(daemon, credentials, **files) as connection:
            return connection.execute("SELECT current_user").fetchone()[0]

    assert user("etl") == "etl"
    assert user("server") == "127.0.0.1"
    for name in "forged", "none":
        with pytest.raises(psycopg.OperationalError):
            user(name)


def test_nothing_runs_before_the_password_or_after_it_is_revoked(start_daemon, tmp_path):
    credentials = Credentials(tmp_path)
    daemon = start_daemon(*credentials.token_flags)
    for sent, state in [
        (query("SELECT 1"), "08P01"),
        (message("p", ""), "28P01"),
        (b"p\0\1\0\0", "08P01"),
    ]:
        with Wire(daemon.port) as wire:
            assert wire.ask(startup(), last="R") == [("R", 3)]
            assert errors(wire.ask(sent)) == [state]
    with Wire(daemon.port) as wire:
        wire.ask(startup(), message("p", credentials.reader))
        assert wire.rows("SELECT 1") == [("1",)]
        (tmp_path / "tokens").write_text("")
        daemon.process.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + 30
        while "tokens reloaded" not in daemon.log.read_text() and time.monotonic() < deadline:
            time.sleep(0.01)
        ((_, error),) = wire.ask(query("SELECT 1"))
        assert (error["S"], error["C"]) == ("FATAL", "28P01")
