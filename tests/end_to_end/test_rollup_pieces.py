"""What makes the pieces of a rollup stale, and what becomes of their files."""

import random
import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest

from harness.daemon import CommandError, Daemon
from harness.waiting import wait_until
from replicas.following import catch_up

SCHEMA = """
CREATE TABLE region (id int PRIMARY KEY, name text);
CREATE TABLE store (id int PRIMARY KEY, region int REFERENCES region, phone text);
CREATE TABLE product (id int PRIMARY KEY, since date, kind text, label text)
  WITH (time_key = 'since');
CREATE TABLE clerk (id int PRIMARY KEY, team text);
CREATE TABLE sales (id int, day date, store int REFERENCES store, product int, clerk int, units int,
  note text, FOREIGN KEY (product, day) REFERENCES product (id, since)) WITH (sort_key = 'day');
CREATE TABLE orders (id int PRIMARY KEY, day date, store int REFERENCES store, channel text)
  WITH (sort_key = 'id');
CREATE TABLE line (order_id int REFERENCES orders, product int, units int,
  FOREIGN KEY (product, day) REFERENCES product (id, since)) WITH (parent = 'orders');
CREATE TABLE carrier (id int PRIMARY KEY, name text) WITH (sort_key = 'id');
INSERT INTO region VALUES (1, 'north'), (2, 'south'), (3, 'unused');
INSERT INTO store SELECT n, n % 2 + 1, 'p' FROM generate_series(0, 9) n WHERE n <> 6;
INSERT INTO product SELECT n, '2020-01-01', 'kind' || n % 3, 'l' FROM generate_series(0, 4) n;
INSERT INTO clerk VALUES (0, 'red'), (1, 'blue');
INSERT INTO carrier VALUES (0, 'ship'), (1, 'van');
INSERT INTO sales SELECT n, date '2021-01-01' + n, n / 16, n % 5, n / 48, n, 'note' || n % 2
  FROM generate_series(0, 127) n;
INSERT INTO orders SELECT n, date '2021-01-01' + n, n / 8, 'c' || n % 2
  FROM generate_series(0, 63) n;
INSERT INTO line SELECT n / 2, n % 5, n FROM generate_series(0, 127) n
"""

# A piece has 16 rows, so piece n of `sales` has store n and the days from 16 n on.
SMALL_PIECES = ("--block-rows", "8")
# Only requests change the rollups and the segments.
FROZEN = ("--rollup-mode", "frozen", "--no-maintenance")
FACTS = 128
VIEWS = {
    "by_note": "SELECT note, sum(units), max(units) FROM sales GROUP BY 1",
    "by_region": "SELECT s.store.region.name, sum(units) FROM sales s GROUP BY 1",
    "by_kind": "SELECT s.product.kind, count(*) FROM sales s GROUP BY 1",
    "by_kind_now": """SELECT p.kind, count(*) FROM sales s
        JOIN product_current p ON p.id = s.product GROUP BY 1""",
    "by_team": "SELECT c.team, sum(units) FROM sales s JOIN clerk c ON c.id = s.clerk GROUP BY 1",
    "by_carrier": """SELECT c.name, sum(units) FROM sales s
        JOIN carrier c ON c.id = s.clerk GROUP BY 1""",
    "lines": """SELECT l.order_id.channel, l.order_id.store.region.name, l.product.kind, sum(units)
        FROM line l GROUP BY 1, 2, 3""",
    "lines_by_order": "SELECT order_id, sum(units) FROM line GROUP BY 1",
}
OF_SALES = [name for name in VIEWS if name.startswith("by_")]


def connect(daemon):
    return psycopg.connect(daemon.dsn, autocommit=True, prepare_threshold=None)


def answer(connection, sql):
    return sorted(connection.execute(sql).fetchall(), key=repr)


