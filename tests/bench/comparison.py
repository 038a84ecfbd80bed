"""The main measurement: one workload on Orrery and on both peers."""

import statistics
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from fnmatch import fnmatch

from bench import orrery
from bench.clickhouse_peer import ClickHouse
from bench.dataset import Dataset, warm_page_cache
from bench.duckdb_peer import DuckDb
from bench.race import Timing, race
from bench.reference import right_answer
from bench.report import megabytes, print_table
from bench.settings import Settings
from bench.workload import Query
from harness.answers import Rows
from harness.daemon import CommandError
from harness.memory import PeakMemory

PEERS = (DuckDb, ClickHouse)


@dataclass
class Result:
    query: Query
    expected: Rows
    milliseconds: float | None = None
    """Orrery's time, or None if it gave no right answer."""
    joins: str = ""
    peers: dict[str, Timing] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        if self.milliseconds is None or not self.peers:
            return None
        return min(self.peers.values()).milliseconds / self.milliseconds


def prepare(dataset: Dataset, settings: Settings) -> None:
    """Makes all that a later run takes from the cache."""
    for query in dataset.workload.queries(settings.queries):
        right_answer(dataset, query, settings.threads)
    if not settings.skip_peers:
        for engine in PEERS:
            engine.folder(dataset, settings.threads)
    print(f"- {dataset.folder} is ready", flush=True)


def compare(dataset: Dataset, settings: Settings) -> list[Result]:
    """Measures and prints one workload."""
    results = [
        Result(query, right_answer(dataset, query, settings.threads))
        for query in dataset.workload.queries(settings.queries)
        if fnmatch(query.name, settings.only)
    ]
    _measure_orrery(dataset, settings, results)
    if not settings.skip_peers:
        _measure_peers(dataset, settings, results)
    _print_results(results)
    return results


def mean_ratio(results: list[Result]) -> str:
    """Empty unless every query has a ratio, so that a failure cannot raise the mean."""
    ratios = [result.ratio for result in results if result.ratio]
    complete = ratios and len(ratios) == len(results)
    return f"{statistics.geometric_mean(ratios):.1f}x" if complete else ""


def _measure_orrery(dataset: Dataset, settings: Settings, results: list[Result]) -> None:
    folder, load = orrery.loaded_folder(dataset, settings)
    with orrery.start(folder, settings) as daemon, PeakMemory(daemon.process.pid) as peak:
        for result in results:
            try:
                result.milliseconds = orrery.median_time(daemon, result.query, result.expected)
                methods = Counter(daemon.join_methods(result.query.sql))
                result.joins = ", ".join(f"{count} {name}" for name, count in methods.items())
            except (CommandError, orrery.WrongAnswerError) as error:
                print(f"- FAILED {result.query.name}: {str(error).strip()}")
    line = f"- Orrery: {megabytes(orrery.stored_bytes(folder))} on disk"
    if load:
        line += f"; loaded in {load.seconds:.1f} s, with a peak of {megabytes(load.peak_bytes)}"
    print(f"{line}; queries peaked at {megabytes(peak.bytes)}", flush=True)


def _measure_peers(dataset: Dataset, settings: Settings, results: list[Result]) -> None:
    loads = {}
    if settings.time_peer_loads:
        for engine in PEERS:
            warm_page_cache(dataset.folder / "csv")
            loads[engine.name] = f"; loaded in {engine.time_load(dataset, settings.threads):.1f} s"
    with ExitStack() as stack:
        peers = []
        for engine in PEERS:
            warm_page_cache(engine.folder(dataset, settings.threads))
            peer = stack.enter_context(closing(engine.open(dataset, settings.threads)))
            size = megabytes(peer.stored_bytes())
            print(f"- {peer.name}: {size} on disk{loads.get(peer.name, '')}", flush=True)
            peers.append(peer)
        for result in results:
            result.peers = race(peers, result.query, result.expected)


def _print_results(results: list[Result]) -> None:
    rows = [
        [
            result.query.name,
            "FAILED" if result.milliseconds is None else f"{result.milliseconds:,.1f}",
            *(str(result.peers.get(engine.name, "")) for engine in PEERS),
            f"{result.ratio:.1f}x" if result.ratio else "",
            result.joins,
        ]
        for result in results
    ]
    rows.append(["geometric mean", "", *("" for _ in PEERS), mean_ratio(results), ""])
    engines = ["Orrery", *(engine.name for engine in PEERS)]
    print_table(["query", *(f"{name}, ms" for name in engines), "ratio", "joins"], rows)
