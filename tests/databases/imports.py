"""Runs `orrery import`, and the commands that it proposes when it stops."""

import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from databases.servers import MariaDb, Postgres
from harness.daemon import BIN, CommandError, Daemon

Source = Postgres | MariaDb


def run_import(daemon: Daemon, source: Source, *arguments: str) -> subprocess.CompletedProcess[str]:
    return daemon.run("import", source.url(), *arguments)


@dataclass
class Stop:
    message: str

    def follow(self, word: str = "") -> None:
        """Pastes into a shell the commands of the first remedy that has `word`."""
        remedies = [
            re.findall(r"(?m)^  (orrery .*)$", part) for part in self.message.split("\nor\n")
        ]
        script = next("\n".join(lines) for lines in remedies if any(word in x for x in lines))
        path = f"{BIN}:{os.environ['PATH']}"
        done = subprocess.run(
            ["sh", "-ec", script], env={**os.environ, "PATH": path}, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise CommandError(done.stderr)


def stopped(daemon: Daemon, source: Source, *arguments: str, match: str) -> Stop:
    with pytest.raises(CommandError, match=match) as error:
        run_import(daemon, source, *arguments)
    return Stop(str(error.value))


def assert_equal(daemon: Daemon, source: Source, *tables: str) -> None:
    """The same rows, whatever their order."""
    for table in tables:
        sql = f"SELECT * FROM {table}"
        assert sorted(daemon.query(sql), key=repr) == sorted(source.texts(sql), key=repr)
