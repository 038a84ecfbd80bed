"""`orrery import`: after every run, Orrery answers as the source does."""

import re

import pytest

from databases.imports import run_import, stopped
from databases.relay import relay_to
from databases.servers import MariaDb
from harness.daemon import CommandError

SHOP = """
CREATE TABLE office (
  country varchar(2), number integer, city varchar(20), PRIMARY KEY (country, number));
CREATE TABLE clerk (
  id integer PRIMARY KEY, boss integer, number integer, country varchar(2),
  FOREIGN KEY (boss) REFERENCES clerk (id),
  FOREIGN KEY (country, number) REFERENCES office (country, number));
CREATE TABLE product (id integer PRIMARY KEY, name varchar(20), price decimal(8,2));
CREATE TABLE sale (
  id integer PRIMARY KEY, sold {timestamp}, product integer, clerk integer, quantity integer,
  FOREIGN KEY (product) REFERENCES product (id), FOREIGN KEY (clerk) REFERENCES clerk (id));
CREATE VIEW dear AS SELECT name FROM product WHERE price > 2;
INSERT INTO office VALUES ('FR', 1, 'Paris'), ('FR', 2, 'Lyon');
INSERT INTO clerk VALUES (1, NULL, 1, 'FR'), (2, 1, 2, 'FR');
INSERT INTO product VALUES (1, 'tea', 2.50), (2, 'bun', 1.00);
INSERT INTO sale VALUES
  (1, '2024-01-01 09:00', 1, 1, 2), (2, '2024-01-02 09:00:00.25', 2, 2, 3), (3, NULL, 1, 2, 1);
"""
REVENUE = """
SELECT city, name, count(*), sum(quantity * price) FROM sale
JOIN product ON sale.product = product.id JOIN clerk ON sale.clerk = clerk.id
JOIN office ON clerk.country = office.country AND clerk.number = office.number
GROUP BY city, name ORDER BY city, name
"""


@pytest.fixture
def shop(source):
    source.execute(SHOP.format(timestamp=source.timestamp))
    return source


def assert_same(daemon, source, sql=REVENUE):
    assert daemon.query(sql) == source.query(sql)


def definitions(script):
    """The rest of each CREATE TABLE on one line, by table."""
    return {
        name: " ".join(rest.split())
        for name, rest in re.findall(r"(?ms)^CREATE TABLE (\w+) (.*?);$", script)
    }


def test_a_dry_run_proposes_a_star_and_changes_nothing(daemon, shop):
    tables = definitions(run_import(daemon, shop, "--dry-run").stdout)
    assert list(tables) == ["office", "clerk", "product", "sale"]
    assert tables["product"] == "( id integer, name text, price numeric(8,2), PRIMARY KEY (id) )"
    assert "FOREIGN KEY (country, number) REFERENCES office (country, number)" in tables["clerk"]
    assert "FOREIGN KEY (boss) REFERENCES clerk (id)" in tables["clerk"]
    assert tables["sale"].endswith("WITH (sort_key = 'sold')")
    assert daemon.query("SHOW TABLES") == []


def test_each_run_brings_the_changes(daemon, shop):
    run_import(daemon, shop)
    assert_same(daemon, shop)
    assert set(daemon.join_methods(REVENUE)) == {"ordinal"}
    shop.execute("""
        INSERT INTO product VALUES (3, 'jam', 4); UPDATE product SET price = 3 WHERE id = 1;
        INSERT INTO sale VALUES (4, '2023-01-01', 3, 1, 5); DELETE FROM sale WHERE id = 2;
        UPDATE sale SET quantity = 9 WHERE id = 1""")
    for _ in range(2):
        assert run_import(daemon, shop).stdout == ""
        assert_same(daemon, shop)


def test_an_edited_proposal_is_followed(daemon, shop):
    script = run_import(daemon, shop, "--dry-run").stdout
    daemon.execute(
        script.replace("  city text,\n", "").replace("quantity integer", "quantity numeric(5,1)")
    )
    assert "left out: city" in run_import(daemon, shop).stderr
    assert daemon.query("SELECT sum(quantity) FROM sale") == [("6.0",)]


@pytest.mark.parametrize("keeps_key", [True, False])
def test_a_watermark_is_remembered_and_ties_are_not_lost(daemon, shop, keeps_key):
    if not keeps_key:
        daemon.execute(run_import(daemon, shop, "--dry-run").stdout)
    run_import(daemon, shop, "--watermark", "SALE.Sold")
    shop.execute("""INSERT INTO sale VALUES
        (4, '2024-01-02 09:00:00.25', 1, 1, 7), (5, '2024-01-03', 2, 1, 1), (6, NULL, 2, 1, 1)""")
    assert "Loaded 5 rows into sale" in run_import(daemon, shop).stderr
    assert_same(daemon, shop)
    assert "Loaded 3 rows into sale" in run_import(daemon, shop).stderr
    assert_same(daemon, shop)


