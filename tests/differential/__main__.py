"""Runs more seeds than the test suite does, and writes each failure as a SQL test file."""

import argparse
import sys
import tempfile
from pathlib import Path

import psycopg

from differential.pair import Mismatch, Pair
from differential.rollup_trial import run_rollup_trial
from differential.trial import run_trial
from harness.daemon import ROOT, CommandError, CrashError, Daemon
from harness.postgres import postgres_server


def run_seed(postgres: str, seed: int, queries_per_round: int, with_rollups: bool) -> Pair:
    with (
        tempfile.TemporaryDirectory(prefix="orrery-differential-") as folder,
        Daemon(Path(folder)) as daemon,
        psycopg.connect(postgres) as connection,
    ):
        pair = Pair(daemon, connection)
        try:
            (run_rollup_trial if with_rollups else run_trial)(pair, seed, queries_per_round)
        except (CommandError, CrashError) as error:
            pair.mismatches.append(Mismatch(pair.records[-1][:300], str(error), pair.transcript))
        return pair


def main() -> int:
    parser = argparse.ArgumentParser("tests/differential/run", description=__doc__)
    add = parser.add_argument
    add("first", type=int, help="the first seed")
    add("last", type=int, help="the last seed")
    add("--queries", type=int, default=100, help="after each round of changes (%(default)s)")
    add("--rollups", action="store_true", help="force rollups, and repeat queries after changes")
    add("--show", type=int, default=3, help="how many of a seed's shortest failures (%(default)s)")
    add("--output", type=Path, default=ROOT / "build" / "differential", help="for the test files")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    compared = failed = skipped = 0
    with postgres_server() as postgres:
        for seed in range(options.first, options.last + 1):
            pair = run_seed(postgres, seed, options.queries, options.rollups)
            shortest = sorted(pair.mismatches, key=lambda mismatch: len(mismatch.sql))
            for number, mismatch in enumerate(shortest[: options.show], start=1):
                path = options.output / f"seed{seed}-{number}.test"
                path.write_text(mismatch.test_file)
                print(f"{path}\n{mismatch}\n", flush=True)
            compared += pair.compared
            failed += len(pair.mismatches)
            skipped += pair.skipped
    print(f"{compared} queries compared, {failed} failed, {skipped} skipped")
    return 1 if failed else 0


sys.exit(main())
