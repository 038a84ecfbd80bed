"""Loads bytes into the table `t`, from a file or through a pipe."""

import subprocess

from harness.csv_text import Row
from harness.daemon import CommandError, Daemon


def load(daemon: Daemon, content: str | bytes, *flags: str, pipe: bool = False) -> str:
    """Returns the DDL, if any, and the report."""
    data = content.encode() if isinstance(content, str) else content
    path = daemon.data.with_name("input")
    path.write_bytes(data)
    command = daemon.command("load", "t", "-" if pipe else path, *flags)
    done = subprocess.run(command, input=data if pipe else b"", capture_output=True, timeout=120)
    report = (done.stdout + done.stderr).decode()
    assert done.returncode in (0, 1), report
    if done.returncode == 1:
        raise CommandError(report)
    return report


def rows(daemon: Daemon) -> list[Row]:
    return daemon.query("SELECT * FROM t ORDER BY 1")