def test_a_changed_row_past_the_watermark_replaces_itself(daemon, shop):
    run_import(daemon, shop, "--watermark", "sale.sold")
    shop.execute("UPDATE sale SET sold = '2024-02-01', quantity = 50 WHERE id = 1")
    run_import(daemon, shop)
    assert_same(daemon, shop)


def test_a_time_key_captures_versions(daemon, shop):
    flags = ["--time-key", "product.since", "--fact-time", "sale.sold", "--as-of", "2020-01-01"]
    run_import(daemon, shop, *flags)
    shop.execute(
        "UPDATE product SET price = 10 WHERE id = 1;"
        " INSERT INTO sale VALUES (4, '2024-06-01', 1, 1, 1)"
    )
    run_import(daemon, shop, "--as-of", "2024-03-01")
    run_import(daemon, shop)
    assert daemon.query("SELECT count(*) FROM product_history") == [("3",)]
    prices = daemon.query(
        "SELECT s.id, price FROM sale s JOIN product p ON s.product = p.id ORDER BY 1"
    )
    assert prices == [("1", "2.50"), ("2", "1.00"), ("4", "10.00")]


def test_detail_takes_its_time_from_its_header(daemon, shop):
    shop.execute("""
        CREATE TABLE extra (
          sale integer, part integer, product integer, PRIMARY KEY (sale, part),
          FOREIGN KEY (sale) REFERENCES sale (id), FOREIGN KEY (product) REFERENCES product (id));
        INSERT INTO extra VALUES (1, 1, 1)""")
    shop.execute("DELETE FROM sale WHERE sold IS NULL")
    run_import(daemon, shop, "--time-key", "product.since", "--watermark", "sale.id")
    shop.execute("UPDATE product SET price = 10 WHERE id = 1")
    run_import(daemon, shop)
    assert daemon.query("SELECT product.price FROM extra") == [("2.50",)]


def test_a_history_table_brings_its_own_versions(daemon, source):
    source.execute("""
        CREATE TABLE rate (code integer, since date, amount integer, PRIMARY KEY (code, since));
        INSERT INTO rate VALUES (1, '2024-01-01', 10)""")
    run_import(daemon, source, "--time-key", "rate.since", "--watermark", "rate.since")
    source.execute("INSERT INTO rate VALUES (1, '2024-02-01', 20)")
    run_import(daemon, source)
    assert daemon.query("SELECT amount, valid_to FROM rate_history ORDER BY 1") == [
        ("10", "2024-02-01"),
        ("20", "infinity"),
    ]


def test_detail_is_attached_to_a_master_on_disk(daemon, shop):
    shop.execute("""
        CREATE TABLE payment (
          sale integer, part integer, amount integer, PRIMARY KEY (sale, part),
          FOREIGN KEY (sale) REFERENCES sale (id));
        INSERT INTO payment VALUES (1, 1, 5), (1, 2, 6), (3, 1, 7)""")
    tables = definitions(run_import(daemon, shop, "--watermark", "sale.id").stdout)
    assert tables["payment"].endswith("WITH (parent = 'sale')")
    shop.execute(
        "INSERT INTO sale VALUES (4, NULL, 2, 1, 1);"
        " INSERT INTO payment VALUES (4, 1, 8), (2, 1, 9)"
    )
    run_import(daemon, shop)
    assert_same(
        daemon,
        shop,
        "SELECT product, sum(amount) FROM payment JOIN sale ON payment.sale = sale.id"
        " GROUP BY 1 ORDER BY 1",
    )


def test_named_tables_and_views_can_come_later(daemon, shop):
    run_import(daemon, shop, "PRODUCT", "--dimension", "product")
    script = run_import(daemon, shop, "sale", "dear").stdout
    assert "REFERENCES product" in definitions(script)["sale"]
    assert "to clerk is left out: that table is not imported" in script
    assert_same(daemon, shop, "SELECT * FROM dear")


def test_keys_that_a_star_cannot_hold_are_reported(daemon, shop):
    shop.execute("""
        ALTER TABLE office ADD head integer;
        ALTER TABLE office ADD FOREIGN KEY (head) REFERENCES clerk (id);
        ALTER TABLE product ADD UNIQUE (name);
        CREATE TABLE review (name varchar(20), FOREIGN KEY (name) REFERENCES product (name))""")
    script = run_import(daemon, shop).stdout
    assert "the tables reference each other" in script
    # MariaDB's driver lists only the foreign keys that do.
    assert isinstance(shop, MariaDb) or "it does not reference the primary key" in script
    assert_same(daemon, shop)


