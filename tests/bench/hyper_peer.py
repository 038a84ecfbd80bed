"""Tableau's Hyper, in a process of its own that sends no usage data."""

import threading
import time
from importlib.metadata import version
from pathlib import Path

from tableauhyperapi import (
    Connection,
    CreateMode,
    HyperException,
    HyperProcess,
    Telemetry,
    escape_string_literal,
)

from bench.dataset import Dataset
from bench.peer import Peer, PeerError
from harness.answers import Rows


class Hyper(Peer):
    name = "Hyper"
    version = version("tableauhyperapi")

    def __init__(self, folder: Path, threads: int) -> None:
        self.file = folder / "data.hyper"
        self.process = HyperProcess(
            Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU,
            parameters={"log_config": "", "hard_concurrent_query_thread_limit": str(threads)},
        )
        self.connection = Connection(
            self.process.endpoint, self.file, CreateMode.CREATE_IF_NOT_EXISTS
        )

    def load(self, dataset: Dataset) -> None:
        for table in dataset.workload.tables:
            columns = ", ".join(f"{name} {kind}" for name, kind in table.column_types.items())
            self.connection.execute_command(
                f"CREATE TABLE {table.name} AS SELECT * "
                f"FROM external({escape_string_literal(str(dataset.csv(table)))}, "
                f"COLUMNS => DESCRIPTOR({columns}), FORMAT => 'csv', HEADER => true) "
                f"ORDER BY {', '.join(table.order)}"
            )

    def run(self, sql: str, limit_seconds: float) -> Rows:
        deadline = time.monotonic() + limit_seconds
        timer = threading.Timer(limit_seconds, self.connection.cancel)
        timer.start()
        try:
            rows: Rows = self.connection.execute_list_query(sql)
            return rows
        except HyperException as error:
            if time.monotonic() >= deadline:
                raise TimeoutError from error
            raise PeerError(str(error)) from error
        finally:
            timer.cancel()

    def stored_bytes(self) -> int:
        return self.file.stat().st_size

    def close(self) -> None:
        self.connection.close()
        self.process.close()