class Twins:
    """A server with the views, and one that has the same rows and only scans them."""

    def __init__(self, start_daemon, mode=FROZEN, views=VIEWS):
        self.views = views
        self.daemon = start_daemon(*SMALL_PIECES, *mode, "--rollup-budget", "0")
        self.server = connect(self.daemon)
        self.plain = connect(start_daemon("--rollup-budget", "0"))
        self.change(SCHEMA)
        for name in views:
            self.server.execute(f"CREATE MATERIALIZED VIEW {name} AS {VIEWS[name]}")
        self.refresh()

    def change(self, script):
        for connection in (self.server, self.plain):
            for sql in script.split(";"):
                connection.execute(sql)

    def refresh(self):
        for name in self.views:
            self.server.execute(f"REFRESH MATERIALIZED VIEW {name}")
        assert self.scanned() == {}

    def restart(self, while_down=lambda: None):
        self.daemon.kill()
        while_down()
        self.daemon.start()
        self.server = connect(self.daemon)

    def column(self, name, connection=None):
        sql = f"SELECT rollup_name, {name} FROM system.rollups"
        return dict(answer(connection or self.server, sql))

    def scanned(self, connection=None):
        """How many facts each view would have to scan, if any."""
        sql = """SELECT rollup_name, t.row_count - covered_row_count FROM system.rollups
                 JOIN system.tables t USING (table_name) WHERE coverage < 1"""
        return dict(answer(connection or self.server, sql))

    def check(self):
        for name in self.views:
            got = answer(self.server, f"SELECT * FROM {name}")
            assert got == answer(self.plain, VIEWS[name]), name

    def files(self, pattern="*") -> list[Path]:
        return sorted((self.daemon.data / "rollups").glob(pattern))


def each(names, count):
    return dict.fromkeys(names, count)


def test_a_change_costs_only_the_pieces_that_read_it(start_daemon):
    twins = Twins(start_daemon)
    assert twins.column("piece_count")["by_note"] == FACTS // 16 + 1
    assert twins.column("row_count")["by_note"] == 2
    for change, scanned in (
        ("INSERT INTO store VALUES (50, 1, 'new')", {}),
        ("INSERT INTO region VALUES (4, 'new')", {}),
        ("INSERT INTO product VALUES (50, '2000-01-01', 'new', 'l')", {}),
        ("UPDATE store SET phone = 'other'", {}),
        ("UPDATE store SET region = 3 WHERE id = 9", {}),
        ("UPDATE region SET name = 'idle' WHERE id = 3", {}),
        ("UPDATE region SET name = 'x' WHERE id = 1; UPDATE region SET name = 'north' WHERE id = 1",
         {}),
        ("ALTER TABLE store ADD COLUMN size int; ALTER TABLE sales ADD COLUMN tax int", {}),
        ("INSERT INTO product VALUES (1, '2020-06-01', 'kind1', 'other label')", {}),
        ("INSERT INTO product VALUES (1, '2999-01-01', 'future', 'l')", {}),
        ("INSERT INTO product VALUES (1, '2022-01-01', 'later', 'l')", {"by_kind_now": FACTS}),
        # The last day of the last piece but one.
        ("INSERT INTO product VALUES (1, date '2021-01-01' + 111, 'back', 'l')", {"by_kind": 32}),
        ("INSERT INTO store VALUES (6, 1, 'late')", {"by_region": 16, "lines": 16}),
        ("UPDATE store SET region = 1 WHERE id = 3", {"by_region": 16, "lines": 16}),
        ("DELETE FROM store WHERE id = 0", {"by_region": 16, "lines": 16}),
        ("UPDATE region SET name = 'austral' WHERE id = 2", {"by_region": 48, "lines": 48}),
        # No foreign key is declared, so the last 32 facts have had no ordinal.
        ("INSERT INTO clerk VALUES (2, 'green')", {"by_team": 32}),
        ("INSERT INTO clerk VALUES (3, 'green')", {}),
        ("INSERT INTO carrier VALUES (2, 'bike')", {"by_carrier": FACTS}),
        ("DELETE FROM sales WHERE id = 40", each(OF_SALES, 15)),
        ("DELETE FROM orders WHERE id = 40", {"lines": 14, "lines_by_order": 14}),
        ("INSERT INTO sales (id, units) VALUES (200, 1)", each(OF_SALES, 1)),
    ):  # fmt: skip
        twins.change(change)
        assert twins.scanned() == scanned, change
        twins.check()
        twins.refresh()
    assert all(twins.column("use_count").values())


def test_each_snapshot_has_its_own_valid_pieces(start_daemon):
    twins = Twins(start_daemon, views=["by_region"])
    before = answer(twins.plain, VIEWS["by_region"])
    old = connect(twins.daemon)
    old.execute("BEGIN")
    assert answer(old, "TABLE by_region") == before

    twins.change("BEGIN; UPDATE store SET region = 3 WHERE id = 1; DELETE FROM sales WHERE id = 99")
    for _ in range(2):
        assert twins.scanned() == {"by_region": 31}
        twins.check()
        assert twins.scanned(old) == {}
        assert answer(old, "TABLE by_region") == before
    twins.change("COMMIT")
    twins.refresh()
    assert twins.scanned(old) == {"by_region": 32}
    assert answer(old, "TABLE by_region") == before


