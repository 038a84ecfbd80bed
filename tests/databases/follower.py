"""`orrery import --follow` as a process beside a test."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from databases.servers import Postgres
from harness.daemon import CommandError, CrashError, Daemon

# A follower confirms a position only once the rows and definitions before it are committed.
HAS_CONFIRMED = """
SELECT 1 FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
WHERE database = current_database() AND flush_lsn >= %s"""


class Follower:
    """Leaving the `with` block ends it, and removes the database's slots."""

    def __init__(
        self, daemon: Daemon, source: Postgres, *arguments: str, user: str = "postgres"
    ) -> None:
        self.daemon, self.source = daemon, source
        self.arguments = ["import", source.url(user=user), "--follow", *arguments]
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()
        print(self.log)
        self._folder.cleanup()
        own = "FROM pg_replication_slots WHERE database = current_database()"
        while self.source.query(f"SELECT pg_terminate_backend(active_pid) {own} AND active"):
            time.sleep(0.01)
        self.source.execute(f"SELECT pg_drop_replication_slot(slot_name) {own}")

    @property
    def log(self) -> str:
        """What it has printed since it was last started."""
        return self._log.read_text()

    def start(self) -> None:
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                self.daemon.command(*self.arguments),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def catch_up(self) -> None:
        """Returns once Orrery has all that the source has committed so far."""
        with self.source.connect() as connection:
            [position] = connection.execute("SELECT pg_current_wal_flush_lsn()").fetchall()
            self.wait_until(lambda: connection.execute(HAS_CONFIRMED, position).fetchall())

    def wait_until(self, condition: Callable[[], object]) -> None:
        """Raises CommandError if the follower stops first."""
        deadline = time.monotonic() + self.daemon.command_seconds
        while not condition():
            if self.process.poll() == 1:
                raise CommandError(self.log)
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise CrashError(f"The follower's status is {self.process.poll()}:\n{self.log}")
            time.sleep(0.01)
