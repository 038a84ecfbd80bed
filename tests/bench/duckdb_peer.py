"""DuckDB: the source of right answers, and one of the peers."""

import threading
from pathlib import Path

import duckdb

from bench.dataset import Dataset
from bench.peer import Peer, PeerError
from bench.workload import Table
from harness.answers import Rows

READ_CSV = "read_csv($1, header = true, allow_quoted_nulls = false, columns = $2)"


class DuckDb(Peer):
    name = "DuckDB"
    version = duckdb.__version__

    def __init__(self, folder: Path, threads: int) -> None:
        self.file = folder / "data.duckdb"
        self.database = duckdb.connect(self.file, config={"threads": threads})
        self.database.execute("SET enable_progress_bar = false")
        self.database.execute("SET default_null_order = 'postgres'; SET integer_division = true")

    def load(self, dataset: Dataset) -> None:
        self.load_tables(dataset, dataset.workload.tables)

    def load_tables(self, dataset: Dataset, tables: list[Table]) -> None:
        # No keys are declared: their indexes would only slow the load and grow the file.
        for table in tables:
            order = ", ".join(f'"{column}"' for column in table.order)
            self.database.execute(
                f"CREATE TABLE {table.name} AS FROM {READ_CSV} ORDER BY {order}",
                [str(dataset.csv(table)), table.column_types],
            )
        self.database.execute("CHECKPOINT")

    def pretend_append(self, table: Table, csv: Path) -> None:
        """Lets this connection see the file's rows in the table. The database is not changed."""
        self.database.execute(
            f"CREATE TEMP TABLE appended AS FROM {READ_CSV}", [str(csv), table.column_types]
        )
        self.database.execute(
            f"CREATE TEMP VIEW {table.name} AS FROM data.main.{table.name} UNION ALL FROM appended"
        )

    def run(self, sql: str, limit_seconds: float) -> Rows:
        timer = threading.Timer(limit_seconds, self.database.interrupt)
        timer.start()
        try:
            return self.database.execute(sql).fetchall()
        except duckdb.InterruptException as error:
            raise TimeoutError from error
        except duckdb.Error as error:
            raise PeerError(str(error)) from error
        finally:
            timer.cancel()

    def stored_bytes(self) -> int:
        return self.file.stat().st_size

    def close(self) -> None:
        self.database.close()
