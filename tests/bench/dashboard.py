"""Plays a dashboard on changing tables: from learned rollups, from the rows, and on the peers."""

import itertools
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from operator import attrgetter
from pathlib import Path

from bench import orrery, tiles
from bench.clickhouse_peer import ClickHouse
from bench.dataset import Dataset, warm_page_cache
from bench.duckdb_peer import DuckDb
from bench.peer import Peer, PeerError
from bench.reference import LIMIT_SECONDS
from bench.report import print_table, times
from bench.settings import RUNS, Settings
from bench.tiles import Tile, Viewer
from bench.workload import Query, read_queries
from harness.answers import Rows, ordered_difference
from harness.daemon import Daemon
from harness.waiting import meanwhile

LEARNING_SECONDS = 30
PLAYING_SECONDS = 60
"""Any minute holds one change of the dimensions."""
VIEWS_PER_CONNECTION = 10
VIEWERS = 32

Times = Mapping[str, Sequence[float]]


class FlatClickHouse(ClickHouse):
    name = "Projections"

    def load(self, dataset: Dataset) -> None:
        super().load(dataset)
        queries = read_queries(tiles.FOLDER, f"{dataset.workload.name}.flat")
        (setup,) = (query for query in queries if query.name == "setup")
        for sql in [*setup.peer_forms, "OPTIMIZE TABLE flat FINAL"]:
            self._query(sql)


def play(settings: Settings, scratch: Path) -> None:
    viewer = Viewer(settings.seed)
    for dataset in map(settings.dataset, tiles.SOURCES):
        orrery.load(dataset, dataset.workload.schema, scratch, settings)

    sample = viewer.views(1 + RUNS)
    duckdb, answers = _on_peer(DuckDb, settings, sample, attrgetter("sql"))
    peers = {"DuckDB": duckdb}
    if not settings.skip_peers:
        peers["ClickHouse"], flat = _on_peer(
            FlatClickHouse, settings, sample, attrgetter("flat_sql")
        )
        for tile, expected in answers.items():
            if difference := ordered_difference(expected, flat[tile]):
                raise PeerError(f"ClickHouse's {tile.name} differs from DuckDB's: {difference}")

    warm_page_cache(scratch)
    with orrery.start(scratch, settings) as daemon:
        _check(daemon, answers)
        with _changing(daemon):
            scanned = _play(daemon, viewer, seconds=5)
            scanning_rate = _tiles_per_second(daemon, viewer, views_each=1)
        daemon.stop()

    with orrery.start(scratch, settings, learning=True) as daemon:
        with _changing(daemon):
            _play(daemon, viewer, LEARNING_SECONDS)
            served = _play(daemon, viewer, PLAYING_SECONDS)
            serving_rate = _tiles_per_second(daemon, viewer, views_each=20)
        last_answers = {tile: daemon.query(tile.sql) for tile in viewer.views(2)}
        print(daemon.run("sql", "SELECT * FROM system.rollups").stdout)
        daemon.stop()
    with orrery.start(scratch, settings) as daemon:
        _check(daemon, {tile: _with_doubles(rows) for tile, rows in last_answers.items()})

    _print_times(served, {"the scan": scanned, **peers})
    print(
        f"- {VIEWERS} viewers get {serving_rate:,.0f} tiles a second, "
        f"and {scanning_rate:,.0f} from the scan"
    )


def _on_peer(
    engine: type[Peer], settings: Settings, sample: Sequence[Tile], sql_of: Callable[[Tile], str]
) -> tuple[Times, dict[Tile, Rows]]:
    """Each tile's times after its warm-up, on tables that do not change, and all answers."""
    taken = defaultdict(list)
    answers = {}
    for source in tiles.SOURCES:
        dataset = settings.dataset(source)
        warm_page_cache(engine.folder(dataset, settings.threads))
        with closing(engine.open(dataset, settings.threads)) as peer:
            for tile in (tile for tile in sample if tile.source == source):
                began = time.perf_counter()
                answers[tile] = peer.run(sql_of(tile), LIMIT_SECONDS)
                taken[tile.name].append(1000 * (time.perf_counter() - began))
    return {name: each[1:] for name, each in taken.items()}, answers


def _check(daemon: Daemon, answers: Mapping[Tile, Rows]) -> None:
    for tile, expected in answers.items():
        orrery.check(daemon, Query(tile.name, tile.sql, []), expected)


def _with_doubles(rows: Rows) -> Rows:
    """Printed values, with those that may differ in their last digits as numbers."""

    def read(value: object) -> object:
        return float(str(value)) if len(str(value).partition(".")[2]) > 6 else value

    return [[read(value) for value in row] for row in rows]


def _changing(daemon: Daemon) -> AbstractContextManager[None]:
    """Appends each second, and changes the dimensions each minute."""

    def change(done: threading.Event) -> None:
        began = time.monotonic()
        for second in itertools.count(1):
            if done.wait(began + second - time.monotonic()):
                return
            daemon.execute(tiles.append(second))
            if second % 60 == 0:
                daemon.execute(tiles.dimension_change(second // 60))

    return meanwhile(change)


def _play(daemon: Daemon, viewer: Viewer, seconds: float) -> Times:
    taken = defaultdict(list)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        views = viewer.views(VIEWS_PER_CONNECTION)
        milliseconds = orrery.statement_times(daemon, [tile.sql for tile in views])
        for tile, took in zip(views, milliseconds, strict=True):
            taken[tile.name].append(took)
    return taken


def _tiles_per_second(daemon: Daemon, viewer: Viewer, views_each: int) -> float:
    scripts = [[tile.sql for tile in viewer.views(views_each)] for _ in range(VIEWERS)]
    return orrery.statements_per_second(daemon, scripts)


def _print_times(served: Times, others: Mapping[str, Times]) -> None:
    """Means, unlike medians, count the tiles that met stale pieces."""
    engines = {"rollups": served, **others}
    means = {
        engine: [statistics.fmean(taken[name]) for name in served]
        for engine, taken in engines.items()
    }
    overall = [statistics.geometric_mean(each) for each in means.values()]
    rows = [
        [name, *(f"{mean:,.2f}" for mean in row)]
        for name, *row in zip(served, *means.values(), strict=True)
    ]
    rows.append(["geometric mean", *(f"{mean:,.2f}" for mean in overall)])
    rows.append(["over the rollups'", *(times(mean / overall[0]) for mean in overall)])
    print_table(["mean ms", *engines], rows)
    every = [took for each in served.values() for took in each]
    percentiles = statistics.quantiles(every, n=100)
    print(
        f"- Of {len(every):,} tiles from rollups, the median took {percentiles[49]:.2f} ms "
        f"and the 99th percentile {percentiles[98]:.2f} ms"
    )
