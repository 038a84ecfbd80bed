"""The orreryd process: its flags, signals, log and metrics."""

import re
import signal
import socket
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

from harness.access import certificate
from harness.daemon import BIN, CommandError
from harness.memory import PeakMemory
from harness.waiting import wait_until

ENDLESS = "SELECT sum(i % 7) FROM generate_series(1, 1000000000000) s(i)"


def orreryd(*arguments):
    return subprocess.run([BIN / "orreryd", *arguments], capture_output=True, text=True, timeout=60)


def answers(daemon, *flags):
    try:
        return daemon.run(*flags, "sql", "SELECT 1")
    except CommandError:
        return None


def test_a_second_daemon_gets_neither_the_folder_nor_the_port(daemon, tmp_path):
    same_folder = orreryd("--data", daemon.data, "--listen", "127.0.0.1:0")
    assert same_folder.returncode == 1
    assert str(daemon.data) in same_folder.stderr
    same_port = orreryd("--data", tmp_path / "other", "--listen", daemon.address)
    assert f"Cannot listen on {daemon.address}: Address already in use" in same_port.stderr
    assert answers(daemon)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--listen", "0.0.0.0:0"], "--insecure"),
        (["--listen", "7654"], "HOST:PORT"),
        (["--memory-limit", "lots"], "--memory-limit"),
        (["--memory-limit", "4"], "at least 16M"),
        (["--threads", "0"], "--threads"),
        (["--tokens", "missing.txt"], "missing.txt"),
        (["--tls-cert", "server.crt"], "--tls-key"),
        (["--config", "missing.conf"], "missing.conf"),
    ],
)
def test_bad_flags_are_named_before_anything_is_created(tmp_path, flags, message):
    done = orreryd("--data", tmp_path / "data", *flags)
    assert done.returncode != 0
    assert message in done.stderr
    assert not (tmp_path / "data").exists()


def test_a_configuration_file_sets_what_flags_do_not(start_daemon, tmp_path):
    config = tmp_path / "orreryd.conf"
    config.write_bytes(b"\xef\xbb\xbfthreads = 3\r\n# Small\r\nmemory-limit = 64M  # for now\r\n")
    assert "threads=3 memory_limit=67108864" in start_daemon("--config", config).log.read_text()
    assert "threads=1 " in start_daemon("--config", config, "--threads", "1").log.read_text()
    config.write_text("thread = 3\n")
    assert "thread" in orreryd("--config", config, "--data", tmp_path / "data").stderr


def test_sigterm_cancels_what_outlasts_the_grace(start_daemon):
    daemon = start_daemon("--shutdown-grace", "1")
    command = daemon.command("sql", ENDLESS)
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as query,
        closing(psycopg.connect(daemon.dsn, autocommit=True)) as connection,
        ThreadPoolExecutor() as pool,
    ):
        other = pool.submit(connection.execute, ENDLESS)
        running = "SELECT 1 FROM system.queries WHERE state = 'running' AND query <> ''"
        wait_until(lambda: len(daemon.query(running)) == 3)
        daemon.stop()
        assert "shutting down" in query.stderr.read()
        assert other.exception().sqlstate == "57P01"
    assert query.returncode == 1
    assert re.search(r"shutting down\n.*status=unavailable", daemon.log.read_text(), re.DOTALL)


def test_a_client_that_dies_stops_its_query(daemon):
    with subprocess.Popen(daemon.command("sql", ENDLESS)) as query:
        wait_until(lambda: len(daemon.query("SELECT 1 FROM system.queries")) == 2)
        query.kill()
    wait_until(lambda: len(daemon.query("SELECT 1 FROM system.queries")) == 1)


def test_a_client_that_dies_gives_up_its_transaction(daemon):
    daemon.execute("CREATE TABLE t AS SELECT 1 AS n")
    command = daemon.command("sql", f"BEGIN; DELETE FROM t; {ENDLESS}")
    with subprocess.Popen(command, stderr=subprocess.PIPE) as client:
        assert [client.stderr.readline() for _ in range(2)] == [b"BEGIN\n", b"DELETE 1\n"]
        client.kill()
    daemon.run("--timeout", "60", "sql", "UPDATE t SET n = 2")
    assert daemon.query("SELECT n FROM t") == [("2",)]


