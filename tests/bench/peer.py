"""What the benchmark needs of an engine that Orrery is compared with."""

import time
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import Self

from bench.dataset import Dataset
from harness.answers import Rows


class PeerError(Exception):
    """The peer refused a query or could not finish it."""


class Peer(ABC):
    name: str
    version: str

    @abstractmethod
    def __init__(self, folder: Path, threads: int) -> None: ...

    @abstractmethod
    def load(self, dataset: Dataset) -> None:
        """Loads every table from CSV, sorted as in Orrery, and leaves it compacted on disk."""

    @abstractmethod
    def run(self, sql: str, limit_seconds: float) -> Rows:
        """Raises TimeoutError past the limit, and PeerError on any other failure."""

    @abstractmethod
    def stored_bytes(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

    @classmethod
    def folder(cls, dataset: Dataset, threads: int) -> Path:
        """The peer's cached database, loaded first if need be."""

        def load(folder: Path) -> None:
            with closing(cls(folder, threads)) as peer:
                peer.load(dataset)

        return dataset.cached(cls.name.lower(), load)

    @classmethod
    def open(cls, dataset: Dataset, threads: int) -> Self:
        return cls(cls.folder(dataset, threads), threads)

    @classmethod
    def time_load(cls, dataset: Dataset, threads: int) -> float:
        """Loads the peer's database anew, and returns the seconds that it took."""
        dataset.forget(cls.name.lower())
        start = time.perf_counter()
        cls.folder(dataset, threads)
        return time.perf_counter() - start
