"""How far `orrery import --follow` trails pgbench, and what memory a huge transaction takes."""

import subprocess
import time
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from bench import orrery
from bench.report import megabytes, print_table
from bench.settings import Settings
from databases.follower import Follower
from databases.servers import Postgres
from harness.memory import PeakMemory
from harness.postgres import postgres_server

SCALE = 10
CLIENTS = 4
SECONDS = 60
MAX_TRANSACTION_ROWS = 10_000_000
# The last is when the newest transaction in the snapshot began, which is before its commit.
SNAPSHOT = """SELECT (SELECT sum(abalance) FROM pgbench_accounts),
    (SELECT sum(tbalance) FROM pgbench_tellers), (SELECT sum(bbalance) FROM pgbench_branches),
    coalesce(sum(delta), 0), extract(epoch FROM max(mtime)) FROM pgbench_history"""


def _source(server: str) -> Postgres:
    return Postgres(Path(str(conninfo_to_dict(server)["host"]), ".s.PGSQL.5432"), "postgres")


def _check(follower: Follower, sql: str) -> None:
    if follower.daemon.query(sql) != follower.source.texts(sql):
        raise orrery.WrongAnswerError(f"The copy differs from PostgreSQL in {sql}")


def lag(settings: Settings, scratch: Path) -> None:
    with postgres_server("-c fsync=on -c autovacuum=on") as server:
        source = _source(server)
        pgbench = ["pgbench", "--no-vacuum", server]
        subprocess.run(
            [*pgbench, "--initialize", f"--scale={SCALE}"], check=True, capture_output=True
        )
        source.execute("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
        lags = []
        with orrery.start(scratch, settings) as daemon, Follower(daemon, source) as follower:
            follower.catch_up()
            load = [*pgbench, f"--client={CLIENTS}", f"--time={SECONDS}"]
            with subprocess.Popen(load, stdout=subprocess.DEVNULL) as running:
                began = time.time()
                while running.poll() is None:
                    [(*balances, newest)] = daemon.query(SNAPSHOT)
                    lags.append(time.time() - float(newest or began))
                    if len(set(balances)) != 1:
                        raise orrery.WrongAnswerError(f"The balances are {balances}.")
                    time.sleep(0.05)
            follower.catch_up()
            _check(follower, "SELECT count(*), sum(aid::bigint * abalance) FROM pgbench_accounts")
            [(count,)] = source.query("SELECT count(*) FROM pgbench_history")
    lags.sort()
    figures = [f"{lags[int(share * (len(lags) - 1))]:.2f}" for share in (0.5, 0.99, 1)]
    print_table(
        ["transactions/s", "balanced snapshots", "median lag, s", "p99", "worst"],
        [[f"{int(count) / SECONDS:,.0f}", f"{len(lags):,}", *figures]],
    )


def memory(settings: Settings, scratch: Path) -> None:
    rows = min(settings.rows, MAX_TRANSACTION_ROWS)
    transactions = {
        "INSERT": f"""INSERT INTO event
            SELECT n, n % 1000, md5(n::text) FROM generate_series(1, {rows}) n""",
        "UPDATE": "UPDATE event SET amount = amount + 1",
        "DELETE": "DELETE FROM event",
    }
    report = []
    with postgres_server("-c max_wal_size=4GB") as server:
        source = _source(server)
        source.execute("CREATE TABLE event (id bigint PRIMARY KEY, amount integer, tag text)")
        with orrery.start(scratch, settings) as daemon, Follower(daemon, source) as follower:
            follower.catch_up()
            for name, sql in transactions.items():
                with (
                    PeakMemory(follower.process.pid) as own,
                    PeakMemory(daemon.process.pid) as peak,
                ):
                    began = time.perf_counter()
                    source.execute(sql)
                    committed = time.perf_counter()
                    follower.catch_up()
                    seconds = [committed - began, time.perf_counter() - committed]
                _check(follower, "SELECT count(*), sum(id * amount), max(tag) FROM event")
                peaks = [megabytes(own.bytes), megabytes(peak.bytes)]
                report.append([name, *(f"{each:.1f}" for each in seconds), *peaks])
    print_table(
        [f"{rows:,} rows", "in PostgreSQL, s", "then in Orrery, s", "follower", "orreryd"], report
    )
