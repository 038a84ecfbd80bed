"""A real orreryd on a free loopback port, driven through the real orrery command."""

import copy
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Self

from harness.csv_text import Row, parse_csv

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("ORRERY_BIN", ROOT / "build" / "bin")).resolve()
START_SECONDS = 300
STOP_SECONDS = 60


class CommandError(Exception):
    """The orrery command reported an error. The message is its standard error."""


class CrashError(Exception):
    """The daemon or the command ended in a way that no input should cause."""


class Daemon:
    """Keeps its data in `folder`/data and its log in `folder`/orreryd.log."""

    def __init__(self, folder: Path, *flags: str, command_seconds: float = 120) -> None:
        self.data = folder / "data"
        self.log = folder / "orreryd.log"
        self.flags = flags
        self.token = ""
        self.command_seconds = command_seconds
        folder.mkdir(parents=True, exist_ok=True)
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def start(self, address: str = "127.0.0.1:0") -> None:
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [BIN / "orreryd", "--data", self.data, "--listen", address, *self.flags],
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        deadline = time.monotonic() + START_SECONDS
        while not (found := re.search(r"listening on (\S+:\d+)\D", self._log_text())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise CrashError(f"orreryd did not start:\n{self._log_text()}")
            time.sleep(0.002)
        self.address = found[1]

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])

    @property
    def dsn(self) -> str:
        """A libpq connection string."""
        return f"host=127.0.0.1 port={self.port} user=tester dbname=orrery"

    def stop(self) -> None:
        """Shuts down as a service manager would, and insists on a clean exit."""
        self.process.send_signal(signal.SIGTERM)
        if self.process.wait(STOP_SECONDS) != 0:
            raise self._crash()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self, *flags: str) -> None:
        """Any flags replace those of the last start."""
        self.stop()
        self.flags = flags or self.flags
        self.start()

    def signed_in(self, token: str) -> Self:
        """Runs commands with this token, until the daemon restarts."""
        other = copy.copy(self)
        other.token = token
        return other

    def command(self, *arguments: str | Path) -> list[str | Path]:
        return [BIN / "orrery", "--server", self.address, *arguments]

    def run(self, *arguments: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs `orrery ARGUMENTS`, and raises CommandError if that fails."""
        command = self.command(*arguments)
        # Bytes, because text mode would rewrite the carriage returns inside values.
        raw = subprocess.run(
            command,
            input=stdin.encode(),
            capture_output=True,
            timeout=self.command_seconds,
            env={**os.environ, "ORRERY_TOKEN": self.token} if self.token else None,
        )
        stdout, stderr = raw.stdout.decode(), raw.stderr.decode(errors="replace")
        if self.process.poll() is not None:
            raise self._crash()
        if raw.returncode < 0:
            raise CrashError(f"orrery died of signal {-raw.returncode}:\n{stderr}")
        if raw.returncode != 0:
            raise CommandError(stderr)
        return subprocess.CompletedProcess(command, 0, stdout, stderr)

    def execute(self, sql: str) -> str:
        """Runs one statement or a script, and returns its results as CSV."""
        return self.run("sql", "--format", "csv", stdin=sql).stdout

    def query(self, sql: str) -> list[Row]:
        """The rows of one query, without the header: text as printed, and None for NULL."""
        return parse_csv(self.execute(sql))[1:]

    def explain(self, sql: str) -> str:
        return "\n".join(line or "" for (line,) in self.query(f"EXPLAIN {sql}"))

    def join_methods(self, sql: str) -> list[str]:
        """The method of each join, in the order of EXPLAIN."""
        return re.findall(r"(?i)\b(ordinal|as-of|attached|merge|lookup|hash)\b", self.explain(sql))

    def load_text(self, table: str, csv: str, *options: str) -> str:
        """Loads the text of a CSV file, and returns the load's report."""
        path = self.data.with_name(f"{table}.csv")
        path.write_bytes(csv.encode())
        done = self.run("load", table, path, *options)
        return done.stdout + done.stderr

    def _log_text(self) -> str:
        return self.log.read_text(errors="replace")

    def _crash(self) -> CrashError:
        status = self.process.returncode
        return CrashError(f"orreryd ended with status {status}:\n{self._log_text()[-4000:]}")
