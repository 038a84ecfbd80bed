"""The choices of one run of the benchmark."""

from dataclasses import dataclass
from pathlib import Path

from bench.dataset import Dataset
from bench.workload import Workload

RUNS = 5
"""Timed runs of each query, after one warm-up."""


@dataclass(frozen=True)
class Settings:
    rows: int
    seed: int
    cache: Path
    threads: int
    memory_limit: str | None
    queries: str
    only: str
    skip_peers: bool
    reuse: bool
    time_loads: list[str]
    chart: Path | None
    prepare: bool

    def dataset(self, workload: str) -> Dataset:
        return Dataset(Workload(workload), self.rows, self.seed, self.cache.resolve())
