"""`orrery import --time-key`: which version each fact sees."""

import pytest

from databases.imports import assert_equal, run_import, stopped
from harness.daemon import CommandError

PRODUCTS = """
CREATE TABLE product (id integer PRIMARY KEY, price integer, updated timestamp(0));
INSERT INTO product VALUES (1, 10, '2024-03-01'), (2, 20, NULL);
"""
SALES = """
CREATE TABLE sale (id integer PRIMARY KEY, product integer REFERENCES product, sold date);
INSERT INTO sale VALUES (1, 1, '2020-01-01'), (2, 2, '2020-01-01'), (3, 1, '2024-06-01');
"""


def prices(daemon, facts="sale"):
    rows = daemon.query(
        f"SELECT price FROM {facts} f JOIN product p ON p.id = product ORDER BY f.id"
    )
    return [int(price) for (price,) in rows]


@pytest.mark.parametrize("column", ["updated", "since"])
def test_the_first_version_holds_for_earlier_facts(daemon, libpq, column):
    libpq.execute(PRODUCTS + SALES + "UPDATE product SET updated = '2024-03-01'")
    run_import(daemon, libpq, f"--time-key=product.{column}", "--as-of=2024-03-01", "--strict")
    assert prices(daemon) == [10, 20, 10]
    libpq.execute("""UPDATE product SET price = 11, updated = '2024-05-01' WHERE id = 1;
        INSERT INTO product VALUES (3, 30, '2024-05-01');
        INSERT INTO sale VALUES (4, 3, '2019-01-01')""")
    run_import(daemon, libpq, "--as-of=2024-05-01")
    assert prices(daemon) == [10, 20, 11, 30]
    assert_equal(daemon, libpq, "(SELECT id, price, updated FROM product) AS current")


def test_a_change_is_current_though_it_is_dated_before_the_last_run(daemon, libpq):
    libpq.execute(PRODUCTS + SALES)
    run_import(daemon, libpq, "--time-key=product.since")
    for price, as_of in [(11, "2024-05-01"), (12, "2019-01-01")]:
        libpq.execute(f"UPDATE product SET price = {price} WHERE id = 1")
        run_import(daemon, libpq, f"--as-of={as_of}")
        assert prices(daemon) == [10, 20, 11]
        assert_equal(daemon, libpq, "(SELECT id, price FROM product) AS current")


def test_a_future_version_goes_once_the_source_withdraws_it(daemon, libpq):
    libpq.execute(PRODUCTS + SALES)
    run_import(daemon, libpq, "--time-key=product.updated")
    for updated in ["2204-05-01", "2024-05-01"]:
        libpq.execute(f"UPDATE product SET price = 11, updated = '{updated}' WHERE id = 1")
        run_import(daemon, libpq)
    assert prices(daemon) == [10, 20, 11]
    assert_equal(daemon, libpq, "(SELECT id, price FROM product) AS current")
    libpq.execute("UPDATE product SET price = 21, updated = 'infinity' WHERE id = 2")
    run_import(daemon, libpq)
    assert_equal(daemon, libpq, "(SELECT id, price FROM product) AS current")


@pytest.mark.parametrize("flags", [[], ["--watermark", "product.updated"]])
def test_a_change_that_leaves_its_time_alone_adds_a_version(daemon, libpq, flags):
    libpq.execute(PRODUCTS + SALES + "INSERT INTO product VALUES (3, 30, '2024-04-01')")
    run_import(daemon, libpq, "--time-key", "product.updated", *flags)
    libpq.execute("UPDATE product SET price = price + 1 WHERE id < 3")
    assert "2 versions added" in run_import(daemon, libpq).stderr
    assert "versions added" not in run_import(daemon, libpq).stderr
    assert prices(daemon) == [10, 20, 10]
    assert_equal(daemon, libpq, "(SELECT id, price FROM product) AS current")


@pytest.mark.parametrize("column", ["updated", "since"])
def test_a_deleted_key_goes_with_its_versions(daemon, libpq, column):
    libpq.execute(PRODUCTS + SALES + "INSERT INTO product VALUES (3, 30, '2024-04-01')")
    run_import(daemon, libpq, f"--time-key=product.{column}", "--watermark=sale.id")
    libpq.execute("DELETE FROM sale WHERE product = 2; DELETE FROM product WHERE id > 1")
    assert "product keeps 1 row" in run_import(daemon, libpq, "--deletes=keep").stderr
    assert daemon.query("SELECT DISTINCT id FROM product_history ORDER BY 1") == [("1",), ("2",)]
    assert prices(daemon) == [10, 20, 10]


def test_a_history_of_the_source_is_mirrored(daemon, libpq):
    libpq.execute("""CREATE TABLE rate (code integer, since date, PRIMARY KEY (code, since));
        INSERT INTO rate VALUES (1, '2024-01-01'), (1, '2024-02-01'), (2, '2024-01-01')""")
    run_import(daemon, libpq, "--time-key", "rate.since")
    libpq.execute("DELETE FROM rate WHERE code = 2 OR since > '2024-01-15'")
    run_import(daemon, libpq)
    assert daemon.query("SELECT code, since FROM rate_history") == [("1", "2024-01-01")]


