"""Random changes of rows and definitions, with kills: after each run, the copy is equal.

`ORRERY_MIRROR_SEEDS=100-200` tries those seeds. A seed fixes the source, the mode and the changes,
but not the moments of the kills.
"""

import os
import re
import shlex
import subprocess
import time
from collections import Counter
from datetime import datetime
from decimal import Decimal
from itertools import product
from random import Random

import pytest

from databases.follower import Follower
from databases.random_shop import RandomShop
from harness.csv_text import parse_csv
from harness.daemon import CommandError

WATERMARKS = ["--watermark", "sale.{}", "--watermark", "visit.updated", "--watermark", "note.id"]
MODES = {
    "whole": [],
    "mirror": WATERMARKS,
    "keep": [*WATERMARKS[:4], "--deletes", "keep"],
    "time-key": ["--time-key", "product.since", "--fact-time", "sale.sold"],
    "full": [*WATERMARKS, "--full"],
}
TRIALS = [
    *product(MODES, ["libpq", "mariadb"]),
    ("follow-whole", "libpq"),
    ("follow-time-key", "libpq"),
    ("mirror", "postgres_odbc"),
]
FIRST_SEED, LAST_SEED = os.environ.get("ORRERY_MIRROR_SEEDS", f"0-{len(TRIALS) - 1}").split("-")
ROUNDS = 8 if "ORRERY_MIRROR_SEEDS" in os.environ else 3


def canonical(kind, text):
    if text is None or kind in ("text", "varchar(9)", "mood"):
        return text
    if kind == "date" or kind.startswith("timestamp"):
        return datetime.fromisoformat(text.removesuffix("+00"))
    return float(text) if kind == "double precision" else Decimal(text)


def counted(table, rows):
    kinds = table.columns.values()
    return Counter(tuple(map(canonical, kinds, row)) for row in rows)


def remedy(error):
    """The arguments of each command of the first way on that a stopped run offers."""
    first = re.split(r"(?m)^or$", str(error))[0]
    return [shlex.split(line) for line in re.findall(r"(?m)^ +orrery (.*)$", first)]


