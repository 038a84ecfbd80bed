"""Calls a JDBC driver through JdbcShell.java."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


class JdbcError(Exception):
    pass


@contextmanager
def java_in(zone: str, driver: Path) -> Iterator[Callable[..., list[list[str]]]]:
    """A driver remembers Java's zone, so each zone needs a process."""
    command = ["java", "--add-opens=java.base/java.nio=ALL-UNNAMED", f"-Duser.timezone={zone}"]
    command += ["-cp", driver, Path(__file__).with_name("JdbcShell.java")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as java:

        def call(*fields: str) -> list[list[str]]:
            print("\t".join(fields).replace("\n", " "), file=java.stdin, flush=True)
            rows = []
            while (line := java.stdout.readline().removesuffix("\n")).startswith("row\t"):
                rows.append(line.split("\t")[1:])
            if line != "ok":
                raise JdbcError(line)
            return rows

        try:
            yield call
        finally:
            java.kill()
