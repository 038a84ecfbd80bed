"""The same queries under different conditions."""

import statistics
import time
from dataclasses import replace
from pathlib import Path

from bench import orrery
from bench.dataset import drop_page_cache
from bench.reference import right_answer
from bench.report import megabytes, print_ratios, print_table
from bench.settings import Settings
from harness.memory import PeakMemory

CLIENTS = 16
SMALL_ROWS = 10_000
LATENCY_RUNS = 2000
THROUGHPUT_ROUNDS = 2
DIMENSION_ROWS = 10_000_000


def attached(settings: Settings, scratch: Path) -> None:
    dataset = settings.dataset("orders")
    folder, _ = orrery.loaded_folder(dataset, settings)
    schema = dataset.workload.schema.replace("parent = 'Orders'", "sort_key = 'OrderID'")
    orrery.load(dataset, schema, scratch, settings)
    for name, path in (("Merged", scratch), ("Attached", folder)):
        print(f"- {name}: {megabytes(orrery.stored_bytes(path))} on disk")
    merged_times = orrery.median_times(scratch, dataset, settings)
    attached_times = orrery.median_times(folder, dataset, settings)
    print_ratios(("merged", "attached"), merged_times, attached_times)


def ordinals(settings: Settings, scratch: Path) -> None:
    """The most that stored ordinals could gain for a dimension on disk."""
    dataset = settings.dataset("orders")
    folder, _ = orrery.loaded_folder(dataset, settings)
    schema = dataset.workload.schema.replace(" WITH (sort_key = 'ProductID')", "")
    orrery.load(dataset, schema, scratch, settings)
    on_disk = orrery.median_times(folder, dataset, settings)
    print_ratios(("on disk", "resident"), on_disk, orrery.median_times(scratch, dataset, settings))


def memory(settings: Settings, scratch: Path) -> None:
    customer, orders = settings.dataset("customer"), settings.dataset("orders")
    small = replace(settings, memory_limit="1G")
    load = orrery.load(customer, customer.workload.schema, scratch, small)
    report = [["customer", "1G", "load", f"{load.seconds:.1f}", megabytes(load.peak_bytes)]]
    for dataset, folder, limit in (
        (customer, scratch, "1G"),
        (orders, orrery.loaded_folder(orders, settings)[0], "256M"),
    ):
        limited = replace(settings, memory_limit=limit)
        with orrery.start(folder, limited) as daemon, PeakMemory(daemon.process.pid) as peak:
            began = time.perf_counter()
            for query in dataset.queries():
                orrery.check(daemon, query, right_answer(dataset, query, settings.threads))
            seconds = f"{time.perf_counter() - began:.1f}"
        report.append([dataset.workload.name, limit, "queries", seconds, megabytes(peak.bytes)])
    print_table(["workload", "--memory-limit", "step", "seconds", "peak"], report)


def wrapped(settings: Settings, _scratch: Path) -> None:
    dataset = settings.dataset("events")
    folder, _ = orrery.loaded_folder(dataset, settings)
    times = orrery.median_times(folder, dataset, settings, "wrapped")
    names = [name for name in times if f"{name}_wrapped" in times]
    print_ratios(("wrapped", "bare"), {name: times[f"{name}_wrapped"] for name in names}, times)


def clients(settings: Settings, _scratch: Path) -> None:
    _latency(replace(settings, rows=SMALL_ROWS))
    dataset = settings.dataset("ssb")
    queries = dataset.queries()
    with orrery.start(orrery.loaded_folder(dataset, settings)[0], settings) as daemon:
        for query in queries:
            orrery.check(daemon, query, right_answer(dataset, query, settings.threads))
        statements = [query.sql for query in queries] * THROUGHPUT_ROUNDS
        alone = orrery.statements_per_second(daemon, [statements * CLIENTS])
        together = orrery.statements_per_second(daemon, [statements] * CLIENTS)
    print(
        f"- The ssb queries: {alone:.1f} a second from one client, "
        f"{together:.1f} from {CLIENTS} ({together / alone:.0%})"
    )


def _latency(settings: Settings) -> None:
    dataset = settings.dataset("events")
    query = dataset.queries()[0]
    with orrery.start(orrery.loaded_folder(dataset, settings)[0], settings) as daemon:
        orrery.check(daemon, query, right_answer(dataset, query, settings.threads))
        times = orrery.statement_times(daemon, [query.sql] * LATENCY_RUNS)
    percentiles = statistics.quantiles(times, n=100)
    print(
        f"- {query.name} on {settings.rows:,} rows: median {percentiles[49]:.3f} ms, "
        f"99th percentile {percentiles[98]:.3f} ms"
    )


def cold(settings: Settings, scratch: Path) -> None:
    dataset = settings.dataset("ssb")
    folder, _ = orrery.loaded_folder(dataset, settings)
    warm_times = orrery.median_times(folder, dataset, settings)
    cold_times = {}
    for query in dataset.queries():
        drop_page_cache(folder)
        with orrery.start(folder, settings) as daemon:
            (cold_times[query.name],) = orrery.statement_times(daemon, [query.sql])
    print_ratios(("cold", "warm"), cold_times, warm_times)
    _start_up(settings, scratch)


def _start_up(settings: Settings, scratch: Path) -> None:
    rows = (f"key {i * 7919},Name {i},{i % 100}\n" for i in range(DIMENSION_ROWS))
    with orrery.start(scratch, settings) as daemon:
        daemon.execute("CREATE TABLE big (id text PRIMARY KEY, name text, kind integer)")
        daemon.load_text("big", "id,name,kind\n" + "".join(rows))
        daemon.stop()
        report = []
        for cache in ("warm", "cold"):
            if cache == "cold":
                drop_page_cache(daemon.data)
            began = time.perf_counter()
            daemon.start()
            daemon.query("SELECT name FROM big WHERE id = 'key 7919'")
            report.append([cache, f"{time.perf_counter() - began:.2f}"])
            daemon.stop()
    print(f"From start to first answer, with a text-keyed dimension of {DIMENSION_ROWS:,} rows:")
    print_table(["page cache", "seconds"], report)
