"""Loads and times Orrery, through its daemon and its command-line client."""

import re
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.dataset import Dataset, size_in_bytes, warm_page_cache
from bench.reference import right_answer
from bench.settings import RUNS, Settings
from bench.workload import Query, Table
from harness.answers import Rows, ordered_difference
from harness.daemon import Daemon
from harness.memory import PeakMemory


class WrongAnswerError(Exception):
    """Orrery's answer is not DuckDB's."""


@dataclass(frozen=True)
class Load:
    seconds: float
    peak_bytes: int


_loads: dict[Dataset, Load] = {}


def start(folder: Path, settings: Settings, *more: str, learning: bool = False) -> Daemon:
    """As a rule it learns no rollups, since they would answer the queries that are repeated."""
    flags = ["--threads", str(settings.threads), *more]
    if settings.memory_limit:
        flags += ["--memory-limit", settings.memory_limit]
    if not learning:
        flags += ["--rollup-budget", "0"]
    return Daemon(folder, *flags, command_seconds=3600)


def load(
    dataset: Dataset,
    schema: str,
    folder: Path,
    settings: Settings,
    file_of: Callable[[Dataset, Table], Path] = Dataset.csv,
    tables: Sequence[Table] = (),
) -> Load:
    """Takes those tables, or all, from their files to their compacted form, in a new database."""
    files = {table.name: file_of(dataset, table) for table in tables or dataset.workload.tables}
    warm_page_cache(next(iter(files.values())).parent)
    with start(folder, settings) as daemon:
        with PeakMemory(daemon.process.pid) as peak:
            began = time.perf_counter()
            daemon.execute(schema)
            for name, file in files.items():
                daemon.run("load", name, file)
            daemon.run("compact")
            seconds = time.perf_counter() - began
        daemon.stop()
    return Load(seconds, peak.bytes)


def loaded_folder(dataset: Dataset, settings: Settings) -> tuple[Path, Load | None]:
    """Loads the dataset once a run, or not at all if --reuse finds it loaded."""

    def fill(folder: Path) -> None:
        _loads[dataset] = load(dataset, dataset.workload.schema, folder, settings)

    if not settings.reuse and dataset not in _loads:
        dataset.forget("orrery")
    folder = dataset.cached("orrery", fill)
    warm_page_cache(folder)
    return folder, _loads.get(dataset)


def stored_bytes(folder: Path) -> int:
    return size_in_bytes(folder / "data")


def statement_times(daemon: Daemon, statements: Sequence[str]) -> list[float]:
    """The milliseconds of each statement, sent one after another on one open connection."""
    script = "".join(f"{sql};\n" for sql in ["SELECT 1", *statements])
    report = daemon.run("sql", "--timing", "--format", "csv", stdin=script).stderr
    _, *times = map(float, re.findall(r"Time: ([\d.]+) ms", report))
    assert len(times) == len(statements), report
    return times


def statements_per_second(daemon: Daemon, scripts: Sequence[Sequence[str]]) -> float:
    """With one client for each script, all at once."""
    began = time.perf_counter()
    with ThreadPoolExecutor(len(scripts)) as pool:
        answered = sum(map(len, pool.map(lambda script: statement_times(daemon, script), scripts)))
    return answered / (time.perf_counter() - began)


def check(daemon: Daemon, query: Query, expected: Rows) -> None:
    if difference := ordered_difference(expected, daemon.query(query.sql)):
        raise WrongAnswerError(f"{query.name} differs from DuckDB: {difference}")


def median_time(daemon: Daemon, query: Query, expected: Rows) -> float:
    """Checks the answer, which is also the warm-up, then times the query."""
    check(daemon, query, expected)
    return statistics.median(statement_times(daemon, [query.sql] * RUNS))


def median_times(
    folder: Path, dataset: Dataset, settings: Settings, stem: str = "queries"
) -> dict[str, float]:
    """The time of each of the workload's queries on a loaded folder."""
    with start(folder, settings) as daemon:
        return times_on(daemon, dataset, settings, stem)


def times_on(
    daemon: Daemon, dataset: Dataset, settings: Settings, stem: str = "queries"
) -> dict[str, float]:
    return {
        query.name: median_time(daemon, query, right_answer(dataset, query, settings.threads))
        for query in dataset.queries(stem)
    }
