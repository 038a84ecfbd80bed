"""How far a replica trails the soak, and how its first copy compares with cp."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg

from bench import orrery
from bench.report import megabytes, print_table, times
from bench.settings import Settings
from harness.daemon import BIN, Daemon

SOAK_SECONDS = int(os.environ.get("ORRERY_SOAK_SECONDS", "60"))
SAMPLE_SECONDS = 0.01
COPY_RUNS = 3


def _start_replica(folder: Path, primary: Daemon, settings: Settings) -> Daemon:
    """Returns once it serves."""
    replica = Daemon(folder, "--threads", str(settings.threads), "--follow", primary.address)
    while "info following" not in replica.log.read_text():
        if replica.process.poll() is not None or " error " in replica.log.read_text():
            replica.kill()
            raise orrery.WrongAnswerError(replica.log.read_text())
        time.sleep(0.005)
    return replica


def _commit_times(daemon: Daemon, is_running: Callable[[], bool]) -> dict[int, float]:
    """When each commit was first seen on that server. It stops soon after `is_running` is false."""
    seen: dict[int, float] = {}
    with psycopg.connect(daemon.dsn, autocommit=True) as connection:
        while is_running():
            [(position,)] = connection.execute("SHOW last_commit")
            for number in range(len(seen), int(position.partition("-")[0]) + 1):
                seen[number] = time.time()
            time.sleep(SAMPLE_SECONDS)
    return seen


def lag(settings: Settings, scratch: Path) -> None:
    """From the time of each load in `system.loads`, which is before its commit, to its first
    sight on the replica."""
    with (
        orrery.start(scratch / "primary", settings) as primary,
        _start_replica(scratch / "replica", primary, settings) as replica,
        ThreadPoolExecutor(1) as pool,
    ):
        is_running = True
        watching = pool.submit(_commit_times, replica, lambda: is_running)
        try:
            soak: list[str | Path] = [BIN / "soak", primary.address, str(SOAK_SECONDS)]
            subprocess.run(soak, check=True, stdout=subprocess.DEVNULL)
            [(position,)] = primary.query("SHOW last_commit")
            replica.execute(f"SET min_commit = '{position}'")
            time.sleep(20 * SAMPLE_SECONDS)
        finally:
            is_running = False
        seen = watching.result()
        loads = primary.query(
            """SELECT commit_number, extract(epoch FROM max(committed_at))
            FROM system.loads GROUP BY 1"""
        )
        totals = "SELECT count(*), sum(day), sum(quantity * product.price) FROM sales"
        if replica.query(totals) != primary.query(totals):
            raise orrery.WrongAnswerError("The replica differs from the primary.")
    lags = sorted(seen[int(str(number))] - float(str(began)) for number, began in loads)
    figures = [f"{1000 * lags[int(share * (len(lags) - 1))]:,.0f}" for share in (0.5, 0.99, 1)]
    print_table(
        ["commits", "loads", "median lag, ms", "p99", "worst"],
        [[f"{len(seen):,}", f"{len(lags):,}", *figures]],
    )


def first_copy(settings: Settings, scratch: Path) -> None:
    """Each way ends with its files on the disk. The best of a few runs counts."""
    folder, _ = orrery.loaded_folder(settings.dataset("ssb"), settings)
    copy, earlier = scratch / "copy", scratch / "earlier"
    with orrery.start(folder, settings) as primary:

        def cp() -> None:
            subprocess.run(["cp", "-r", "--reflink=never", primary.data, copy], check=True)
            subprocess.run(["sync", copy, *copy.iterdir()], check=True)

        primary.run("backup", earlier)
        ways: dict[str, Callable[[], object]] = {
            "cp and sync": cp,
            "a replica, until it serves": lambda: _start_replica(copy, primary, settings).kill(),
            "backup": lambda: primary.run("backup", copy),
            "backup --since, with nothing new": lambda: primary.run(
                "backup", copy, "--since", earlier
            ),
        }
        seconds = dict.fromkeys(ways, float("inf"))
        for _ in range(COPY_RUNS):
            for name, way in ways.items():
                began = time.perf_counter()
                way()
                seconds[name] = min(seconds[name], time.perf_counter() - began)
                shutil.rmtree(copy)
    print_table(
        [megabytes(orrery.stored_bytes(folder)), "s", "of cp"],
        [[name, f"{s:.2f}", times(s / seconds["cp and sync"])] for name, s in seconds.items()],
    )