def test_a_source_without_keys_has_a_history_only_if_they_repeat(daemon, libpq):
    libpq.execute("CREATE TABLE rate AS SELECT 1 AS code, date '2024-01-01' AS since, 10 AS n")
    daemon.execute("""CREATE TABLE rate (code int PRIMARY KEY, since date, n int)
        WITH (time_key = 'since')""")
    history = "SELECT n FROM rate_history ORDER BY since"
    run_import(daemon, libpq)
    libpq.execute("UPDATE rate SET since = '2024-02-01', n = 20")
    run_import(daemon, libpq)
    assert daemon.query(history) == [("10",), ("10",), ("20",)]
    libpq.execute("INSERT INTO rate VALUES (1, '2024-01-15', 15)")
    run_import(daemon, libpq)
    assert daemon.query(history) == [("15",), ("20",)]


def test_strict_checks_the_keys_of_dated_rows(daemon, libpq):
    libpq.execute(f"""{PRODUCTS} CREATE TABLE tier (price integer PRIMARY KEY);
        ALTER TABLE product ADD FOREIGN KEY (price) REFERENCES tier NOT VALID""")
    with pytest.raises(CommandError, match="product has 2 keys in price that tier lacks"):
        run_import(daemon, libpq, "--time-key=product.updated", "--strict")


def test_two_times_are_asked_about_and_the_answer_can_change(daemon, libpq):
    libpq.execute(f"""{PRODUCTS} CREATE TABLE sale (
          id integer, product int REFERENCES product, shipped_at date, ordered_at date NOT NULL);
        INSERT INTO sale VALUES (1, 1, '2024-06-01', '2024-04-01'), (2, 1, NULL, '2024-04-01')""")
    stopped(daemon, libpq, "--time-key=product.updated", match="not obvious").follow()
    libpq.execute("UPDATE product SET price = 11, updated = '2024-05-01' WHERE id = 1")
    run_import(daemon, libpq)
    assert prices(daemon) == [10, 10]
    assert "NULL in 1 row" in run_import(daemon, libpq, "--fact-time=sale.shipped_at").stderr
    assert prices(daemon) == [11]
    stopped(daemon, libpq, "--fact-time=sale.shipped_at", "--strict", match="NULL").follow("none")
    assert prices(daemon) == [11, 11]
    with pytest.raises(CommandError, match="it can be: shipped_at, ordered_at, none"):
        run_import(daemon, libpq, "--fact-time=sale.id")


def test_a_date_on_the_header_is_asked_about(daemon, libpq):
    libpq.execute(f"""{PRODUCTS} CREATE TABLE invoice (id integer PRIMARY KEY, issued date);
        CREATE TABLE line (
          id integer PRIMARY KEY, invoice int REFERENCES invoice, product int REFERENCES product);
        INSERT INTO invoice VALUES (1, '2024-04-01'); INSERT INTO line VALUES (1, 1, 1)""")
    stop = stopped(daemon, libpq, "--time-key=product.updated", match="rows of line should see")
    stop.follow("line.invoice.issued")
    libpq.execute("""UPDATE product SET price = 11, updated = '2024-05-01' WHERE id = 1;
        ALTER TABLE invoice ALTER issued TYPE timestamp; ALTER TABLE invoice RENAME issued TO at""")
    run_import(daemon, libpq)
    assert prices(daemon, "line") == [10]


def test_an_inferred_time_may_not_be_null(daemon, libpq):
    libpq.execute(PRODUCTS + SALES)
    run_import(daemon, libpq, "--time-key=product.since")
    libpq.execute("INSERT INTO sale VALUES (4, 2, NULL)")
    stopped(daemon, libpq, match="sold is NULL in 1 row of sale").follow("sale.none")
    assert prices(daemon) == [10, 20, 10, 20]


def test_a_time_key_can_come_later(daemon, libpq):
    libpq.execute(PRODUCTS + SALES)
    run_import(daemon, libpq)
    stopped(daemon, libpq, "--time-key=product.since", match="not as --time-key asks").follow()
    libpq.execute("UPDATE product SET price = 0")
    run_import(daemon, libpq)
    assert prices(daemon) == [10, 20, 10]


@pytest.mark.parametrize("column", ["updated", "since"])
def test_old_versions_follow_the_definition(daemon, libpq, column):
    libpq.execute(PRODUCTS + SALES)
    run_import(daemon, libpq, f"--time-key=product.{column}")
    libpq.execute("""ALTER TABLE product ADD tax integer DEFAULT 7, ALTER price TYPE bigint;
        UPDATE product SET price = 5000000000""")
    run_import(daemon, libpq)
    assert daemon.query("SELECT sum(product.tax), sum(product.price) FROM sale") == [("21", "40")]
    libpq.execute("ALTER TABLE product DROP tax")
    stopped(daemon, libpq, match="has dropped product.tax").follow("--discard")
    assert prices(daemon) == [10, 20, 10]


def test_a_header_time_that_is_never_null_is_offered_first(daemon, libpq):
    libpq.execute("""CREATE TABLE product (id integer PRIMARY KEY);
        CREATE TABLE bill (id integer PRIMARY KEY, paid date, made date NOT NULL);
        CREATE TABLE line (bill integer REFERENCES bill, product integer REFERENCES product)""")
    message = stopped(daemon, libpq, "--time-key", "product.since", match="not obvious").message
    assert message.index("line.bill.made") < message.index("line.bill.paid")