def test_a_version_takes_effect_without_a_commit(start_daemon):
    server = connect(start_daemon(*SMALL_PIECES, *FROZEN))
    server.execute("""
        CREATE TABLE plan (id int PRIMARY KEY, since timestamptz, name text)
          WITH (time_key = 'since');
        CREATE TABLE call (plan int REFERENCES plan); INSERT INTO call VALUES (1), (1);
        CREATE MATERIALIZED VIEW calls AS SELECT c.plan.name, count(*) FROM call c GROUP BY 1;
        INSERT INTO plan VALUES (1, '2000-01-01', 'old'), (1, now() + interval '0.7 s', 'new')""")
    server.execute("REFRESH MATERIALIZED VIEW calls")
    wait_until(lambda: answer(server, "SELECT name FROM plan") == [("new",)])
    assert answer(server, "TABLE calls") == [("new", 2)]


def test_pieces_survive_a_kill_and_are_judged_again(start_daemon):
    twins = Twins(start_daemon)
    twins.change(
        "INSERT INTO store VALUES (50, 1, 'new'); UPDATE store SET region = 3 WHERE id = 2"
    )
    twins.restart()
    assert twins.scanned() == {"by_region": 16, "lines": 16}
    assert not any(twins.column("pieces_built").values())
    twins.check()


def test_pieces_of_another_history_are_not_used(start_daemon):
    daemons = [start_daemon(*FROZEN) for _ in range(2)]
    for daemon, middle in zip(daemons, "bc", strict=True):
        # The files have the same ids, codes and bounds.
        daemon.execute(f"""CREATE TABLE t (word text);
            INSERT INTO t VALUES ('a'), ('{middle}'), ('z');
            CREATE MATERIALIZED VIEW v AS SELECT upper(word) AS w, count(*) FROM t GROUP BY 1;
            REFRESH MATERIALIZED VIEW v""")
        daemon.stop()
    shutil.rmtree(daemons[1].data / "rollups")
    shutil.copytree(daemons[0].data / "rollups", daemons[1].data / "rollups")
    daemons[1].start()
    assert daemons[1].query("SELECT piece_count, covered_row_count FROM system.rollups") == [
        ("1", "0")
    ]
    assert daemons[1].query("SELECT w FROM v ORDER BY 1") == [("A",), ("C",), ("Z",)]


def test_a_replica_and_a_restored_backup_build_their_own(start_daemon, tmp_path):
    twins = Twins(start_daemon, views=["by_region", "by_kind"])
    twins.daemon.run("backup", tmp_path / "copy" / "data")
    assert not (tmp_path / "copy" / "data" / "rollups").exists()
    with Daemon(tmp_path / "copy") as restored, connect(restored) as connection:
        wait_until(lambda: twins.column("coverage", connection) == each(twins.views, 1))

    replica = start_daemon("--follow", twins.daemon.address)
    catch_up(replica, twins.daemon)
    with connect(replica) as connection:

        def built_when_done():
            # Four pieces cover the facts, and then comes the one that merges them.
            done = "coverage = 1 AND piece_count = 5"
            wait_until(lambda: twins.column(done, connection) == each(twins.views, True))
            return twins.column("pieces_built", connection)

        for change, costs_pieces in (
            ("UPDATE store SET region = 3 WHERE id = 2", True),
            ("INSERT INTO store VALUES (50, 1, 'new')", False),
            ("INSERT INTO product VALUES (1, '2021-02-01', 'back', 'l')", True),
            ("DELETE FROM sales WHERE id = 7", True),
        ):
            built = built_when_done()
            twins.change(change)
            catch_up(replica, twins.daemon)
            for name in twins.views:
                assert answer(connection, f"TABLE {name}") == answer(twins.plain, VIEWS[name])
            assert (built_when_done() != built) == costs_pieces, change


def flip(path, offset):
    stamp = path.stat().st_ctime_ns
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)
        file.seek(offset)
        file.write(bytes([byte[0] ^ 0x55]))
    # The times of files advance in ticks of some milliseconds.
    while path.stat().st_ctime_ns == stamp:
        path.touch()


DAMAGE = {
    "block": lambda path: flip(path, 24),
    "end": lambda path: flip(path, path.stat().st_size - 20),
    "cut": lambda path: path.write_bytes(b""),
    "missing": Path.unlink,
}


