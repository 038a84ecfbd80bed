"""ClickHouse, embedded as chDB."""

import csv
import io
from pathlib import Path

import chdb
from chdb.session import Session

from bench.dataset import Dataset
from bench.peer import Peer, PeerError
from bench.workload import Table
from harness.answers import Rows

TYPES = {
    "integer": "Int32",
    "bigint": "Int64",
    "text": "String",
    "date": "Date",
    "timestamp": "DateTime64(6, 'UTC')",
    "numeric(12,2)": "Decimal(12, 2)",
}
NULL = r"\N"
SAMPLE_ROWS = 1_000_000
# ClickHouse's manual advises LowCardinality below this many distinct values.
LOW_CARDINALITY = 10_000


class ClickHouse(Peer):
    name = "ClickHouse"
    version = chdb.engine_version

    def __init__(self, folder: Path, threads: int) -> None:
        self.session = Session(str(folder))
        self._query(
            f"SET max_threads = {threads}, max_insert_threads = {threads}, "
            "use_query_cache = 0, use_query_condition_cache = 0"
        )
        self._query("CREATE DATABASE IF NOT EXISTS bench")
        self._query("USE bench")

    def load(self, dataset: Dataset) -> None:
        for table in dataset.workload.tables:
            structure = ", ".join(
                f"{name} Nullable({TYPES[sql_type]})"
                for name, sql_type in table.column_types.items()
            )
            source = f"file($${dataset.csv(table)}$$, CSVWithNames, $${structure}$$)"
            self._query(
                f"CREATE TABLE loading ({self._best_columns(table, source)}) "
                f"ENGINE = MergeTree ORDER BY ({', '.join(table.order)})"
            )
            self._query(f"INSERT INTO loading SELECT * FROM {source}")
            self._query("OPTIMIZE TABLE loading FINAL")
            # A clone links to the merged part alone. The parts before it would triple the folder.
            self._query(f"CREATE TABLE {table.name} CLONE AS loading")
            self._query("DROP TABLE loading SYNC")

    def run(self, sql: str, limit_seconds: float) -> Rows:
        return self._query(f"{sql} SETTINGS max_execution_time = {limit_seconds:.3f}")

    def stored_bytes(self) -> int:
        ((size,),) = self._query("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")
        return int(str(size))

    def close(self) -> None:
        self.session.close()

    def _best_columns(self, table: Table, source: str) -> str:
        """Nullable only where the data needs it, and LowCardinality where that helps."""
        measures = (f"countIf({name} IS NULL), uniq({name})" for name in table.column_types)
        sample = f"SELECT * FROM {source} LIMIT {SAMPLE_ROWS}"
        (profile,) = self._query(f"SELECT {', '.join(measures)} FROM ({sample})")
        counts = iter(int(str(count)) for count in profile)
        columns = []
        for name, sql_type in table.column_types.items():
            nulls, distinct = next(counts), next(counts)
            best = f"Nullable({TYPES[sql_type]})" if nulls else TYPES[sql_type]
            if sql_type == "text" and distinct < LOW_CARDINALITY:
                best = f"LowCardinality({best})"
            columns.append(f"{name} {best}")
        return ", ".join(columns)

    def _query(self, sql: str) -> Rows:
        try:
            text = self.session.query(sql, "CSV").data()
        except RuntimeError as error:
            if "TIMEOUT_EXCEEDED" in str(error):
                raise TimeoutError from error
            raise PeerError(str(error)) from error
        rows = csv.reader(io.StringIO(text))
        return [[None if field == NULL else field for field in row] for row in rows]
