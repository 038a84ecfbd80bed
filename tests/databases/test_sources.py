"""What each kind of source must do for an import to see its rows rightly."""

import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from databases.relay import relay_to
from harness.daemon import CommandError
from harness.mariadb import mariadb_command
from harness.waiting import wait_until


@pytest.fixture(params=["libpq", "postgres_odbc"])
def pg(request):
    return request.getfixturevalue(request.param)


def assert_same(daemon, source, sql):
    assert daemon.query(sql) == source.query(sql)


OVERLAPPED = """
CREATE TABLE plain (id integer); CREATE TABLE behind (id integer);
CREATE TABLE parted (id integer) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF parted DEFAULT;
CREATE VIEW shown AS TABLE behind;
CREATE TABLE narrow (id integer);
INSERT INTO plain VALUES (1); INSERT INTO behind VALUES (1); INSERT INTO parted VALUES (1);
INSERT INTO narrow VALUES (1); CREATE MATERIALIZED VIEW kept AS TABLE plain;
CREATE ROLE {role} LOGIN; GRANT SELECT ON plain, parted, shown, kept TO {role};
GRANT SELECT (id) ON narrow TO {role}
"""


def test_a_rewrite_that_is_under_way_is_waited_for(daemon, pg):
    pg.execute(OVERLAPPED.format(role=pg.name))
    url = pg.url(user=pg.name)
    tables = ["plain", "parted", "shown", "kept", "narrow"]
    whole = ["import", url, *tables]
    daemon.execute("CREATE TABLE copy (id integer)")
    load = ["load", "copy", url, "--query", "TABLE parted"]
    for change, command, copy, table in [
        ("TRUNCATE plain; INSERT INTO plain VALUES (2)", whole, "plain", "plain"),
        ("ALTER TABLE plain ADD luck float8 DEFAULT random()", whole, "plain", "plain"),
        ("TRUNCATE part; INSERT INTO part VALUES (3)", whole, "parted", "parted"),
        ("TRUNCATE behind; INSERT INTO behind VALUES (4)", whole, "shown", "shown"),
        ("TRUNCATE narrow; INSERT INTO narrow VALUES (5)", whole, "narrow", "narrow"),
        ("REFRESH MATERIALIZED VIEW kept", whole, "kept", "kept"),
        ("TRUNCATE part; INSERT INTO part VALUES (6)", load, "copy", "parted"),
    ]:
        with ThreadPoolExecutor() as pool, pg.connect() as writer:
            with writer.transaction():
                writer.execute(change)
                run = pool.submit(daemon.run, *command)
                wait_until(pg.has_waiter)
            run.result()
        assert daemon.query(f"SELECT id FROM {copy}") == pg.query(f"SELECT id FROM {table}") != []


@pytest.mark.parametrize(
    ("route", "engine", "change"),
    [
        ("libpq", "", "TRUNCATE zebra"),
        ("postgres_odbc", "", "TRUNCATE zebra"),
        ("mariadb", "", "TRUNCATE zebra"),
        ("mariadb", "", "RENAME TABLE zebra TO old; CREATE TABLE zebra LIKE old"),
        ("mariadb", "ENGINE MyISAM", "DELETE FROM zebra"),
        ("mariadb", "ENGINE Aria", "INSERT INTO zebra VALUES (2)"),
    ],
)
def test_a_change_that_no_snapshot_hides_waits_for_the_import(
    daemon, request, route, engine, change
):
    source = request.getfixturevalue(route)
    source.execute(f"""
        CREATE TABLE ant (name varchar(9)); INSERT INTO ant VALUES ('marker');
        CREATE TABLE zebra (id integer) {engine}; INSERT INTO zebra VALUES (1)""")
    writer = threading.Thread(target=source.execute, args=[change])

    def start_writer():
        writer.start()
        wait_until(lambda: not writer.is_alive() or source.has_waiter())

    with relay_to(source.socket) as relay:
        relay.when_server_sends(b"marker", start_writer)
        daemon.run("import", source.url(relay.path))
    writer.join()
    assert daemon.query("SELECT * FROM zebra") == [("1",)]


