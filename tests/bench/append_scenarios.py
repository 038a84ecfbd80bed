"""What appends cost, to those who write and to those who read."""

import shutil
import statistics
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from bench import orrery
from bench.dataset import files_in
from bench.duckdb_peer import DuckDb
from bench.reference import LIMIT_SECONDS
from bench.report import print_ratios, print_table
from bench.settings import Settings

DAYS = 30
ROWS_PER_APPENDED_ROW = 1000
SMALL_APPENDS = 10_000
SMALL_APPEND_ROWS = 10
APPENDS_PER_REPORT = 1000


def daily_appends(settings: Settings, scratch: Path) -> None:
    dataset = settings.dataset("customer")
    (table,) = dataset.workload.tables
    queries = dataset.queries()
    rows_per_day = settings.rows // ROWS_PER_APPENDED_ROW
    month = replace(dataset, rows=DAYS * rows_per_day, seed=settings.seed + 1).csv(table)
    with closing(DuckDb.open(dataset, settings.threads)) as duckdb:
        duckdb.pretend_append(table, month)
        answers = {query.name: duckdb.run(query.peer_forms[0], LIMIT_SECONDS) for query in queries}

    shutil.copytree(orrery.loaded_folder(dataset, settings)[0], scratch, dirs_exist_ok=True)
    with orrery.start(scratch, settings) as daemon:

        def times() -> dict[str, float]:
            return {q.name: orrery.median_time(daemon, q, answers[q.name]) for q in queries}

        for day in _pieces(month, rows_per_day):
            daemon.load_text(table.name, day)
        appended = times()
        daemon.run("compact")
        print_ratios((f"after {DAYS} appends", "compacted"), appended, times())


def _pieces(csv: Path, rows: int) -> Iterator[str]:
    with csv.open() as lines:
        header = next(lines)
        while piece := "".join(islice(lines, rows)):
            yield header + piece


def small_appends(settings: Settings, scratch: Path) -> None:
    def insert(number: int) -> str:
        rows = (f"({number}, 'sensor {row}', {number * row})" for row in range(SMALL_APPEND_ROWS))
        return f"INSERT INTO readings VALUES {', '.join(rows)}"

    report = []
    with orrery.start(scratch, settings) as daemon:
        daemon.execute(
            "CREATE TABLE readings (tick bigint, sensor text, level bigint) "
            "WITH (sort_key = 'sensor, tick')"
        )
        for done in range(APPENDS_PER_REPORT, SMALL_APPENDS + 1, APPENDS_PER_REPORT):
            statements = [insert(number) for number in range(done - APPENDS_PER_REPORT, done)]
            times = orrery.statement_times(daemon, statements)
            median, slowest = f"{statistics.median(times):.2f}", f"{max(times):.2f}"
            files = sum(1 for _ in files_in(daemon.data))
            report.append([f"{done:,}", median, slowest, str(files)])
        stored = daemon.query("SELECT count(*) FROM readings")
    if stored != [(str(SMALL_APPENDS * SMALL_APPEND_ROWS),)]:
        raise orrery.WrongAnswerError(f"the appends left {stored} rows")
    print_table(["appends", "median commit, ms", "slowest, ms", "files"], report)
