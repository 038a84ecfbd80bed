"""The same workload loaded in different ways."""

import re
import statistics
from dataclasses import replace
from pathlib import Path

from bench import orrery
from bench.dataset import Dataset
from bench.report import megabytes, print_ratios, print_table
from bench.settings import Settings
from bench.workload import STARS
from harness.memory import PeakMemory

GROWTH = 10


def parquet(settings: Settings, scratch: Path) -> None:
    dataset = settings.dataset("ssb")
    _, from_csv = orrery.loaded_folder(dataset, replace(settings, reuse=False))
    assert from_csv
    from_parquet = orrery.load(dataset, dataset.workload.schema, scratch, settings, Dataset.parquet)
    orrery.median_times(scratch, dataset, settings)  # For its check of the answers.
    print_table(
        ["ssb from", "seconds", "peak"],
        [
            [name, f"{load.seconds:.1f}", megabytes(load.peak_bytes)]
            for name, load in (("CSV", from_csv), ("Parquet", from_parquet))
        ],
    )


def unsorted(settings: Settings, scratch: Path) -> None:
    dataset = settings.dataset("customer")
    folder, _ = orrery.loaded_folder(dataset, settings)
    schema = re.sub(r"WITH \(sort_key = '.*?'\)", "", dataset.workload.schema)
    orrery.load(dataset, schema, scratch, settings)
    for name, path in (("Unsorted", scratch), ("Sorted", folder)):
        print(f"- {name}: {megabytes(orrery.stored_bytes(path))} on disk")
    unsorted_times = orrery.median_times(scratch, dataset, settings)
    sorted_times = orrery.median_times(folder, dataset, settings)
    print_ratios(("unsorted", "sorted"), unsorted_times, sorted_times)


def growth(settings: Settings, _scratch: Path) -> None:
    fewer = replace(settings, rows=settings.rows // GROWTH)
    report = []
    for name in STARS:
        small, large = _costs(fewer, name), _costs(settings, name)
        for cost in small:
            figures = [f"{small[cost]:,.1f}", f"{large[cost]:,.1f}"]
            report.append([f"{name}: {cost}", *figures, f"{large[cost] / small[cost]:.1f}x"])
    print_table(["cost", f"{fewer.rows:,} rows", f"{settings.rows:,} rows", "growth"], report)


def _costs(settings: Settings, workload: str) -> dict[str, float]:
    dataset = settings.dataset(workload)
    folder, load = orrery.loaded_folder(dataset, replace(settings, reuse=False))
    assert load
    with orrery.start(folder, settings) as daemon, PeakMemory(daemon.process.pid) as peak:
        times = orrery.times_on(daemon, dataset, settings)
    return {
        "load, s": load.seconds,
        "peak of the load, MiB": load.peak_bytes / 2**20,
        "mean query, ms": statistics.geometric_mean(times.values()),
        "peak of the queries, MiB": peak.bytes / 2**20,
    }
