"""Runs workloads on Orrery and its peers. tests/bench/README.md gives the method."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import (
    append_scenarios,
    catalog,
    chart,
    dashboard,
    follow_scenario,
    import_scenario,
    load_scenarios,
    policy_scenarios,
    postgres_protocol,
    properties,
    query_scenarios,
    replica_scenarios,
    rollup_scenarios,
    thread_scenario,
)
from bench.comparison import PEERS, compare, prepare, print_summary
from bench.orrery import WrongAnswerError
from bench.settings import Settings
from bench.workload import STARS, WORKLOADS
from harness.daemon import ROOT, CommandError, CrashError

SCENARIOS = {
    "daily-appends": append_scenarios.daily_appends,
    "small-appends": append_scenarios.small_appends,
    "attached": query_scenarios.attached,
    "ordinals": query_scenarios.ordinals,
    "threads": thread_scenario.threads,
    "memory": query_scenarios.memory,
    "wrapped": query_scenarios.wrapped,
    "clients": query_scenarios.clients,
    "policy": policy_scenarios.policy,
    "cold": query_scenarios.cold,
    "parquet": load_scenarios.parquet,
    "first-copy": import_scenario.first_copy,
    "unsorted": load_scenarios.unsorted,
    "growth": load_scenarios.growth,
    "properties": properties.properties,
    "postgres-protocol": postgres_protocol.postgres_protocol,
    "catalog": catalog.catalog,
    "follow-lag": follow_scenario.lag,
    "follow-memory": follow_scenario.memory,
    "rollup-growth": rollup_scenarios.growth,
    "rollup-costs": rollup_scenarios.costs,
    "replica-lag": replica_scenarios.lag,
    "replica-copy": replica_scenarios.first_copy,
}


def parse_arguments() -> tuple[list[str], list[str], Settings]:
    parser = argparse.ArgumentParser("tests/bench/run", description=__doc__)
    add = parser.add_argument
    add(
        "workloads",
        nargs="*",
        help=f"{' '.join(STARS)} (together: all), or any other folder of workloads/",
    )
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
    peers = [engine.name.lower() for engine in PEERS]
    add("--time-loads", nargs="+", choices=peers, default=[], help="load these peers anew, timed")
    add("--chart", type=Path, metavar="FILE", help="draw the workloads' mean times as SVG")
    add("--prepare", action="store_true", help="only fill the cache: data, peers and answers")
    options = vars(parser.parse_args())
    workloads, scenarios = options.pop("workloads"), options.pop("scenario")
    if workloads == ["all"] or not (workloads or scenarios):
        workloads = STARS
    for name in workloads:
        if name in SCENARIOS:
            parser.error(f"{name} is a scenario: write --scenario {name}")
        if not (WORKLOADS / name).is_dir():
            parser.error(f"there is no workload {name}")
    if "dashboard" in workloads:
        # It has no fixed queries to compare, so it runs as scenarios do.
        workloads.remove("dashboard")
        scenarios = ["dashboard", *scenarios]
    if options["chart"] and (options["skip_peers"] or not workloads):
        parser.error("--chart needs a workload, and the peers' times")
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
    conditions = (
        f"{settings.rows:,} rows, seed {settings.seed}, {settings.threads} threads; {versions}"
    )
    print(conditions)
    if settings.prepare:
        for name in workloads:
            prepare(settings.dataset(name), settings)
        return 0

    failures: list[str] = []
    outcomes = []
    for name in workloads:
        with section(name, failures):
            outcomes.append(compare(settings.dataset(name), settings))
            results = outcomes[-1].results
            failures += [result.query.name for result in results if result.milliseconds is None]
    if outcomes and not settings.skip_peers:
        print_summary(outcomes)
    if settings.chart:
        complete = [outcome for outcome in outcomes if outcome.mean_ratio]
        settings.chart.write_text(chart.draw(complete, conditions))

    settings.cache.mkdir(parents=True, exist_ok=True)
    for name in scenarios:
        with section(name, failures), tempfile.TemporaryDirectory(dir=settings.cache) as scratch:
            (SCENARIOS | {"dashboard": dashboard.play})[name](settings, Path(scratch))
    if failures:
        print("\nFAILED:", *failures)
    return 1 if failures else 0


sys.exit(main())
