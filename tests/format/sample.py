"""Makes the sample folder of a new format, and prints its digest for test_format.py.

It has the SQL files beside this one, and a table with every encoding.
"""

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import Path

from harness.csv_text import Row, format_csv
from harness.daemon import Daemon

SAMPLES = Path(__file__).parent
# The first block is longer than the 1,024 rows between the anchors of deltas.
BLOCK_ROWS, ROWS = 1100, 1104
BATCH_ID = "first"
START = datetime(2024, 1, 1)


def _noise(row: int, bits: int) -> int:
    return int.from_bytes(hashlib.sha256(str(row).encode()).digest()) % (1 << bits)


# Each column's type, and its value in each row as Orrery prints it.
COLUMNS: dict[str, tuple[str, Callable[[int], object]]] = {
    "position": ("integer", lambda row: row),
    "constant": ("smallint", lambda row: -7),
    "runs": ("date", lambda row: date(2024, 1, 1) + timedelta(days=row // 200 * 7 % 5)),
    "packed": ("integer", lambda row: None if row % 9 == 0 else _noise(row, 5) * 10 - 100),
    "flag": ("boolean", lambda row: "true" if _noise(row, 1) else "false"),
    "wide": ("bigint", lambda row: _noise(row, 35) - 2**34),
    "money": ("numeric(8,2)", lambda row: f"{_noise(row, 3)}.25"),
    "huge": ("numeric(38,0)", lambda row: (row % 3 - 1) * 2**100 + row % 4),
    "scaled": ("double precision", lambda row: _noise(row, 3) + 0.125),
    "raw": ("double precision", lambda row: (1 / 3, "NaN", "-Infinity")[row % 3]),
    "single": ("real", lambda row: 0.1 if row % 2 else None),
    "moment": ("timestamp", lambda row: START + timedelta(seconds=row * 5 + row % 2)),
    "instant": ("timestamptz", lambda row: f"{START - timedelta(hours=row % 4)}+00"),
    "coded": ("text", lambda row: (None, "", "tea", "café crème, twice over")[_noise(row, 2)]),
}


def encoded_rows() -> list[Row]:
    values = ([value(row) for _, value in COLUMNS.values()] for row in range(ROWS))
    return [tuple(None if value is None else str(value) for value in row) for row in values]


def digest(folder: Path) -> str:
    stored = b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())
    return hashlib.sha256(stored).hexdigest()[:32]


def _load_snapshots(daemon: Daemon) -> None:
    """The second omits a column, and has the same keys as the first."""
    whole, partial = "id,amount,note\n1,10,a\n2,20,a\n", "id,amount\n1,10\n2,20\n"
    for month, rows in [(1, whole), (3, partial), (4, whole)]:
        daemon.load_text("club.rate", rows, "--as-of", f"2024-0{month}-01")


def make(target: Path) -> None:
    flags = ["--block-rows", str(BLOCK_ROWS), "--memory-limit", "96M"]
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder), *flags) as daemon:
        daemon.run("sql", "-f", SAMPLES / "shop.sql")
        daemon.run("sql", "-f", SAMPLES / "since_version1.sql")
        daemon.restart()  # This begins another line of history.
        _load_snapshots(daemon)
        daemon.execute(f"CREATE TABLE Encoded ({columns}) WITH (sort_key = 'position')")
        daemon.load_text("Encoded", format_csv([COLUMNS, *encoded_rows()]), "--batch-id", BATCH_ID)
        daemon.execute("REFRESH MATERIALIZED VIEW club.totals")
        daemon.stop()
        # A backup would leave out the rollups.
        shutil.copytree(daemon.data, target, ignore=shutil.ignore_patterns("reserve"))


if __name__ == "__main__":
    make(Path(sys.argv[1]))
    print(digest(Path(sys.argv[1])))
