"""Tables and loads may be larger than --memory-limit."""

import duckdb
import pytest

from harness.answers import ordered_difference
from harness.daemon import CommandError, Daemon
from harness.memory import PeakMemory

LIMIT_MEBIBYTES = 128
ROWS = 3_000_000

SCHEMA = """
CREATE TABLE part (id bigint PRIMARY KEY, kind integer) WITH (sort_key = 'id');
CREATE TABLE reading (
  sensor integer, tick bigint, part_id bigint REFERENCES part, level bigint, remark text
) WITH (sort_key = 'sensor, tick')
"""
TABLES = {
    "part": f"SELECT i * 3 AS id, i % 7 AS kind FROM range({ROWS // 3}) t(i)",
    "reading": f"""
        SELECT hash(i) % 1000 AS sensor, i AS tick, hash(i, 1) % {ROWS} AS part_id,
          (hash(i, 2) >> 8)::bigint AS level, md5(i::text) AS remark FROM range({ROWS}) t(i)""",
}


@pytest.fixture(scope="module")
def oracle():
    with duckdb.connect() as database:
        for name, sql in TABLES.items():
            database.execute(f"CREATE TABLE {name} AS {sql}")
        yield database


@pytest.fixture(scope="module")
def loaded(oracle, tmp_path_factory):
    """The daemon, and the peak of its memory while it loaded and compacted."""
    folder = tmp_path_factory.mktemp("memory")
    with Daemon(folder, "--memory-limit", f"{LIMIT_MEBIBYTES}M", "--threads", "2") as daemon:
        daemon.execute(SCHEMA)
        with PeakMemory(daemon.process.pid) as peak:
            for name in TABLES:
                oracle.table(name).write_csv(str(folder / f"{name}.csv"))
                daemon.run("load", name, folder / f"{name}.csv")
            daemon.run("compact")
        assert (folder / "reading.csv").stat().st_size > LIMIT_MEBIBYTES * 2**20
        yield daemon, peak.bytes


def test_load_stays_within_the_limit(loaded):
    _, peak_bytes = loaded
    assert peak_bytes < LIMIT_MEBIBYTES * 2**20


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sensor, count(*), sum(level), max(remark) FROM reading GROUP BY 1 ORDER BY 1",
        "SELECT kind, count(*) FROM reading JOIN part ON part_id = id GROUP BY 1 ORDER BY 1",
        "SELECT tick, remark FROM reading ORDER BY level DESC LIMIT 5",
        "SELECT tick, remark FROM reading ORDER BY remark OFFSET 2999990",
        "SELECT remark, sum(level) FROM reading GROUP BY 1 ORDER BY 2 DESC LIMIT 5",
    ],
)
def test_query_stays_within_the_limit(loaded, oracle, sql):
    daemon, _ = loaded
    with PeakMemory(daemon.process.pid) as peak:
        rows = daemon.query(sql)

    assert ordered_difference(oracle.execute(sql).fetchall(), rows) is None
    assert peak.bytes < LIMIT_MEBIBYTES * 2**20


def test_rewrite_stays_within_the_limit(loaded):
    daemon, _ = loaded
    total = "SELECT sum(level::numeric), count(part_id.kind) FROM reading"
    before = daemon.query(total)
    with PeakMemory(daemon.process.pid) as peak:
        daemon.execute("ALTER TABLE reading ALTER tick TYPE numeric(20), SET (sort_key = 'level')")

    assert daemon.query(total) == before
    assert peak.bytes < LIMIT_MEBIBYTES * 2**20


def test_dimension_that_cannot_fit_is_refused_and_the_daemon_goes_on(loaded):
    daemon, _ = loaded

    daemon.execute("CREATE TABLE remarks (remark text PRIMARY KEY, level bigint)")
    with pytest.raises(CommandError, match="--memory-limit"):
        daemon.execute("INSERT INTO remarks SELECT remark, level FROM reading")

    assert daemon.query("SELECT count(*) FROM remarks") == [("0",)]
    assert daemon.query("SELECT count(DISTINCT sensor) FROM reading") == [("1000",)]
