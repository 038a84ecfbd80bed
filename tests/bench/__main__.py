"""Runs workloads on Orrery, DuckDB and ClickHouse. tests/bench/README.md gives the method."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import append_scenarios, query_scenarios
from bench.comparison import PEERS, compare, mean_ratio, prepare
from bench.orrery import WrongAnswerError
from bench.report import print_table
from bench.settings import Settings
from bench.workload import WORKLOADS
from harness.daemon import ROOT, CommandError, CrashError

STARS = ["events", "changing", "orders", "customer", "ssb"]
SCENARIOS = {
    "daily-appends": append_scenarios.daily_appends,
    "small-appends": append_scenarios.small_appends,
    "attached": query_scenarios.attached,
    "threads": query_scenarios.threads,
    "memory": query_scenarios.memory,
    "wrapped": query_scenarios.wrapped,
    "clients": query_scenarios.clients,
    "cold": query_scenarios.cold,
}


def parse_arguments() -> tuple[list[str], list[str], Settings]:
    parser = argparse.ArgumentParser("tests/bench/run", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help=f"{' '.join(STARS)} (together: all), or tpch")
    add("--scenario", nargs="+", choices=SCENARIOS, default=[], help="after any workloads")
    add("--rows", type=int, default=60_000_000, help="of the largest table (%(default)s)")
    add("--seed", type=int, default=1, help="of the generated data (%(default)s)")
    add("--cache", type=Path, default=ROOT / "build" / "bench", help="where data is kept")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="of every engine")
    add("--memory-limit", help="of orreryd, such as 1G")
    add("--queries", choices=["queries", "further"], default="queries", help="which query file")
    add("--only", default="*", metavar="GLOB", help="only the queries with such a name")
    add("--skip-peers", action="store_true", help="check Orrery's answers, but time only Orrery")
    add("--reuse", action="store_true", help="keep Orrery's data folder from the last run")
    add("--time-peer-loads", action="store_true", help="load the peers anew, and time that")
    add("--prepare", action="store_true", help="only fill the cache: data, peers and answers")
    options = vars(parser.parse_args())
    workloads, scenarios = options.pop("workloads"), options.pop("scenario")
    if workloads == ["all"] or not (workloads or scenarios):
        workloads = STARS
    for name in workloads:
        if not (WORKLOADS / name).is_dir():
            parser.error(f"there is no workload {name}")
    return workloads, scenarios, Settings(**options)


@contextmanager
def section(name: str, failures: list[str]) -> Iterator[None]:
    """One part of the report. A failure of Orrery ends only that part."""
    print(f"\n## {name}\n", flush=True)
    began = time.perf_counter()
    try:
        yield
    except (CommandError, CrashError, WrongAnswerError) as error:
        print(f"- FAILED: {error}", flush=True)
        failures.append(name)
    print(f"({name} took {time.perf_counter() - began:.0f} s)", file=sys.stderr)


def main() -> int:
    workloads, scenarios, settings = parse_arguments()
    versions = ", ".join(f"{engine.name} {engine.version}" for engine in PEERS)
    print(f"{settings.rows:,} rows, seed {settings.seed}, {settings.threads} threads; {versions}")
    if settings.prepare:
        for name in workloads:
            prepare(settings.dataset(name), settings)
        return 0

    failures: list[str] = []
    means = []
    for name in workloads:
        with section(name, failures):
            results = compare(settings.dataset(name), settings)
            means.append([name, mean_ratio(results)])
            failures += [result.query.name for result in results if result.milliseconds is None]
    if means and not settings.skip_peers:
        print_table(["workload", "faster peer / Orrery"], means)
        print("~ marks one run and > a stopped run, of a peer that is clearly behind the other.")

    settings.cache.mkdir(parents=True, exist_ok=True)
    for name in scenarios:
        with section(name, failures), tempfile.TemporaryDirectory(dir=settings.cache) as scratch:
            SCENARIOS[name](settings, Path(scratch))
    if failures:
        print("\nFAILED:", *failures)
    return 1 if failures else 0


sys.exit(main())
