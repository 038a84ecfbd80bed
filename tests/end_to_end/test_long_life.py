"""Memory and disk follow the live data.

For the full length: ORRERY_SOAK_DAYS=1000 pytest -s tests/end_to_end/test_long_life.py
"""

import os
import subprocess
import time
from pathlib import Path

import pytest

from harness.daemon import CommandError
from harness.waiting import wait_until

DAYS = int(os.environ.get("ORRERY_SOAK_DAYS", "90"))
KEYS_A_DAY = 4000
LIVE_DAYS = 5


def disk_bytes(daemon):
    sizes = []
    for path in daemon.data.iterdir():
        try:
            sizes.append(path.stat().st_size)
        except FileNotFoundError:
            continue
    return sum(sizes)


def reserved_bytes(daemon):
    return int(daemon.query("SELECT reserved_bytes FROM system.memory")[0][0])


def stalled_reader(daemon, table):
    sql = f"SELECT * FROM {table}, generate_series(1, 10) copy"
    reader = subprocess.Popen(daemon.command("sql", "--format", "csv", sql), stdout=subprocess.PIPE)
    reader.stdout.read(1)
    return reader


def live_a_day(daemon, day):
    keys = f"generate_series({day * KEYS_A_DAY}, {(day + 1) * KEYS_A_DAY - 1}) n"
    begin, commit = ("BEGIN;", "COMMIT") if day % 2 else ("", "")
    daemon.execute(f"""
        BEGIN; INSERT INTO visitor SELECT 'undone ' || n, {day}, '' FROM {keys}; ROLLBACK;
        {begin}
        INSERT INTO visitor SELECT md5(n::text), {day}, 'new ' || n FROM {keys};
        UPDATE visitor SET note = 'seen on {day} ' || id WHERE day = {day - 2};
        INSERT INTO visit SELECT {day}, md5(n::text), 'page ' || n / 8 FROM {keys};
        DELETE FROM visit WHERE day <= {day - LIVE_DAYS};
        DELETE FROM visitor WHERE day <= {day - LIVE_DAYS};
        {commit}""")


