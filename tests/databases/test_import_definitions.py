"""`orrery import` of tables whose definitions change, and of several schemas."""

import pytest

from databases.imports import assert_equal, run_import, stopped
from databases.servers import MariaDb, Postgres
from harness.daemon import CommandError

SHOP = """
CREATE TABLE store (id integer PRIMARY KEY, code integer, city varchar(9));
CREATE TABLE sale (
  id integer PRIMARY KEY, store integer, sold {timestamp}, amount decimal(5,2), note varchar(9),
  CONSTRAINT at_store FOREIGN KEY (store) REFERENCES store (id));
INSERT INTO store VALUES (1, 7, 'Oslo'), (2, 8, 'Rome');
INSERT INTO sale VALUES
  (1, 1, '2024-01-01 09:00:00.123456', 1.25, 'a'), (2, 2, '2024-01-02 09:00:00.654321', 2.5, 'b');
"""
KEEP = ("--watermark", "sale.id", "--deletes", "keep")


def open_shop(daemon, source, *flags):
    source.execute(SHOP.format(timestamp=source.timestamp))
    run_import(daemon, source, *flags)


def names(daemon, table):
    return [row[0] for row in daemon.query(f"DESCRIBE {table}")]


def test_columns_are_followed(daemon, source):
    open_shop(daemon, source, "--watermark", "sale.id")
    retype = "MODIFY {}" if isinstance(source, MariaDb) else "ALTER {} TYPE"
    for change in [
        f"ALTER TABLE store {retype.format('code')} varchar(5); UPDATE store SET code = '007'",
        f"""ALTER TABLE sale {retype.format("amount")} decimal(12,4), ADD tax integer DEFAULT 7;
            UPDATE sale SET amount = 1234567.8912 WHERE id = 2""",
        """ALTER TABLE sale RENAME COLUMN id TO number;
           ALTER TABLE store RENAME COLUMN city TO town; UPDATE store SET town = 'Bern'""",
        "ALTER TABLE sale DROP sold",
    ]:
        source.execute(change)
        run_import(daemon, source)
        assert_equal(daemon, source, "store", "sale")
    assert names(daemon, "sale") == ["number", "store", "amount", "note", "tax"]
    assert daemon.query("SELECT DISTINCT store.town FROM sale") == [("Bern",)]
    assert run_import(daemon, source).stdout == ""


def test_times_take_the_zone_that_the_source_used(daemon, libpq):
    open_shop(daemon, libpq, "--watermark", "sale.sold")
    libpq.execute("ALTER TABLE sale ALTER sold TYPE timestamptz USING sold AT TIME ZONE 'Japan'")
    run_import(daemon, libpq, "--time-zone", "America/Lima")
    assert daemon.query("SELECT min(sold) FROM sale") == [("2024-01-01 00:00:00.123456+00",)]


def test_a_key_changes_its_type_in_every_table(daemon, libpq):
    libpq.execute(SHOP.format(timestamp=libpq.timestamp))
    libpq.execute("""CREATE TABLE part (sale int REFERENCES sale, n int, PRIMARY KEY (sale, n));
        INSERT INTO part VALUES (1, 1), (2, 1)""")
    first = run_import(daemon, libpq, "--watermark", "sale.id", "--deletes", "mirror")
    assert "parent = 'sale'" in first.stdout
    libpq.execute("""
        ALTER TABLE sale DROP CONSTRAINT at_store; ALTER TABLE part DROP CONSTRAINT part_sale_fkey;
        ALTER TABLE store ALTER id TYPE uuid USING md5(id::text)::uuid;
        ALTER TABLE sale ALTER store TYPE uuid USING md5(store::text)::uuid,
          ALTER id TYPE numeric(20) USING id + 1e19, ADD FOREIGN KEY (store) REFERENCES store;
        ALTER TABLE part ALTER sale TYPE numeric(20) USING sale + 1e19,
          ADD FOREIGN KEY (sale) REFERENCES sale""")
    assert "SET (parent" in run_import(daemon, libpq).stdout
    assert_equal(daemon, libpq, "store", "sale", "part")
    assert daemon.query("SELECT sale.store.city FROM part ORDER BY 1") == [("Oslo",), ("Rome",)]


def test_keys_come_and_go(daemon, libpq):
    open_shop(daemon, libpq)
    libpq.execute("""ALTER TABLE store DROP CONSTRAINT store_pkey CASCADE, ADD PRIMARY KEY (city),
        ALTER id DROP NOT NULL; INSERT INTO store VALUES (1, 9, 'Bern'), (NULL, 9, 'Riga')""")
    run_import(daemon, libpq)
    assert_equal(daemon, libpq, "store", "sale")
    libpq.execute("""UPDATE sale SET note = 'Bern'; ALTER TABLE sale ADD FOREIGN KEY (note)
        REFERENCES store; CREATE TABLE refund (sale int REFERENCES sale);
        INSERT INTO refund VALUES (2)""")
    run_import(daemon, libpq)
    assert daemon.query("SELECT sale.note.code FROM refund") == [("9",)]
    libpq.execute("""ALTER TABLE store DROP CONSTRAINT store_pkey CASCADE;
        INSERT INTO store SELECT * FROM store; DELETE FROM store WHERE city = 'Bern'""")
    run_import(daemon, libpq)
    assert_equal(daemon, libpq, "store", "sale")


