"""How rollups scale, and what they cost those who do not gain by them."""

import shutil
import statistics
import time
from pathlib import Path

from bench import orrery, tiles
from bench.report import print_ratios, print_table, times
from bench.settings import RUNS, Settings
from harness.daemon import Daemon

GROWTH = 10
ROWS_PER_INSERT = 30_000_000
TILE_RUNS = 500
LEARNING_VIEWS = 10
UNSERVED_ROUNDS = 30
TURN_MILLISECONDS = 100

NARROW_SCHEMA = """
    CREATE TABLE shop (id integer PRIMARY KEY, region integer);
    INSERT INTO shop SELECT i, i % 25 FROM generate_series(0, 999) n(i);
    CREATE TABLE sale (at timestamp, shop integer REFERENCES shop, units integer)
      WITH (sort_key = 'at');
"""
NARROW_TILES = {
    "whole days": "SELECT date_trunc('month', at), sum(units) FROM sale "
    "WHERE at >= DATE '2022-01-01' + {n} % 180 AND sale.shop.region = {n} % 23 GROUP BY 1",
    "ragged ends": "SELECT sale.shop.region, count(*) FROM sale "
    "WHERE at >= TIMESTAMP '2022-01-01' + {n} * INTERVAL '7919 seconds' GROUP BY 1",
    "no time": "SELECT units, count(*) FROM sale WHERE shop BETWEEN {n} AND {n} + 400 GROUP BY 1",
}


def growth(settings: Settings, scratch: Path) -> None:
    small = _narrow_tile_times(settings, scratch / "small", settings.rows)
    large = _narrow_tile_times(settings, scratch / "large", GROWTH * settings.rows)
    print_ratios((f"{GROWTH * settings.rows:,} rows", f"{settings.rows:,} rows"), large, small)


def _narrow_tile_times(settings: Settings, folder: Path, rows: int) -> dict[str, float]:
    """The rows span one year, however many they are."""
    microseconds = 365 * 86_400_000_000 // rows
    scripts = {
        name: [sql.format(n=n) for n in range(TILE_RUNS)] for name, sql in NARROW_TILES.items()
    }
    with orrery.start(folder, settings) as daemon:
        daemon.execute(NARROW_SCHEMA)
        for first in range(0, rows, ROWS_PER_INSERT):
            last = min(rows, first + ROWS_PER_INSERT) - 1
            daemon.execute(
                "INSERT INTO sale SELECT TIMESTAMP '2022-01-01' + "
                f"i * INTERVAL '{microseconds} microseconds', i * 7919 % 1000, i % 7 "
                f"FROM generate_series({first}::bigint, {last}) n(i)"
            )
        daemon.run("compact")
        answers = {script[-1]: sorted(daemon.query(script[-1])) for script in scripts.values()}
        daemon.stop()
    with orrery.start(folder, settings, learning=True) as daemon:
        for _ in range(3):
            for script in scripts.values():
                orrery.statement_times(daemon, script[:LEARNING_VIEWS])
            _wait_for_rollups(daemon)
        for sql, expected in answers.items():
            if sorted(daemon.query(sql)) != expected:
                raise orrery.WrongAnswerError(f"{sql} differs from the scan")
        return {
            name: statistics.median(orrery.statement_times(daemon, script))
            for name, script in scripts.items()
        }


def _wait_for_rollups(daemon: Daemon) -> None:
    """Until nothing more is learned or built."""
    before = None
    while (now := daemon.query("SELECT coverage, pieces_built FROM system.rollups")) != before:
        before = now
        time.sleep(2)


def _in_turns(daemons: list[Daemon], sql: str) -> list[float]:
    """Each one's median time. They go first by turns, and a short query runs more often."""
    (once,) = orrery.statement_times(daemons[0], [sql])
    runs = [sql] * (1 + int(TURN_MILLISECONDS / once))
    taken: dict[Daemon, list[float]] = {daemon: [] for daemon in daemons}
    for turn in range(UNSERVED_ROUNDS):
        for daemon in daemons[:: -1 if turn % 2 else 1]:
            taken[daemon] += orrery.statement_times(daemon, runs)
    return [statistics.median(each) for each in taken.values()]


def costs(settings: Settings, scratch: Path) -> None:
    """Two servers take turns, of which one has learned the dashboard."""
    datasets = [settings.dataset(name) for name in tiles.SOURCES]
    for dataset in datasets:
        orrery.load(dataset, dataset.workload.schema, scratch / "loaded", settings)
    # Both read copies, since how a file was written decides how the page cache holds it.
    for name in ("with", "without"):
        shutil.copytree(scratch / "loaded", scratch / name)
    shutil.rmtree(scratch / "loaded")
    with (
        orrery.start(scratch / "without", settings) as plain,
        orrery.start(scratch / "with", settings, learning=True) as learned,
    ):
        views = [tile.sql for tile in tiles.Viewer(settings.seed).views(LEARNING_VIEWS)]
        queries = [query for each in datasets for query in each.queries() + each.queries("further")]
        for _ in range(3):
            orrery.statement_times(learned, views + [query.sql for query in queries] * RUNS)
            _wait_for_rollups(learned)
        unserved = {
            query.name: query.sql
            for query in queries
            if "Rollup: none serves" in learned.explain(query.sql)
        }
        times_of = {name: _in_turns([learned, plain], sql) for name, sql in unserved.items()}
        first, second = ({name: times_of[name][side] for name in unserved} for side in range(2))
        print_ratios(("beside rollups", "without"), first, second)

        sample = datasets[-1]
        facts = sample.workload.tables[-1]
        seconds: list[list[float]] = [[], []]
        for _ in range(3):
            for daemon, runs in zip((learned, plain), seconds, strict=True):
                began = time.perf_counter()
                daemon.run("load", facts.name, sample.csv(facts))
                runs.append(time.perf_counter() - began)
                _wait_for_rollups(daemon)
    slow, quick = map(statistics.median, seconds)
    print_table(
        ["append", "beside rollups, s", "without, s", "ratio"],
        [[facts.name, f"{slow:.2f}", f"{quick:.2f}", times(slow / quick)]],
    )