def test_names_stay_names(daemon, source):
    table, column = '"Order ""x""; é_%"', '"it\'s `a`, b"'
    source.execute(f'CREATE TABLE {table} ("select" integer PRIMARY KEY, {column} date)')
    source.execute(f"INSERT INTO {table} VALUES (1, '2024-01-01')")
    run_import(daemon, source, "--watermark", 'Order "x"; é_%.it\'s `a`, b')
    source.execute(f"INSERT INTO {table} VALUES (2, '2024-01-02')")
    run_import(daemon, source)
    assert_same(daemon, source, f'SELECT "select", {column} FROM {table} ORDER BY 1')


def test_into_leaves_a_table_of_the_same_name_alone(daemon, shop):
    daemon.execute("CREATE TABLE sale AS SELECT 77 AS id")
    for _ in range(2):
        run_import(daemon, shop, "--into", "Live shop")
    sql = 'SELECT count(*), max(clerk.boss.id), (TABLE sale) FROM "Live shop".sale'
    assert daemon.query(sql) == [("3", "1", "77")]


@pytest.mark.parametrize("route", ["libpq", "postgres_odbc"])
def test_a_partitioned_table_comes_once(daemon, request, route):
    source = request.getfixturevalue(route)
    source.execute("""
        CREATE TABLE visit (id integer PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE visit_low PARTITION OF visit FOR VALUES FROM (0) TO (10);
        CREATE TABLE visit_high PARTITION OF visit DEFAULT;
        CREATE TABLE click (visit integer REFERENCES visit); INSERT INTO visit VALUES (1), (11)""")
    script = run_import(daemon, source).stdout
    assert list(definitions(script)) == ["visit", "click"]
    assert "left out" not in script
    assert daemon.query("SELECT count(*) FROM visit") == [("2",)]


def test_all_tables_come_from_one_snapshot(daemon, shop):
    before = shop.query(REVENUE)
    with relay_to(shop.socket) as relay:
        change = (
            "INSERT INTO product VALUES (3, 'jam', 4); INSERT INTO sale VALUES (4, NULL, 3, 1, 5)"
        )
        relay.when_server_sends(b"Lyon", lambda: shop.execute(change))
        daemon.run("import", shop.url(relay.path))
    assert daemon.query(REVENUE) == before != shop.query(REVENUE)


def test_a_dropped_connection_changes_no_table(daemon, shop):
    shop.execute("CREATE TABLE zebra (name varchar(20))")
    with relay_to(shop.socket) as relay:
        daemon.run("import", shop.url(relay.path))
        before = daemon.query(REVENUE)
        shop.execute(f"""
            UPDATE product SET price = 9; DELETE FROM sale WHERE id = 1;
            INSERT INTO zebra SELECT concat('n', seq, '!') FROM {shop.series(50_000)}""")
        relay.drop_at(b"n40000!")
        with pytest.raises(CommandError, match="was lost"):
            daemon.run("import", shop.url(relay.path))
        assert daemon.query(REVENUE) == before
        daemon.run("import", shop.url(relay.path))
    assert_same(daemon, shop)
    assert_same(daemon, shop, "SELECT count(*) FROM zebra")


def test_rows_from_elsewhere_are_not_overwritten_unasked(daemon, shop):
    daemon.execute("CREATE TABLE sale (id integer); INSERT INTO sale VALUES (99)")
    stop = stopped(daemon, shop, match='"sale" holds rows that did not come from')
    assert "--full" not in stop.message
    stop.follow()
    assert daemon.query("SELECT *, (SELECT count(*) FROM source_2.sale) FROM sale") == [("99", "3")]
    run_import(daemon, shop, "--full")
    assert_same(daemon, shop, "SELECT id FROM sale ORDER BY 1")


def test_flags_that_do_not_fit_are_refused(daemon, shop):
    run_import(daemon, shop)
    for arguments, message in [
        (["sales"], 'no table "sales"'),
        (["--schema", "absent"], "absent"),
        (["--watermark", "sold"], "takes TABLE.COLUMN"),
        (["--watermark", "sale.absent"], "no such column"),
        (["--watermark", "product.name"], "it is text"),
        (["--watermark", "sale.id", "--watermark", "sale.sold"], "twice"),
        (["--time-key", "product.since"], "not as --time-key asks"),
        (["--dimension", "sale"], "not as --dimension asks"),
        (["--deletes", "never"], "takes mirror, keep"),
        (["--deletes", "keep"], "needs a --watermark"),
        (["--as-of", "2024-01-01"], "no table has a --time-key"),
        (["--fact-time", "sale.sold"], "references no table that has a --time-key"),
        (["--into", "a", "--into", "b"], "once for each --schema"),
        (["dear", "--dimension", "dear"], "needs a primary key"),
    ]:
        with pytest.raises(CommandError, match=message):
            run_import(daemon, shop, *arguments)