def test_kept_rows_follow_what_is_lossless(daemon, libpq):
    open_shop(daemon, libpq, *KEEP)
    libpq.execute("""DELETE FROM sale WHERE id = 1; ALTER TABLE sale RENAME TO deal;
        ALTER TABLE deal ALTER id TYPE bigint, ALTER amount TYPE text, ADD tax integer DEFAULT 7;
        ALTER TABLE deal RENAME note TO x; ALTER TABLE deal RENAME amount TO note;
        ALTER TABLE deal RENAME x TO amount""")
    run_import(daemon, libpq)
    assert daemon.query("SELECT id, note, amount, tax FROM deal ORDER BY id") == [
        ("1", "1.25", "a", None),
        ("2", "2.50", "b", "7"),
    ]


@pytest.mark.parametrize(
    "change, message, remedy, column, values",
    [
        ("ALTER amount TYPE integer", "Not all values convert", "--discard", "amount", [None, "3"]),
        ("DROP note", "has dropped sale.note", "--discard", "id", ["1", "2"]),
        ("ALTER sold TYPE timestamptz", "in the zone", "AT TIME ZONE", "extract(hour FROM sold)",
         ["9", "9"]),
    ],
)  # fmt: skip
def test_a_change_that_would_lose_kept_values_stops(
    daemon, libpq, change, message, remedy, column, values
):
    open_shop(daemon, libpq, *KEEP)
    libpq.execute(f"SET TIME ZONE 'UTC'; DELETE FROM sale WHERE id = 1; ALTER TABLE sale {change}")
    stopped(daemon, libpq, match=message).follow(remedy)
    assert daemon.query(f"SELECT {column} FROM sale ORDER BY id") == [(x,) for x in values]


def test_a_renaming_is_not_guessed_for_kept_rows(daemon, mariadb):
    open_shop(daemon, mariadb, *KEEP)
    mariadb.execute("DELETE FROM sale WHERE id = 1; ALTER TABLE sale RENAME COLUMN id TO number")
    stopped(daemon, mariadb, match="lost the column id and gained number").follow("RENAME")
    assert daemon.query("SELECT number FROM sale ORDER BY 1") == [("1",), ("2",)]


def test_a_dropped_watermark_is_asked_about(daemon, libpq):
    open_shop(daemon, libpq, "--watermark", "sale.sold")
    libpq.execute("ALTER TABLE sale DROP sold")
    stopped(daemon, libpq, match="cannot be the watermark").follow()
    assert_equal(daemon, libpq, "sale")


@pytest.mark.parametrize("remedy, remains", [("--discard", False), ("orrery_imports", True)])
def test_dropped_tables_are_asked_about(daemon, libpq, remedy, remains):
    libpq.execute("CREATE TABLE visit (id integer)")
    open_shop(daemon, libpq)
    libpq.execute("DROP TABLE store, visit CASCADE")
    stopped(daemon, libpq, match="no longer has the tables store, visit").follow(remedy)
    run_import(daemon, libpq)
    assert ("store" in daemon.execute("SHOW TABLES")) == remains


@pytest.mark.parametrize("kind", ["VIEW", "MATERIALIZED VIEW"])
def test_views_in_the_way_are_made_again(daemon, libpq, kind):
    open_shop(daemon, libpq)
    daemon.execute(f"""CREATE {kind} total AS SELECT sum(amount) due FROM sale
          WHERE note <> 'it''s';
        CREATE VIEW double AS SELECT due * 2 FROM total""")
    libpq.execute("ALTER TABLE sale ALTER amount TYPE numeric(9,3); ALTER TABLE store ADD x date")
    stop = stopped(daemon, libpq, match='View "total"')
    assert "x" not in names(daemon, "store")
    stop.follow()
    assert daemon.query("TABLE double") == [("7.500",)]
    assert daemon.execute("\\d total").startswith(f"CREATE {kind} total")


def test_enums_follow_their_labels(daemon, libpq):
    libpq.execute("""CREATE TYPE size AS ENUM ('s', 'm'); CREATE TABLE shirt (id int, size size);
        INSERT INTO shirt VALUES (1, 's'), (2, 'm')""")
    run_import(daemon, libpq, "--watermark", "shirt.id", "--deletes", "mirror")
    libpq.execute("ALTER TYPE size RENAME VALUE 's' TO 'small'")
    run_import(daemon, libpq)
    assert_equal(daemon, libpq, "shirt")
    libpq.execute("""ALTER TYPE size RENAME TO old; CREATE TYPE size AS ENUM ('m', 'small');
        ALTER TABLE shirt ALTER size TYPE size USING size::text::size""")
    stopped(daemon, libpq, match="labels in another order").follow()
    assert daemon.query("SELECT id FROM shirt ORDER BY size") == [("2",), ("1",)]