def test_damage_costs_no_answer(start_daemon):
    twins = Twins(start_daemon, views=["by_note", "by_region"])
    for name, damage in DAMAGE.items():
        for path in twins.files("*.segment"):
            damage(path)
        twins.check()
        assert twins.scanned() == each(twins.views, FACTS), name
        twins.refresh()
        for pattern in ("*.segment", "*.catalog"):
            twins.restart(lambda d=damage, p=pattern: list(map(d, twins.files(p))))
            twins.check()
            assert twins.scanned() == each(twins.views, FACTS), (name, pattern)
            assert twins.files("*.segment") == []
            twins.refresh()
    shutil.rmtree(twins.daemon.data / "rollups")
    twins.check()
    twins.refresh()
    twins.restart()
    assert twins.scanned() == {}
    twins.daemon.run("check")


WIDE = """CREATE TABLE t AS SELECT n % {0} AS k, n::bigint * n % 1000003 * 999983 AS v
      FROM generate_series(1, {0} * 2) n;
    CREATE MATERIALIZED VIEW wide AS SELECT k, sum(v) FROM t GROUP BY 1"""


def test_damage_that_a_running_query_meets_costs_no_answer(start_daemon):
    server = connect(daemon := start_daemon(*FROZEN, "--rollup-budget", "0"))
    server.execute(WIDE.format(40_000))
    # Each half is served, and the second is not read before the first has been sent.
    twice = "SELECT *, 1 FROM wide UNION ALL SELECT *, 2 FROM wide"
    right = answer(server, twice)
    for name, damage in DAMAGE.items():
        server.execute("REFRESH MATERIALIZED VIEW wide")
        server.execute(f"BEGIN; DECLARE planned CURSOR FOR {twice}")
        server.execute(f"DECLARE begun CURSOR FOR {twice}")
        first = server.execute("FETCH 5 begun").fetchall()
        for path in (daemon.data / "rollups").glob("*.segment"):
            damage(path)
        assert answer(server, "FETCH ALL planned") == right, name
        assert sorted(first + answer(server, "FETCH ALL begun"), key=repr) == right, name
        server.execute("COMMIT")
    assert answer(server, "SELECT use_count FROM system.rollups") == [(4 * len(DAMAGE),)]


def test_damage_costs_no_explanation(start_daemon):
    twins = Twins(start_daemon, views=["by_region"])
    explain = "EXPLAIN ANALYZE TABLE by_region"
    for name, damage in DAMAGE.items():
        assert "by_region serves" in str(answer(twins.server, explain)), name
        for path in twins.files("*.segment"):
            damage(path)
        assert "none serves" in str(answer(twins.server, explain)), name
        twins.refresh()


def test_a_rollup_that_memory_has_no_room_for_is_read_in_place(start_daemon):
    server = connect(daemon := start_daemon(*FROZEN, "--rollup-budget", "0"))
    server.execute("""CREATE TABLE t AS SELECT n AS k, (random() * 2 ^ 62)::bigint AS v
          FROM generate_series(1, 600000) n""")
    total = "SELECT max(v) FROM t"
    right = answer(server, total)
    server.execute("CREATE MATERIALIZED VIEW wide AS SELECT k, max(v) FROM t GROUP BY 1")
    server.execute("REFRESH MATERIALIZED VIEW wide")
    merged = max((daemon.data / "rollups").glob("*.segment"))
    assert merged.stat().st_size > 4 << 20

    daemon.restart(*daemon.flags, "--memory-limit", "16M", "--threads", "1")
    server = connect(daemon)
    # Then come the small pieces, of which some fit.
    for damage in (lambda _: None, DAMAGE["block"]):
        damage(merged)
        assert answer(server, total) == right
        assert ("Rollup: wide serves t",) in answer(server, f"EXPLAIN {total}")
    assert not merged.exists()


@pytest.fixture
def small_disk(tmp_path):
    """A folder of 16 MiB, in a mount that only one process has."""
    script = 'mount -t tmpfs -o size=16M tmpfs "$0" && echo mounted && read end'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("This system lets no user mount a folder.")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def test_a_nearly_full_disk_is_left_to_commits(small_disk):
    with Daemon(small_disk, "--rollup-mode", "forced") as daemon:
        daemon.execute("""CREATE TABLE t AS SELECT n % 3 AS k, n FROM generate_series(1, 6) n;
            SELECT k, max(n) FROM t GROUP BY 1""")
        rollups = "SELECT kind, coverage FROM system.rollups"
        assert daemon.query(rollups) == [("learned", "1")]
        filler = small_disk / "filler"
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - 2**20))
        wait_until(lambda: daemon.query(rollups) == [])
        daemon.execute("CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t")
        with pytest.raises(CommandError, match="nearly full"):
            daemon.execute("REFRESH MATERIALIZED VIEW v")
        daemon.execute("INSERT INTO t VALUES (1, 100)")
        assert daemon.query("TABLE v") == [("121",)]
        assert list((daemon.data / "rollups").iterdir()) == []
        filler.unlink()
        wait_until(lambda: ("declared", "1") in daemon.query(rollups))


