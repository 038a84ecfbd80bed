"""A workload's data at one size and seed, generated once into a cache folder."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.workload import WORKLOADS, Query, Table, Workload, read_queries
from harness.daemon import ROOT

TPC_ROWS_PER_SCALE_FACTOR = 6_000_000


@dataclass(frozen=True)
class Dataset:
    workload: Workload
    rows: int
    seed: int
    cache: Path

    @property
    def folder(self) -> Path:
        return self.cache / f"{self.workload.data_name}-{self.rows}-{self.seed}"

    def csv(self, table: Table) -> Path:
        return self.cached("csv", self._generate) / f"{table.name}.csv"

    def parquet(self, table: Table) -> Path:
        return self.cached("parquet", self._convert_to_parquet) / f"{table.name}.parquet"

    def queries(self, stem: str = "queries") -> list[Query]:
        if self.workload.name == "tpcds":
            return read_queries(self.cached("texts", self._fetch_tpcds_texts), stem)
        return self.workload.queries(stem)

    def cached(self, name: str, make: Callable[[Path], None]) -> Path:
        """The folder `name`, which `make` fills unless an earlier call ran to its end."""
        folder = self.folder / name
        if not self._finished(name).exists():
            self.forget(name)
            folder.mkdir(parents=True)
            make(folder)
            self._finished(name).touch()
        return folder

    def forget(self, name: str) -> None:
        self._finished(name).unlink(missing_ok=True)
        shutil.rmtree(self.folder / name, ignore_errors=True)

    def _finished(self, name: str) -> Path:
        return self.folder / f"{name}.finished"

    def _generate(self, folder: Path) -> None:
        if self.workload.name in ("tpch", "tpcds"):
            generator = Path(sys.executable).with_name("tpcgen-cli")
            scale = str(self.rows / TPC_ROWS_PER_SCALE_FACTOR)
            options = [self.workload.name, "csv", "--quiet", "--scale-factor", scale]
            subprocess.run([generator, *options, "--output-dir", folder], check=True)
            return
        spill = str(folder / "spill")
        with duckdb.connect(config={"memory_limit": "8GB", "temp_directory": spill}) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute(f"SET VARIABLE rows = {self.rows}; SET VARIABLE seed = {self.seed}")
            database.execute((WORKLOADS / "random.sql").read_text())
            database.execute((self.workload.folder / "generate.sql").read_text())
            for table in self.workload.tables:
                database.table(table.name).write_csv(str(folder / f"{table.name}.csv"))

    def _fetch_tpcds_texts(self, folder: Path) -> None:
        """They are not ours to keep in the repository."""
        venv = [ROOT / "tests/harness/venv", self.workload.folder / "requirements.txt"]
        environment = {**os.environ, "ORRERY_VENV": str(self.cache / "tpcds-venv")}
        with (folder / "queries.sql").open("w") as file:
            subprocess.run(
                [*venv, "python", "-m", "bench.tpcds_texts"],
                env=environment,
                stdout=file,
                check=True,
            )

    def _convert_to_parquet(self, folder: Path) -> None:
        with duckdb.connect() as database:
            database.execute("SET enable_progress_bar = false")
            for table in self.workload.tables:
                rows = database.read_csv(self.csv(table), header=True, columns=table.column_types)
                rows.write_parquet(str(folder / f"{table.name}.parquet"))


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]


def size_in_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in files_in(folder))


def warm_page_cache(folder: Path) -> None:
    for path in files_in(folder):
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass


def drop_page_cache(folder: Path) -> None:
    for path in files_in(folder):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