def test_kept_rows_get_renamed_labels(daemon, libpq):
    libpq.execute("""CREATE TYPE size AS ENUM ('s', 'm');
        CREATE TABLE sale (id int PRIMARY KEY, size size, fits size[]);
        INSERT INTO sale VALUES (1, 's', '{s,m}'), (2, 'm', NULL)""")
    run_import(daemon, libpq, *KEEP)
    libpq.execute("""DELETE FROM sale WHERE id = 1; ALTER TYPE size ADD VALUE 'xs' BEFORE 's';
        ALTER TYPE size RENAME VALUE 's' TO 'small'""")
    run_import(daemon, libpq)
    rows = "SELECT size, fits FROM sale ORDER BY id"
    assert daemon.query(rows) == [("small", "{small,m}"), ("m", None)]
    renamings = [("m", "x"), ("small", "m"), ("x", "small")]
    libpq.execute("".join(f"ALTER TYPE size RENAME VALUE '{a}' TO '{b}';" for a, b in renamings))
    stopped(daemon, libpq, match="labels in another order").follow()
    assert daemon.query(rows) == [("m", "{m,small}"), ("small", None)]


def test_what_the_first_release_stored_as_text_gets_its_type(daemon, libpq):
    libpq.execute("""CREATE TYPE rating AS ENUM ('G', 'PG', 'NC-17');
        CREATE TABLE film (id integer PRIMARY KEY, rating rating, runs interval, fee money);
        INSERT INTO film VALUES (1, 'NC-17', '10 days', -1234.5), (2, 'G', '9 days', 9)""")
    daemon.execute("""CREATE TABLE film (id integer PRIMARY KEY, rating text, runs text, fee text,
        since timestamp) WITH (time_key = 'since')""")
    run_import(daemon, libpq)
    daemon.execute("ALTER TABLE orrery_imports DROP deletes, DROP state")
    libpq.execute("UPDATE film SET fee = 3 WHERE id = 1")
    run_import(daemon, libpq)
    assert daemon.query("SELECT id FROM film WHERE rating <= 'PG'") == [("2",)]
    assert daemon.query("SELECT max(runs), sum(fee) FROM film") == [("10 days", "12.00")]
    history = daemon.query("SELECT fee FROM film_history ORDER BY fee")
    assert history == [("-1234.50",), ("3.00",), ("9.00",)]


def test_the_records_of_the_first_release_are_taken_up(daemon, libpq):
    open_shop(daemon, libpq, "--watermark", "sale.id")
    daemon.execute("ALTER TABLE orrery_imports DROP deletes, DROP state")
    libpq.execute("""ALTER TABLE sale ALTER id TYPE bigint; INSERT INTO sale VALUES (5000000000, 1);
        ALTER TABLE store ALTER code TYPE text USING '00' || code""")
    run_import(daemon, libpq, "--schema", "public")
    assert_equal(daemon, libpq, "store", "sale")
    assert "Loaded 1 row into sale" in run_import(daemon, libpq).stderr


@pytest.mark.parametrize(
    "source, runs",
    [
        ("libpq", ["crm shop"]),
        ("libpq", ["shop", "crm", "shop"]),
        ("postgres_odbc", ["crm shop"]),
        ("mariadb", ["crm", "shop"]),
    ],
    indirect=["source"],
)
def test_schemas_keep_the_keys_between_them(daemon, source, runs):
    crm, shop = f"{source.name}_crm", f"{source.name}_shop"
    source.execute(f"""CREATE SCHEMA {crm}; CREATE SCHEMA {shop};
        CREATE TABLE {crm}.person (id integer PRIMARY KEY, name varchar(9));
        CREATE TABLE {shop}.person (id integer PRIMARY KEY, name varchar(9));
        CREATE TABLE {shop}.sale (buyer integer, FOREIGN KEY (buyer) REFERENCES {crm}.person (id));
        INSERT INTO {crm}.person VALUES (1, 'Ann'); INSERT INTO {shop}.person VALUES (1, 'Bob');
        INSERT INTO {shop}.sale VALUES (1)""")
    for run in runs:
        run_import(daemon, source, *(f"--schema={source.name}_{part}" for part in run.split()))
    assert daemon.query(f"SELECT buyer.name FROM {shop}.sale") == [("Ann",)]


def test_no_remedy_overwrites_another_source(daemon, libpq):
    open_shop(daemon, libpq, "--into", "shop")
    other = Postgres(libpq.socket, f"{libpq.name}_other")
    libpq.execute(f"CREATE DATABASE {other.name}")
    other.execute("CREATE TABLE sale AS SELECT 77 AS id")
    stop = stopped(daemon, other, "--into", "shop", match="holds rows that came from")
    assert "--full" not in stop.message
    stop.follow()
    counts = "SELECT count(*), (SELECT id FROM source_2.sale) FROM shop.sale"
    assert daemon.query(counts) == [("2", "77")]


def test_a_remedy_shows_no_secret(daemon, libpq):
    open_shop(daemon, libpq)
    libpq.execute("DROP TABLE sale")
    with pytest.raises(CommandError, match=r"--token TOKEN import URL --discard") as error:
        daemon.run("--token", "sesame", "import", libpq.url() + "&password=sesame")
    assert "sesame" not in str(error.value)