def test_mariadb_takes_its_snapshot_after_its_locks(daemon, mariadb):
    mariadb.execute("CREATE TABLE ant (id integer); CREATE TABLE zebra (id integer)")
    command = [*mariadb_command(mariadb.socket, mariadb.name), "--unbuffered"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ThreadPoolExecutor() as pool, subprocess.Popen(command, **pipes) as writer:
        print("LOCK TABLES zebra WRITE; SELECT 1;", file=writer.stdin, flush=True)
        writer.stdout.readline()
        run = pool.submit(daemon.run, "import", mariadb.url())
        wait_until(mariadb.has_waiter)
        writer.communicate("TRUNCATE zebra; INSERT INTO zebra VALUES (7);")
        run.result()
    assert daemon.query("SELECT * FROM zebra") == [("7",)]


def test_a_table_without_transactions_needs_the_right_to_lock_it(daemon, mariadb):
    user = f"{mariadb.name}@localhost"
    mariadb.execute(f"""
        CREATE TABLE log (id integer) ENGINE MyISAM; INSERT INTO log VALUES (1);
        CREATE USER {user}; GRANT SELECT ON {mariadb.name}.* TO {user}""")
    with pytest.raises(CommandError, match="Grant LOCK TABLES"):
        daemon.run("import", mariadb.url(user=mariadb.name))
    mariadb.execute(f"GRANT LOCK TABLES ON {mariadb.name}.* TO {user}")
    daemon.run("import", mariadb.url(user=mariadb.name))
    assert daemon.query("SELECT * FROM log") == [("1",)]


def test_row_level_security_stops_an_import(daemon, pg, monkeypatch):
    url = pg.url(user=pg.name)
    pg.execute(f"""
        CREATE TABLE pay (id integer); INSERT INTO pay VALUES (1), (2);
        CREATE VIEW shown WITH (security_invoker) AS TABLE pay;
        CREATE ROLE {pg.name} LOGIN; GRANT SELECT ON pay, shown TO {pg.name}""")
    daemon.run("import", url)
    pg.execute("ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON pay USING (id = 1)")
    with pytest.raises(CommandError, match="row-level security"):
        daemon.run("import", url, "shown")
    with pytest.raises(CommandError, match=f"ALTER ROLE {pg.name} BYPASSRLS.*row_security=on"):
        daemon.run("import", url)
    assert_same(daemon, pg, "SELECT * FROM pay ORDER BY 1")
    with monkeypatch.context() as patch:
        patch.setenv("PGOPTIONS", "-c row_security=on")
        daemon.run("import", url)
    assert daemon.query("SELECT * FROM pay") == [("1",)]
    pg.execute(f"ALTER ROLE {pg.name} BYPASSRLS")
    daemon.run("import", url)
    assert_same(daemon, pg, "SELECT * FROM pay ORDER BY 1")


def test_inherited_tables_answer_as_in_the_source(daemon, pg):
    pg.execute("""
        CREATE TABLE city (id integer PRIMARY KEY, people integer);
        CREATE TABLE old_city () INHERITS (city);
        CREATE TABLE capital (state text) INHERITS (city);
        CREATE TABLE mayor (city integer REFERENCES city);
        INSERT INTO city VALUES (1, 10); INSERT INTO old_city VALUES (1, 20);
        INSERT INTO capital VALUES (1, 40, 'WA'); INSERT INTO mayor VALUES (1)""")
    assert "old_city" not in daemon.run("import", pg.url()).stdout
    assert_same(daemon, pg, "SELECT * FROM capital")
    assert_same(daemon, pg, "SELECT people FROM mayor JOIN city ON city = id ORDER BY 1")


def test_postgres_types_compare_as_in_the_source(daemon, pg):
    pg.execute("""
        CREATE TYPE rating AS ENUM ('G', 'PG', 'PG-13', 'R', 'NC-17');
        CREATE DOMAIN cost AS money; CREATE DOMAIN mark AS bit(1); CREATE DOMAIN age AS rating;
        CREATE TABLE film (
          id integer, rating age, price money, fee cost, span interval, seen bit(1), liked mark);
        INSERT INTO film VALUES (1, 'NC-17', 1000.5, -9, '10 days', '1', '0'),
          (2, 'PG', -20, 10, '9 days', '0', '1'), (3, 'R', 3, 0.01, '-1 year', '0', '0')""")
    daemon.run("import", pg.url())
    for column in ["rating", "price", "fee", "span", "seen", "liked"]:
        assert_same(daemon, pg, f"SELECT id FROM film ORDER BY {column}, id")
    assert_same(daemon, pg, "SELECT sum(price)::numeric(9,2), sum(fee)::numeric(9,2) FROM film")
    assert daemon.query("SELECT id FROM film WHERE seen OR liked ORDER BY 1") == [("1",), ("2",)]


def test_mariadb_keys_and_tables_are_found_by_their_exact_names(daemon, mariadb):
    mariadb.execute("""
        CREATE TABLE a_b (x integer, y integer, PRIMARY KEY (y, x)) WITH SYSTEM VERSIONING;
        CREATE TABLE axb (z integer PRIMARY KEY, hidden integer INVISIBLE UNIQUE);
        INSERT INTO a_b VALUES (1, 2); UPDATE a_b SET x = 3""")
    script = daemon.run("import", mariadb.url(), "--dimension", "a_b").stdout
    assert "PRIMARY KEY (y, x)" in script
    assert_same(daemon, mariadb, "SELECT * FROM a_b")


def test_mariadb_keys_join_however_they_are_spelled(daemon, mariadb):
    mariadb.execute("""
        CREATE TABLE land (code varchar(3) PRIMARY KEY, name text,
          near varchar(3) REFERENCES land (code));
        CREATE TABLE sale (id integer PRIMARY KEY, land varchar(3) REFERENCES land (code));
        INSERT INTO land VALUES ('FR', 'France', NULL), ('BE', 'Belgium', 'fr');
        INSERT INTO sale VALUES (1, 'fr'), (2, 'Bé '), (3, 'FR'), (4, NULL)""")
    daemon.run("import", mariadb.url(), "--strict", "--watermark", "sale.id")
    assert_same(daemon, mariadb, "SELECT id, name FROM sale JOIN land ON land = code ORDER BY 1")
    assert daemon.query("SELECT near FROM land WHERE code = 'BE'") == [("FR",)]


def test_a_mariadb_timestamp_is_an_instant_in_any_zone(daemon, mariadb):
    mariadb.execute("""
        CREATE TABLE visit (id integer, seen timestamp(3) NULL, wall datetime);
        INSERT INTO visit
          VALUES (1, '2024-06-01 22:00:00.5', '2024-06-01 22:00'), (2, NULL, NULL)""")
    url = mariadb.url() + ";INITSTMT={SET time_zone = '+05:30'}"
    first = ("1", "2024-06-01 22:00:00.5+00", "2024-06-01 22:00:00")
    query = "SELECT * FROM visit WHERE date(seen) = '2024-06-02'"
    daemon.run("load", "copy", url, "--query", query, "--create")
    assert daemon.query("SELECT * FROM copy") == [first]
    daemon.run("import", url, "--watermark", "visit.seen")
    mariadb.execute("INSERT INTO visit VALUES (3, '2024-06-01 22:00:01', NULL)")
    daemon.run("import", url)
    assert daemon.query("SELECT * FROM visit ORDER BY id") == [
        first,
        ("2", None, None),
        ("3", "2024-06-01 22:00:01+00", None),
    ]


def test_another_database_is_read_through_the_standard_calls(daemon, tmp_path):
    url = f"odbc:Driver=SQLite3;Database={tmp_path / 'shop.db'}"
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("""
            CREATE TABLE product (id integer PRIMARY KEY, name varchar(9));
            CREATE TABLE sale (
              code integer NOT NULL UNIQUE, day integer, product integer REFERENCES product (id));
            INSERT INTO product VALUES (1, 'tea'); INSERT INTO sale VALUES (7, 1, 1), (8, 2, 1)""")
        script = daemon.run("import", url, "--watermark", "sale.day").stdout
        shop.executescript("UPDATE sale SET day = 3 WHERE code = 7")
    assert "PRIMARY KEY (code)" in script
    daemon.run("import", url)
    rows = daemon.query("SELECT code, day, product.name FROM sale ORDER BY 1")
    assert rows == [("7", "3", "tea"), ("8", "2", "tea")]