def test_the_printed_definition_makes_the_view_again(daemon):
    script = (
        "CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t;\n"
        "COMMENT ON MATERIALIZED VIEW v IS 'Total';\n"
    )
    daemon.execute(f"CREATE TABLE t (n int); {script}")
    assert daemon.execute("\\d v") == script
    assert "v,materialized view," in daemon.execute("\\d")
    assert daemon.query("SHOW TABLES")[1][2:] == ("v", "MATERIALIZED VIEW")


def test_a_folder_that_cannot_be_written_costs_no_answer(daemon):
    daemon.stop()
    (daemon.data / "rollups").touch()
    daemon.start()
    daemon.execute("""CREATE TABLE t AS SELECT 7 AS n;
        CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t""")
    with pytest.raises(CommandError, match="rollups"):
        daemon.execute("REFRESH MATERIALIZED VIEW v")
    assert daemon.query("TABLE v") == [("7",)]
    (daemon.data / "rollups").unlink()
    wait_until(lambda: daemon.query("SELECT coverage FROM system.rollups") == [("1",)])


def test_compaction_leaves_no_deleted_value(start_daemon):
    daemon = start_daemon(*FROZEN)
    secret = 0x0123_4567_89AB_CDEF
    daemon.execute(f"""CREATE TABLE who (id int PRIMARY KEY, pin bigint);
        CREATE TABLE t (who int REFERENCES who, card bigint);
        INSERT INTO who VALUES (1, {secret}); INSERT INTO t VALUES (1, {secret + 1});
        CREATE MATERIALIZED VIEW pins AS SELECT t.who.pin, count(*) FROM t GROUP BY 1;
        CREATE MATERIALIZED VIEW cards AS SELECT card, count(*) FROM t GROUP BY 1;
        REFRESH MATERIALIZED VIEW pins; REFRESH MATERIALIZED VIEW cards""")

    def folders_with(number):
        files = (path for path in daemon.data.rglob("*") if path.is_file())
        return {
            path.parent.name for path in files if number.to_bytes(8, "little") in path.read_bytes()
        }

    for table, number in (("who", secret), ("t", secret + 1)):
        assert "rollups" in folders_with(number)
        daemon.execute(f"DELETE FROM {table}")
        daemon.run("compact")
        assert folders_with(number) == set()


def test_the_background_keeps_up_and_frees_what_is_dropped(start_daemon):
    twins = Twins(start_daemon, ("--rollup-mode", "forced"))
    rng = random.Random(19)
    changes = (
        """INSERT INTO sales SELECT id + 200, day, {0}, product, {1}, units, 'n{0}' FROM sales
           WHERE id < 20""",
        "DELETE FROM sales WHERE id % 128 = {0} * 9",
        "UPDATE orders SET channel = 'c{1}' WHERE id = {0} * 6",
        "UPDATE store SET region = {1} WHERE id = {0}",
        """INSERT INTO product VALUES ({1}, date '2021-01-01' + {0} * 9, 'k{0}', 'l')
           ON CONFLICT DO NOTHING""",
        """DELETE FROM clerk WHERE id = {1};
           INSERT INTO clerk VALUES ({0} % 4, 't{0}') ON CONFLICT DO NOTHING""",
    )
    for step in range(30):
        twins.change(rng.choice(changes).format(rng.randrange(10), rng.randrange(4)))
        twins.check()
        if step % 10 == 4:
            twins.daemon.run("compact")
        elif step % 10 == 9:
            twins.restart()
    wait_until(lambda: twins.scanned() == {})
    twins.check()
    twins.change("ALTER TABLE carrier ADD COLUMN x int; TRUNCATE line")
    wait_until(lambda: twins.column("piece_count")["lines"] == 0)
    twins.server.execute("DROP TABLE sales, line CASCADE")
    wait_until(lambda: twins.files() == [])
    assert twins.column("kind") == {}