def test_rolling_tables_stay_level(start_daemon):
    daemon = start_daemon("--memory-limit", "128M")
    daemon.execute("""
        CREATE TABLE visitor (id text PRIMARY KEY, day integer, note text);
        CREATE TABLE visit (day integer, visitor text REFERENCES visitor, page text)
          WITH (sort_key = 'day')""")
    thirds = []
    for third in range(3):
        use = []
        for day in range(third * DAYS // 3, (third + 1) * DAYS // 3):
            live_a_day(daemon, day)
            if day % 10 == 0:
                with stalled_reader(daemon, "visit") as reader:
                    daemon.execute("UPDATE visit SET page = page || '?' WHERE day % 5 = 0")
                    reader.kill()
            use.append((reserved_bytes(daemon), disk_bytes(daemon)))
        joined = "SELECT count(*) FROM visit f JOIN visitor v ON f.visitor = v.id AND f.day = v.day"
        assert daemon.query(joined) == [(str(LIVE_DAYS * KEYS_A_DAY),)]
        thirds.append([sum(figures) // len(use) for figures in zip(*use, strict=True)])
    daemon.stop()
    started = time.monotonic()
    daemon.start()
    print(f"mean memory and disk: {thirds}; start: {time.monotonic() - started:.3f} s")
    assert all(late < 1.5 * early for early, late in zip(thirds[0], thirds[2], strict=True))
    daemon.run("check")


def test_compaction_leaves_no_trace_of_deleted_text(daemon, tmp_path):
    daemon.execute("""
        CREATE TABLE person (mail text PRIMARY KEY, name text);
        CREATE TABLE letter (mail text REFERENCES person, copy text);
        INSERT INTO person VALUES ('secret@example.com', 'Secret Name'), ('a@example.com', 'A');
        INSERT INTO letter SELECT mail, 'to ' || mail FROM person, generate_series(1, 100) n;
        DELETE FROM letter WHERE mail LIKE 'secret%'; DELETE FROM person WHERE name <> 'A'""")
    with pytest.raises(CommandError, match="key"):
        daemon.execute("INSERT INTO person VALUES ('secret refused', ''), ('a@example.com', '')")

    def traces(folder):
        return [path.name for path in folder.iterdir() if b"ecret" in path.read_bytes()]

    assert traces(daemon.data)
    daemon.run("compact")
    daemon.run("backup", tmp_path / "backup")
    assert traces(daemon.data) + traces(tmp_path / "backup") == []
    assert daemon.query("SELECT count(*) FROM letter JOIN person USING (mail)") == [("100",)]


def test_an_old_snapshot_keeps_only_its_own_files(daemon):
    rows = "SELECT n, md5(n::text) AS t FROM generate_series(1, 100000) n"
    daemon.execute(f"CREATE TABLE t AS {rows}")
    size = disk_bytes(daemon)
    with stalled_reader(daemon, "t") as reader:
        for number in range(8):
            daemon.execute(f"DELETE FROM t WHERE n = {number + 1}")
            daemon.run("compact")
        assert disk_bytes(daemon) < 2 * size
        reader.kill()


def test_a_commit_and_a_small_table_cost_what_they_hold(daemon):
    def bytes_written_by_an_insert():
        def written():
            with Path(f"/proc/{daemon.process.pid}/io").open() as counts:
                return int(dict(line.split(": ") for line in counts)["wchar"])

        daemon.run("compact")
        before = written()
        daemon.execute("UPDATE d0 SET t = t || 'x'")
        return written() - before

    def create(numbers):
        table = (
            "CREATE TABLE d{0} (id integer PRIMARY KEY, t text); INSERT INTO d{0} VALUES (1, '')"
        )
        daemon.execute(f"BEGIN; {'; '.join(map(table.format, numbers))}; COMMIT")

    create([0])
    alone = bytes_written_by_an_insert()
    create(range(1, 200))
    assert bytes_written_by_an_insert() < 2 * alone
    assert reserved_bytes(daemon) < 200 * 30_000


def test_retention_removes_old_rows_with_their_attached_ones(daemon):
    daemon.execute("""
        CREATE TABLE sale (id integer, day date, PRIMARY KEY (day, id))
          WITH (sort_key = 'day, id', retention = '90 days');
        CREATE TABLE line (id integer, day date, FOREIGN KEY (day, id) REFERENCES sale)
          WITH (parent = 'sale');
        CREATE TABLE note (day date) WITH (sort_key = 'day', retention = '1 day');
        INSERT INTO note VALUES (NULL), ('2000-01-01');
        BEGIN;
        INSERT INTO sale SELECT n, current_date - n FROM (VALUES (0), (10), (80), (100)) v(n);
        INSERT INTO line SELECT * FROM sale;
        COMMIT""")
    wait_until(lambda: daemon.query("SELECT * FROM note") == [(None,)])
    kept = "SELECT string_agg(id::text, ' ' ORDER BY id) FROM line"
    wait_until(lambda: daemon.query(kept) == [("0 10 80",)])
    daemon.execute("ALTER TABLE sale SET (retention = '1 month')")
    daemon.restart()
    wait_until(lambda: daemon.query(kept) == [("0 10",)])
    assert "retention = '1 mon'" in daemon.execute("\\d sale")
    daemon.execute("ALTER TABLE sale RESET (retention); INSERT INTO sale VALUES (7, '2000-01-01')")
    daemon.run("compact")
    assert daemon.query("SELECT count(*) FROM sale") == [("3",)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("retention = '1 day'", "sort_key must begin"),
        ("sort_key = 'n, day', retention = '1 day'", "sort_key must begin"),
        ("sort_key = 'day', retention = '90'", "with its unit"),
        ("sort_key = 'day', retention = '-1 day'", "positive"),
    ],
)
def test_a_retention_that_could_surprise_is_refused(daemon, options, cause):
    with pytest.raises(CommandError, match=cause):
        daemon.execute(f"CREATE TABLE t (n integer, day date) WITH ({options})")


def test_a_row_that_could_not_be_read_is_not_stored(daemon):
    daemon.execute("CREATE TABLE t (a text, b text, c text, d text, e text)")
    daemon.execute("INSERT INTO t VALUES (repeat('a', 15000000))")
    with pytest.raises(CommandError, match="64 MiB"):
        daemon.execute("UPDATE t SET b = a, c = a, d = a, e = a")


def test_a_view_that_could_not_be_queried_is_not_created(daemon):
    daemon.execute("CREATE VIEW v0 AS SELECT 7 AS n")
    with pytest.raises(CommandError, match="nest"):
        daemon.execute("".join(f"CREATE VIEW v{n + 1} AS SELECT n FROM v{n};" for n in range(120)))
    ((count,),) = daemon.query("SELECT count(*) FROM information_schema.views")
    assert int(count) > 90
    assert daemon.query(f"SELECT n FROM v{int(count) - 1}") == [("7",)]


@pytest.mark.parametrize("way", ["{};", "BEGIN; {}; COMMIT;", "load"])
def test_refreshing_a_text_column_without_pause_never_fills_the_memory(start_daemon, way):
    daemon = start_daemon("--memory-limit", "64M")
    daemon.execute("""
        CREATE TABLE p (id integer PRIMARY KEY, t text);
        INSERT INTO p SELECT n, n::text FROM generate_series(1, 50000) n""")
    if way == "load":
        for turn in range(20):
            daemon.load_text(
                "p", "id,t\n" + "".join(f"{n + 1},{turn}{n:060}\n" for n in range(50_000))
            )
    else:
        daemon.execute(way.format("UPDATE p SET t = md5(t) || md5(t || 'x')") * 20)
    assert daemon.query("SELECT count(DISTINCT t) FROM p") == [("50000",)]
