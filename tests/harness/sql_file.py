"""Runs the SQL test files of tests/sql. docs/testing.md describes their format."""

import difflib
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.answers import same_value
from harness.daemon import CommandError, CrashError, Daemon


class MismatchError(Exception):
    """A record did not do what the file says."""


@dataclass(frozen=True)
class Record:
    line: int
    words: list[str]
    body: str
    expected: list[str]


def run_file(path: Path, folder: Path) -> list[str]:
    """Runs the file on a new database in `folder`, and describes each record that fails."""
    failures = []
    with Daemon(folder) as daemon:
        for record in _records(path.read_text()):
            try:
                _run_record(daemon, record)
            except (MismatchError, CommandError, CrashError) as error:
                failures.append(f"{path}:{record.line}:\n{record.body}\n{error}\n")
                # What follows depends on every change having happened.
                changes_nothing = record.words[0] == "query" or record.words[1:] == ["error"]
                if isinstance(error, CrashError) or not changes_nothing:
                    break
    return failures


def _records(text: str) -> Iterator[Record]:
    for block in re.finditer(r"^[^#\n].*(?:\n.+)*", text, re.MULTILINE):
        header, *lines = block[0].split("\n")
        divider = lines.index("----") if "----" in lines else len(lines)
        line = text.count("\n", 0, block.start()) + 1
        yield Record(line, shlex.split(header), "\n".join(lines[:divider]), lines[divider + 1 :])


def _run_record(daemon: Daemon, record: Record) -> None:
    match record.words:
        case ["statement", "ok"]:
            daemon.execute(record.body)
        case ["statement", "error"]:
            _expect_error(daemon, record)
        case ["query", *options]:
            _expect_rows(daemon, record, options)
        case ["load", table, *options]:
            _expect_parts(record.expected, daemon.load_text(table, record.body + "\n", *options))
        case ["compact", *table] if not record.body:
            daemon.run("compact", *table)
        case ["restart", *flags] if not record.body:
            daemon.restart(*flags)
        case _:
            raise MismatchError(f"cannot read the record {shlex.join(record.words)!r}")


def _expect_error(daemon: Daemon, record: Record) -> None:
    if not record.expected:
        raise MismatchError("give part of the expected error after ----")
    try:
        daemon.execute(record.body)
    except CommandError as error:
        _expect_parts(record.expected, str(error))
    else:
        raise MismatchError("succeeded, but an error was expected")


def _expect_parts(parts: list[str], text: str) -> None:
    for part in parts:
        wanted = not part.startswith("!")
        if (part.removeprefix("!") in text) != wanted:
            raise MismatchError(f"expected {part!r} of:\n{text}")


def _expect_rows(daemon: Daemon, record: Record, options: list[str]) -> None:
    actual = ["\t".join(map(cell, row)) for row in daemon.query(record.body)]
    if "contains" in options:
        _expect_parts(record.expected, "\n".join(actual))
        return
    expected = record.expected
    if "rowsort" in options:
        expected, actual = sorted(expected), sorted(actual)
    types = next((option for option in options if option.isupper()), "")
    if len(expected) != len(actual) or not all(
        _same_line(left, right, types) for left, right in zip(expected, actual, strict=True)
    ):
        difference = difflib.unified_diff(expected, actual, "expected", "actual", lineterm="")
        raise MismatchError("\n".join(list(difference)[:40]))


def cell(value: str | None) -> str:
    if value is None:
        return "NULL"
    return value.replace("\t", r"\t").replace("\n", r"\n") or "(empty)"


def _same_line(expected: str, actual: str, types: str) -> bool:
    left, right = expected.split("\t"), actual.split("\t")
    return len(left) == len(right) and all(
        a == b or (types[i : i + 1] == "R" and a != "NULL" and same_value(float(a), b))
        for i, (a, b) in enumerate(zip(left, right, strict=True))
    )


def main(names: list[str]) -> int:
    failed = 0
    for name in names:
        with tempfile.TemporaryDirectory(prefix="orrery-sql-") as folder:
            failures = run_file(Path(name), Path(folder))
        print(*failures, f"{'FAILED' if failures else 'ok'} {name}", sep="\n")
        failed += bool(failures)
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
