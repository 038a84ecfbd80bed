"""The same questions about events: on real columns, on jsonb, and on DuckDB's JSON type."""

import time
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from bench import orrery
from bench.dataset import Dataset, warm_page_cache
from bench.duckdb_peer import DuckDb
from bench.race import Timing, race
from bench.reference import right_answer
from bench.report import megabytes, print_table, times
from bench.settings import Settings
from bench.workload import Query, Table
from harness.answers import Rows


def properties(settings: Settings, _scratch: Path) -> None:
    dataset = settings.dataset("properties")
    documents, columns = dataset.workload.tables
    on_columns, on_documents = (
        [query for query in dataset.queries(stem) if fnmatch(query.name, settings.only)]
        for stem in ("flat", "queries")
    )
    answers = [right_answer(dataset, query, settings.threads) for query in on_columns]
    column_times = _measure(dataset, columns, on_columns, answers, settings)
    jsonb_times = _measure(dataset, documents, on_documents, answers, settings)
    rows = [
        [query.name, f"{real:,.1f}", f"{jsonb:,.1f}", f"{jsonb / real:.2f}x"]
        for query, real, jsonb in zip(on_columns, column_times, jsonb_times, strict=True)
    ]
    header = ["query", "columns, ms", "jsonb, ms", "jsonb / columns"]
    if not settings.skip_peers:
        header += ["DuckDB's JSON, ms", "DuckDB / jsonb"]
        timings = _measure_duckdb(dataset, documents, on_documents, answers, settings)
        for row, jsonb, timing in zip(rows, jsonb_times, timings, strict=True):
            row += [str(timing), times(timing.milliseconds / jsonb)]
    print_table(header, rows)


def _measure(
    dataset: Dataset, table: Table, queries: list[Query], answers: list[Rows], settings: Settings
) -> list[float]:
    """Each table has a database of its own, for its load time and size."""

    def fill(folder: Path) -> None:
        load = orrery.load(dataset, dataset.workload.schema, folder, settings, tables=[table])
        print(f"- {table.name}: loaded in {load.seconds:.1f} s, peak {megabytes(load.peak_bytes)}")

    name = f"orrery-{table.name}"
    if not settings.reuse:
        dataset.forget(name)
    folder = dataset.cached(name, fill)
    print(f"- {table.name}: {megabytes(orrery.stored_bytes(folder))} on disk", flush=True)
    warm_page_cache(folder)
    with orrery.start(folder, settings) as daemon:
        return [orrery.median_time(daemon, *pair) for pair in zip(queries, answers, strict=True)]


def _measure_duckdb(
    dataset: Dataset, table: Table, queries: list[Query], answers: list[Rows], settings: Settings
) -> list[Timing]:
    def fill(folder: Path) -> None:
        with closing(DuckDb(folder, settings.threads)) as duckdb:
            began = time.perf_counter()
            duckdb.load_tables(dataset, [table])
            print(f"- DuckDB's {table.name}: loaded in {time.perf_counter() - began:.1f} s")

    name = f"duckdb-{table.name}"
    if "duckdb" in settings.time_loads:
        dataset.forget(name)
    folder = dataset.cached(name, fill)
    warm_page_cache(folder)
    with closing(DuckDb(folder, settings.threads)) as duckdb:
        print(f"- DuckDB's {table.name}: {megabytes(duckdb.stored_bytes())} on disk", flush=True)
        return [
            race([duckdb], query, answer)[duckdb.name]
            for query, answer in zip(queries, answers, strict=True)
        ]