def test_a_piece_that_fails_stays_uncovered(start_daemon):
    server = connect(start_daemon(*SMALL_PIECES, "--rollup-mode", "forced"))
    server.execute("""CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(0, 63);
        CREATE MATERIALIZED VIEW v AS SELECT sum(64 % n) FROM t""")
    covered = "SELECT covered_row_count FROM system.rollups WHERE kind = 'declared'"
    wait_until(lambda: answer(server, covered) == [(48,)])
    for sql in ("TABLE v", "REFRESH MATERIALIZED VIEW v"):
        with pytest.raises(psycopg.errors.DivisionByZero):
            server.execute(sql)
    server.execute("DELETE FROM t WHERE n = 0")
    server.execute("REFRESH MATERIALIZED VIEW v")
    assert answer(server, "TABLE v") == [(sum(64 % n for n in range(1, 64)),)]


def test_only_learned_rollups_count_against_the_budget(start_daemon):
    daemon = start_daemon(*FROZEN, "--rollup-budget", "4K")
    daemon.execute("""CREATE TABLE t AS SELECT n % 3 AS few, n % 5 AS other, md5(n::text) AS many,
          n * 2654435761 % 1000003 AS wide FROM generate_series(1, 5000) n;
        CREATE MATERIALIZED VIEW v AS SELECT wide, count(*) FROM t GROUP BY 1;
        REFRESH MATERIALIZED VIEW v; SELECT few, count(*) FROM t GROUP BY 1""")
    assert len(daemon.query("SELECT many, sum(wide) FROM t GROUP BY 1")) == 5000
    sizes = "SELECT kind, row_count, disk_bytes > 4096 FROM system.rollups ORDER BY 1"
    assert daemon.query(sizes) == [("declared", "5000", "true"), ("learned", "3", "false")]
    daemon.restart()
    assert len(daemon.query(sizes)) == 2
    daemon.restart("--rollup-budget", "0")
    assert daemon.query(sizes) == [("declared", "5000", "true")]


def test_a_learned_rollup_goes_with_what_it_reads(start_daemon):
    twins = Twins(start_daemon, views=[])
    twins.daemon.flags = (*SMALL_PIECES, *FROZEN)
    twins.restart()
    sql = "SELECT s.store.phone, note, sum(units) FROM sales s GROUP BY 1, 2"
    for change in (
        "ALTER TABLE sales ALTER COLUMN units TYPE numeric(9,1) USING units / 2.0",
        "ALTER TABLE store ALTER COLUMN phone TYPE int USING id",
        "ALTER TABLE sales DROP COLUMN note; ALTER TABLE sales ADD COLUMN note text DEFAULT 'x'",
    ):
        assert answer(twins.server, sql) == answer(twins.plain, sql)
        assert list(twins.column("coverage").values()) == [1]
        twins.change(f"BEGIN; {change}")
        assert answer(twins.server, sql) == answer(twins.plain, sql)
        twins.change("COMMIT")
        assert twins.column("coverage") == {}
        assert twins.files() == []


@pytest.mark.parametrize("step", [1, 7])
def test_pieces_of_a_large_dimension(start_daemon, step):
    """With step 1 each piece has most keys, and keeps only their range."""
    daemon = start_daemon("--block-rows", "16384", *FROZEN, "--threads", "4")
    server = connect(daemon)
    server.execute(f"""CREATE TABLE d (id int PRIMARY KEY, size int);
        CREATE TABLE f (d int REFERENCES d);
        INSERT INTO d SELECT n, 1 FROM generate_series(0, 19999) n;
        INSERT INTO f SELECT n * 7919 % 19997 / {step} * {step} FROM generate_series(1, 1500000) n;
        CREATE MATERIALIZED VIEW v AS SELECT sum(f.d.size) FROM f""")
    state = "SELECT coverage, disk_bytes < 30000 FROM system.rollups WHERE kind = 'declared'"
    total = 1_500_000
    for key in (0, 7007, 19992):
        server.execute("REFRESH MATERIALIZED VIEW v")
        server.execute(f"INSERT INTO d VALUES ({key + 20000}, 5)")
        server.execute("UPDATE d SET size = size + 1 WHERE id = 19999")
        assert answer(server, state) == [(1, step == 1)]
        server.execute(f"UPDATE d SET size = 2 WHERE id = {key}")
        total += len(answer(server, f"SELECT d FROM f WHERE d = {key}"))
        assert answer(server, "TABLE v") == [(total,)]