class Trial:
    def __init__(self, daemon, source, mode, seed):
        self.daemon, self.source, self.mode = daemon, source, mode
        self.shop = RandomShop(source, seed)
        self.random = Random(-seed)
        column = self.random.choice(["id", "updated"])
        self.flags = [flag.format(column) for flag in MODES[mode.removeprefix("follow-")]]
        self.run_seconds = 0.1
        self.follower = None
        # The keys of rows that must stay in the copy, and each product's prices by day.
        self.kept = {}
        self.prices = {}

    def arguments(self):
        as_of = ["--as-of", str(self.shop.day)] if self.mode == "time-key" else []
        follow = ["--follow"] if self.follower else []
        return ["import", self.source.url(), *follow, *self.flags, *as_of]

    def run(self):
        began = time.monotonic()
        self.run_with_remedies([self.arguments()])
        self.run_seconds = time.monotonic() - began

    def run_with_remedies(self, commands):
        for _ in range(20):
            try:
                for command in commands:
                    self.shop.log.append(f"-- orrery {shlex.join(command)}")
                    self.run_command(command)
                return
            except CommandError as error:
                self.shop.log.append(f"/* {error} */")
                if not (offered := remedy(error)) or offered == commands:
                    raise
                commands = offered
        pytest.fail("The remedies do not end.")

    def run_command(self, arguments):
        if "--server" in arguments:
            at = arguments.index("--server")
            arguments = arguments[:at] + arguments[at + 2 :]
        if "--follow" not in arguments:
            self.daemon.run(*arguments)
            return
        if self.follower.process.poll() is not None:
            self.follower.arguments = arguments
            self.follower.start()
        self.follower.catch_up()

    def strike(self, kill_client):
        victim = self.random.choice(["client", "daemon", "connection"])
        self.shop.log.append(f"-- The {victim} is killed.")
        if victim == "client":
            kill_client()
        elif victim == "daemon":
            self.daemon.kill()
            self.daemon.start(self.daemon.address)
        else:
            self.source.drop_connections()

    def run_and_kill(self):
        """Whenever it ends, the tables are all as they were or all as in the source."""
        before = self.keys(self.daemon.query)
        command = self.daemon.command(*self.arguments())
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            time.sleep(self.random.random() * self.run_seconds)
            self.strike(run.kill)
        assert run.returncode in (0, 1, -9)
        after = self.keys(self.daemon.query)
        assert self.mode == "keep" or after in (before, self.keys(self.source.texts))

    @staticmethod
    def keys(query):
        return sorted(query("SELECT 0, id, 0 FROM sale UNION ALL SELECT 1, sale, part FROM line"))

    def check(self):
        script = "".join(f"SELECT *, 'row' AS start FROM {t.name};" for t in self.shop.tables)
        results = []
        for *row, mark in parse_csv(self.daemon.execute(script)):
            if mark == "start":
                results.append([row])
            elif mark == "row":
                results[-1].append(row)
        for table, (header, *rows) in zip(self.shop.tables, results, strict=True):
            assert set(header) - {"since"} == set(table.columns), table.name
            found = counted(table, ([row[header.index(n)] for n in table.columns] for row in rows))
            query = f"SELECT {', '.join(table.columns)} FROM {table.name}"
            wanted = counted(table, self.source.texts(query))
            extra = found - wanted
            assert not wanted - found, f"{table.name} lacks rows, and has {extra}"
            assert sorted(row[0] for row in extra.elements()) == self.extra_keys(table, wanted)
        self.check_join()

    def extra_keys(self, table, wanted):
        """The keys of the rows that the copy should have, and the source has no longer."""
        present = {row[0] for row in wanted}
        if self.mode != "keep":
            return []
        if table.name == "product":
            referenced = self.daemon.query("SELECT DISTINCT product FROM sale WHERE product > 0")
            return sorted({Decimal(key) for (key,) in referenced} - present)
        if table.name not in ("sale", "visit"):
            return []
        self.kept[table.name] = self.kept.get(table.name, set()) | present
        return sorted(self.kept[table.name] - present)

    def check_join(self):
        """Every sale finds its product, at the price of its own day if that has versions."""
        join = "SELECT sale.id, price FROM sale JOIN product ON sale.product = product.id"
        found, wanted = dict(self.daemon.query(join)), dict(self.source.texts(join))
        assert wanted.keys() <= found.keys()
        if self.mode != "time-key":
            return
        for key, price in self.source.texts("SELECT id, price FROM product"):
            self.prices.setdefault(key, {})[str(self.shop.day)] = price
        for sale, key, sold in self.source.texts("SELECT id, product, sold FROM sale"):
            if days := self.prices.get(key):
                day = max((day for day in days if day <= sold), default=min(days))
                assert found[sale] == days[day], f"the price in sale {sale}"

    def change(self):
        self.shop.change(
            definitions=self.random.choice([0, 1, 2, 4]), rows=self.random.randint(1, 9)
        )

    def import_repeatedly(self):
        self.run()
        self.check()
        # The rest are remembered.
        self.flags = [flag for flag in self.flags if flag == "--full"]
        for _ in range(ROUNDS):
            self.change()
            if self.random.random() < 0.5:
                self.run_and_kill()
                # These modes' models must know of every state that was copied.
                if self.mode not in ("keep", "time-key") and self.random.random() < 0.5:
                    self.change()
            self.run()
            self.check()

    def follow(self):
        with Follower(self.daemon, self.source, *self.flags) as self.follower:
            self.run()
            self.check()
            for _ in range(ROUNDS):
                self.change()
                if self.random.random() < 0.6:
                    time.sleep(self.random.random() * self.run_seconds)
                    self.strike(self.follower.kill)
                    self.change()
                self.run()
                self.check()


@pytest.mark.parametrize(
    ("seed", "mode", "route"),
    [(seed, *TRIALS[seed % len(TRIALS)]) for seed in range(int(FIRST_SEED), int(LAST_SEED) + 1)],
)
def test_the_copy_is_equal_after_each_run(daemon, request, seed, mode, route):
    trial = Trial(daemon, request.getfixturevalue(route), mode, seed)
    try:
        trial.follow() if mode.startswith("follow") else trial.import_repeatedly()
    finally:
        print(*(line[:600] for line in trial.shop.log), sep=";\n")
