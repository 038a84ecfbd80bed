"""PostgreSQL's protocol beside PostgreSQL's own: both over loopback TCP, to the same clients."""

import re
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from bench import orrery
from bench.report import print_table
from bench.settings import RUNS, Settings
from harness.postgres import free_port, postgres_server, programs
from harness.postgres_wire import SYNC, Wire, bind, execute, parse, query

SMALL_ROWS = 10_000
STREAMED_ROWS = 1_000_000
IDLE_CONNECTIONS = 1000
PGBENCH_SECONDS = 5

SCHEMA = f"""
CREATE TABLE store (id integer PRIMARY KEY, region text);
CREATE TABLE sales (store integer REFERENCES store, day date, quantity integer);
CREATE TABLE events (id bigint, at timestamp, kind text, price numeric(10,2), share float8);
INSERT INTO store SELECT n, 'region ' || n % 5 FROM generate_series(1, 100) AS s (n);
INSERT INTO sales SELECT 1 + n % 100, date '2024-01-01' + n % 365, n % 47
  FROM generate_series(1, {SMALL_ROWS}) AS s (n);
INSERT INTO events SELECT n, timestamp '2024-01-01' + n * interval '1 second', 'kind ' || n % 50,
  n % 10000 * 0.01, n / 64::float8 FROM generate_series(1, {STREAMED_ROWS}) AS s (n)
"""
STAR = (
    "SELECT region, sum(quantity) FROM sales JOIN store ON store.id = sales.store "
    "WHERE quantity > {} GROUP BY region ORDER BY region"
)
STREAM = "SELECT * FROM events"


def _latency(dsn: str, script: Path, sql: str, mode: str, clients: int = 1) -> float:
    script.write_text(f"\\set least random(0, 40)\n{sql}\n")
    options = ["-n", "-M", mode, "-c", str(clients), "-T", str(PGBENCH_SECONDS), "-f", str(script)]
    report = subprocess.check_output([str(programs() / "pgbench"), *options, dsn], text=True)
    return float(re.findall(r"latency average = ([\d.]+)", report)[0])


def _wire_time(port: int, binary: bool) -> float:
    """The client only counts bytes, so the time is the server's."""
    room = bytearray(1 << 20)
    with Wire.logged_in(port) as wire:
        began = time.perf_counter()
        wire.send(parse(STREAM), bind(results=[binary]), execute(), SYNC)
        tail = b""
        while not tail.endswith(b"Z\0\0\0\5I") and (count := wire.socket.recv_into(room)):
            tail = (tail + room[max(count - 64, 0) : count])[-64:]
        milliseconds = 1000 * (time.perf_counter() - began)
    if f"SELECT {STREAMED_ROWS}\0".encode() not in tail:
        raise orrery.WrongAnswerError(f"the rows ended with {tail!r}")
    return milliseconds


def _psql_time(dsn: str, command: str = STREAM) -> float:
    began = time.perf_counter()
    subprocess.run(["psql", "-XAtc", command, dsn], check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - began)


def _copy_times(dsn: str, file: Path, form: str) -> tuple[float, float]:
    """Out to a file, and from there into an empty table."""
    outward, inward = [], []
    for _ in range(RUNS):
        outward.append(_psql_time(dsn, f"\\copy events TO '{file}' (FORMAT {form})"))
        _psql_time(dsn, "CREATE TABLE copied (LIKE events)")
        inward.append(_psql_time(dsn, f"\\copy copied FROM '{file}' (FORMAT {form})"))
        _psql_time(dsn, "DROP TABLE copied")
    return statistics.median(outward), statistics.median(inward)


def _anonymous_bytes(pid: int) -> int:
    """With its children's, counting once the pages that they share."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = re.findall(r"Pss_Anon:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0]
    return int(own) * 1024 + sum(_anonymous_bytes(int(child)) for child in children)


def _idle_mebibytes(port: int, pid: int) -> float:
    before = _anonymous_bytes(pid)
    with ExitStack() as stack:
        for _ in range(IDLE_CONNECTIONS):
            stack.enter_context(Wire.logged_in(port)).ask(query(STAR.format(0)))
        return (_anonymous_bytes(pid) - before) / 2**20


def _measure(dsn: str, port: int, script: Path) -> dict[str, float]:
    star = STAR.format(":least")
    streamed = f"{STREAMED_ROWS:,} rows"
    times = {
        "SELECT 1, prepared, ms": _latency(dsn, script, "SELECT 1", "prepared"),
        "star query, prepared, ms": _latency(dsn, script, star, "prepared"),
        "star query, simple, ms": _latency(dsn, script, star, "simple"),
        "star query, prepared, 8 clients, ms": _latency(dsn, script, star, "prepared", 8),
        f"{streamed} as text, ms": statistics.median(_wire_time(port, False) for _ in range(RUNS)),
        f"{streamed} in binary, ms": statistics.median(_wire_time(port, True) for _ in range(RUNS)),
        f"{streamed} to psql, ms": statistics.median(_psql_time(dsn) for _ in range(RUNS)),
    }
    for form in "csv", "binary":
        names = (f"{streamed} by COPY {way}, {form}, ms" for way in ("TO", "FROM"))
        times.update(zip(names, _copy_times(dsn, script.with_name("rows"), form), strict=True))
    return times


def postgres_protocol(settings: Settings, scratch: Path) -> None:
    port = free_port()
    options = f"-h 127.0.0.1 -p {port} -N {IDLE_CONNECTIONS + 10}"
    with orrery.start(scratch, settings) as daemon, postgres_server(options):
        answers = []
        for each in daemon.port, port:
            with Wire.logged_in(each) as wire:
                wire.socket.settimeout(None)
                wire.rows(SCHEMA)
                wire.rows("VACUUM ANALYZE")
                answers.append(wire.rows(f"{STAR.format(20)}; {STREAM} ORDER BY id DESC LIMIT 99"))
        if answers[0] != answers[1]:
            raise orrery.WrongAnswerError("the answers differ from PostgreSQL's")
        daemon.run("compact")
        daemon.restart()  # Or the memory that loading has freed would hide that of connections.

        idle = f"{IDLE_CONNECTIONS:,} idle connections, MiB"
        with Wire.logged_in(port) as wire:
            ((folder,),) = wire.rows("SHOW data_directory")
        postmaster = int(Path(folder, "postmaster.pid").read_text().split()[0])
        ours = {idle: _idle_mebibytes(daemon.port, daemon.process.pid)}
        theirs = {idle: _idle_mebibytes(port, postmaster)}
        ours |= _measure(daemon.dsn, daemon.port, scratch / "script")
        theirs |= _measure(f"host=127.0.0.1 port={port} user=postgres", port, scratch / "script")
    rows = [
        [n, f"{ours[n]:,.3f}", f"{theirs[n]:,.3f}", f"{theirs[n] / ours[n]:.1f}x"] for n in ours
    ]
    print_table(["", "Orrery", "PostgreSQL", "ratio"], rows)
