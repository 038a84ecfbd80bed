"""What tools ask of pg_catalog, in a database of many tables, beside PostgreSQL."""

import statistics
import subprocess
import time
from pathlib import Path

from bench import orrery
from bench.report import print_table
from bench.settings import RUNS, Settings
from harness.postgres import free_port, postgres_server, programs

TABLES = 2000
VIEWS = 200
ATTRIBUTES = ", ".join(f"a{n} {('text', 'numeric(9,2)', 'date')[n % 3]}" for n in range(18))
SCHEMA = [
    *(
        f"CREATE TABLE t{n} (id integer PRIMARY KEY, up int REFERENCES t{n // 2}, {ATTRIBUTES});"
        for n in range(TABLES)
    ),
    *(f"CREATE VIEW v{n} AS SELECT id, a0, a1 FROM t{n};" for n in range(VIEWS)),
]
COMMANDS = {
    "SELECT 1": "SELECT 1",
    r"\dt": r"\dt",
    r"\d of one table": r"\d t77",
    "one table's columns": "SELECT column_name, data_type FROM information_schema.columns "
    "WHERE table_name = 't77' ORDER BY ordinal_position",
    "all columns": "SELECT relname, attname, format_type(atttypid, atttypmod), "
    "col_description(c.oid, attnum) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid "
    "WHERE relnamespace = 'public'::regnamespace AND attnum > 0 ORDER BY 1, 2",
    "all keys": "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint "
    "WHERE connamespace = 'public'::regnamespace ORDER BY 1",
}


def _psql(dsn: str, script: str) -> tuple[float, str]:
    began = time.perf_counter()
    command = [str(programs() / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", dsn]
    output = subprocess.check_output(command, input=script, text=True)
    return 1000 * (time.perf_counter() - began), output.replace("|postgres", "|orrery")


def catalog(settings: Settings, scratch: Path) -> None:
    port = free_port()
    with orrery.start(scratch, settings) as daemon, postgres_server(f"-h 127.0.0.1 -p {port}"):
        dsns = daemon.dsn, f"host=127.0.0.1 port={port} user=postgres"
        for dsn in dsns:
            _psql(dsn, "\n".join([*SCHEMA, "ANALYZE;"]))
        rows = []
        for name, script in COMMANDS.items():
            runs = [[_psql(dsn, script) for _ in range(RUNS)] for dsn in dsns]
            if runs[0][0][1] != runs[1][0][1]:
                raise orrery.WrongAnswerError(f"{name} differs from PostgreSQL's")
            ours, theirs = (statistics.median(took for took, _ in each) for each in runs)
            rows.append([name, f"{ours:,.1f}", f"{theirs:,.1f}", f"{theirs / ours:.1f}x"])
    print_table(["ms in psql, with its start", "Orrery", "PostgreSQL", "ratio"], rows)