def test_parsing_counts_against_the_memory_limit(start_daemon):
    def in_list(count):
        return f"SELECT 1 IN ({','.join('1' * count)})"

    daemon = start_daemon("--memory-limit", "64M")
    with PeakMemory(daemon.process.pid) as peak:
        assert daemon.query(in_list(30_000)) == [("true",)]
        for count in (400_000, 2_000_000):
            with pytest.raises(CommandError, match=r"Parsing .* --memory-limit"):
                daemon.execute(in_list(count))
    assert peak.bytes < 64 << 20


def test_sighup_reloads_tokens_and_none_is_logged(start_daemon, tmp_path):
    tokens = tmp_path / "tokens"
    old = orreryd("add-token", tokens, "old", "read").stdout.strip()
    daemon = start_daemon("--tokens", tokens, "--log-level", "debug")
    assert answers(daemon, "--token", old)
    assert not answers(daemon)

    tokens.write_text(f"{old}\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "tokens not reloaded" in daemon.log.read_text())
    assert answers(daemon, "--token", old)

    tokens.unlink()
    new = orreryd("add-token", tokens, "new", "read").stdout.strip()
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: answers(daemon, "--token", new))
    assert not answers(daemon, "--token", old)
    assert "orrery_" not in daemon.log.read_text()


def test_tls_and_mutual_tls(start_daemon, tmp_path):
    certificate(tmp_path, "ca")
    server, client = (certificate(tmp_path, name, "ca") for name in ("server", "etl"))
    stranger = certificate(tmp_path, "stranger")
    trust = ["--tls-ca", tmp_path / "ca.crt"]

    daemon = start_daemon(*server)
    assert answers(daemon, *trust)
    assert not answers(daemon)
    assert not answers(daemon, "--tls-ca", tmp_path / "stranger.crt")

    daemon.restart(*server, "--tls-client-ca", tmp_path / "ca.crt")
    assert not answers(daemon, *trust)
    assert not answers(daemon, *trust, *stranger)
    assert (
        "etl" in daemon.run(*trust, *client, "sql", "SELECT user_name FROM system.queries").stdout
    )

    mismatched = orreryd("--data", tmp_path / "data", *server[:2], *client[2:])
    assert "etl.key is not the unencrypted PEM private key" in mismatched.stderr


def test_connections_past_the_limit_are_closed_until_there_is_room(start_daemon):
    daemon = start_daemon("--max-connections", "2")
    host, port = daemon.address.split(":")
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(socket.create_connection((host, int(port))))
        assert not answers(daemon)
    wait_until(lambda: answers(daemon))
    assert "--max-connections" in daemon.log.read_text()


def test_metrics_count_requests_and_show_that_jemalloc_allocates(start_daemon):
    daemon = start_daemon("--metrics-listen", "127.0.0.1:0")
    daemon.execute("SELECT * FROM generate_series(1, 7)")
    with pytest.raises(CommandError):
        daemon.execute("SELECT 1 / 0")
    url = re.search(r"http://\S+", daemon.log.read_text())[0]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        metrics = dict(re.findall(r"^(orrery\S+) (\S+)$", response.read().decode(), re.MULTILINE))
    assert float(metrics['orrery_requests_total{rpc="Execute",status="ok"}']) == 1
    assert float(metrics['orrery_requests_total{rpc="Execute",status="bad_value"}']) == 1
    assert float(metrics['orrery_rows_total{rpc="Execute"}']) == 7
    assert float(metrics["orrery_memory_allocated_bytes"]) > 0


def test_a_slow_query_is_logged_on_one_line(start_daemon):
    daemon = start_daemon("--slow-query-ms", "0")
    daemon.execute('SELECT 1\nAS "x"')
    line = daemon.log.read_text().splitlines()[-1]
    assert re.search(r" warning slow request query_id=\d+ rpc=Execute .* rows=1 status=ok ", line)
    assert line.endswith(r'text="SELECT 1\nAS \"x\""')
