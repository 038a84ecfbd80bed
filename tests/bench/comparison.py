"""The main measurement: one workload on Orrery and on its peers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from fnmatch import fnmatch

from bench import orrery
from bench.clickhouse_peer import ClickHouse
from bench.dataset import Dataset, warm_page_cache
from bench.duckdb_peer import DuckDb
from bench.hyper_peer import Hyper
from bench.outcome import Outcome, Result
from bench.peer import Peer
from bench.race import race
from bench.reference import right_answer
from bench.report import megabytes, print_table, times
from bench.settings import Settings
from bench.workload import STARS
from harness.daemon import CommandError
from harness.memory import PeakMemory

PEERS: list[type[Peer]] = [DuckDb, ClickHouse, Hyper]


def peers_of(workload: str) -> list[type[Peer]]:
    """The engines for which the workload is spelled."""
    if workload in STARS:
        return PEERS
    return [DuckDb, ClickHouse] if workload == "behaviour" else [DuckDb]


def prepare(dataset: Dataset, settings: Settings) -> None:
    """Makes all that a later run takes from the cache."""
    for query in dataset.queries(settings.queries):
        right_answer(dataset, query, settings.threads)
    if not settings.skip_peers:
        for engine in peers_of(dataset.workload.name):
            engine.folder(dataset, settings.threads)
    print(f"- {dataset.folder} is ready", flush=True)


def compare(dataset: Dataset, settings: Settings) -> Outcome:
    """Measures and prints one workload."""
    results = [
        Result(query, right_answer(dataset, query, settings.threads))
        for query in dataset.queries(settings.queries)
        if fnmatch(query.name, settings.only)
    ]
    outcome = Outcome(dataset.workload.name, results)
    _measure_orrery(dataset, settings, outcome)
    if not settings.skip_peers:
        _measure_peers(dataset, settings, outcome)
    _print_results(outcome)
    return outcome


def print_summary(outcomes: Sequence[Outcome]) -> None:
    def against_duckdb(figures: Mapping[str, float]) -> str:
        known = {"Orrery", DuckDb.name} <= figures.keys()
        return f"{figures[DuckDb.name] / figures['Orrery']:.2f}x" if known else ""

    print("\n## Summary\n\nEach figure is a peer's divided by Orrery's, so more is better.")
    print_table(
        ["workload", "geometric mean", "worst query", "DuckDB's load time", "DuckDB's size"],
        [
            [
                outcome.workload,
                times(outcome.mean_ratio),
                times(min(outcome.ratios, default=None)),
                against_duckdb(outcome.load_seconds),
                against_duckdb(outcome.stored_bytes),
            ]
            for outcome in outcomes
        ],
    )
    print("~ marks one run and > a stopped run, of a peer that is clearly behind another.")


def _measure_orrery(dataset: Dataset, settings: Settings, outcome: Outcome) -> None:
    folder, load = orrery.loaded_folder(dataset, settings)
    with orrery.start(folder, settings) as daemon, PeakMemory(daemon.process.pid) as peak:
        for result in outcome.results:
            try:
                result.milliseconds = orrery.median_time(daemon, result.query, result.expected)
                methods = Counter(daemon.join_methods(result.query.sql))
                result.joins = ", ".join(f"{count} {name}" for name, count in methods.items())
            except (CommandError, orrery.WrongAnswerError) as error:
                print(f"- FAILED {result.query.name}: {str(error).strip()}")
    outcome.stored_bytes["Orrery"] = orrery.stored_bytes(folder)
    line = f"- Orrery: {megabytes(outcome.stored_bytes['Orrery'])} on disk"
    if load:
        outcome.load_seconds["Orrery"] = load.seconds
        line += f"; loaded in {load.seconds:.1f} s, with a peak of {megabytes(load.peak_bytes)}"
    print(f"{line}; queries peaked at {megabytes(peak.bytes)}", flush=True)


def _measure_peers(dataset: Dataset, settings: Settings, outcome: Outcome) -> None:
    for engine in peers_of(dataset.workload.name):
        if engine.name.lower() in settings.time_loads:
            warm_page_cache(dataset.folder / "csv")
            outcome.load_seconds[engine.name] = engine.time_load(dataset, settings.threads)
    with ExitStack() as stack:
        peers = []
        for engine in peers_of(dataset.workload.name):
            warm_page_cache(engine.folder(dataset, settings.threads))
            peer = stack.enter_context(closing(engine.open(dataset, settings.threads)))
            outcome.stored_bytes[peer.name] = peer.stored_bytes()
            line = f"- {peer.name}: {megabytes(outcome.stored_bytes[peer.name])} on disk"
            if seconds := outcome.load_seconds.get(peer.name):
                line += f"; loaded in {seconds:.1f} s"
            print(line, flush=True)
            peers.append(peer)
        for result in outcome.results:
            result.peers = race(peers, result.query, result.expected)


def _print_results(outcome: Outcome) -> None:
    peers = [engine.name for engine in peers_of(outcome.workload)]
    engines = ["Orrery", *peers]
    rows = [
        [
            result.query.name,
            "FAILED" if result.milliseconds is None else f"{result.milliseconds:,.1f}",
            *(str(result.peers.get(peer, "")) for peer in peers),
            times(result.ratio),
            result.joins,
        ]
        for result in outcome.results
    ]
    means = [str(outcome.mean_times().get(engine, "")) for engine in engines]
    rows.append(["geometric mean", *means, times(outcome.mean_ratio), ""])
    print_table(["query", *(f"{name}, ms" for name in engines), "ratio", "joins"], rows)
