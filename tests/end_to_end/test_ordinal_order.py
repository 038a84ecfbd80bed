"""The order of a dimension's ordinals: a scan of a small one shows it, and no answer changes."""

import random
from collections import Counter
from itertools import groupby

import psycopg
import pytest

from harness.daemon import Daemon

SHOPS, SALES, CITIES = 3000, 9000, 60
REGIONS, NATIONS = 3, 12

SCHEMA = """
CREATE TABLE shop (id {key} PRIMARY KEY, name text, city text, nation text, region text,
  size integer);
CREATE TABLE sale (at integer, shop {key} REFERENCES shop, units integer)
  WITH (sort_key = '{order}')
"""


class Chain:
    """Shops and their sales, in the daemon and in Python."""

    def __init__(self, daemon, key="integer", order="at"):
        self.daemon = daemon
        self.random = random.Random(1)
        self.shops = {}
        self.sales = []
        daemon.execute(SCHEMA.format(key=key, order=order))

    def new_shops(self, ids):
        rows = []
        for key in ids:
            city = self.random.randrange(CITIES)
            nation = city % NATIONS
            region = f"region {nation % REGIONS}" if nation % REGIONS else ""
            size = str(self.random.randrange(9))
            rows.append(
                (str(key), f"the shop numbered {key}", f"city {city}", f"n{nation}", region, size)
            )
        self.shops.update({row[0]: tuple(value or None for value in row) for row in rows})
        return "id,name,city,nation,region,size\n" + "".join(",".join(row) + "\n" for row in rows)

    def new_sales(self, shop_at=None):
        shop_at = shop_at or (lambda _: self.random.randrange(SHOPS + 20))
        rows = [(at, str(shop_at(at)), at % 7) for at in range(SALES)]
        self.sales += rows
        return "at,shop,units\n" + "".join(f"{at},{shop},{units}\n" for at, shop, units in rows)

    def load_shops(self, ids=range(SHOPS)):
        self.daemon.load_text("shop", self.new_shops(ids))

    def load_sales(self, shop_at=None):
        self.daemon.load_text("sale", self.new_sales(shop_at))

    def is_by_hierarchy(self):
        runs = [count_runs(self.daemon, "shop", level) for level in ("region", "nation", "city")]
        return runs == [REGIONS, NATIONS, CITIES]

    def is_by_key(self):
        ids = [int(key) for (key,) in self.daemon.query("SELECT id FROM shop")]
        return ids == sorted(ids)

    def check(self):
        assert Counter(self.daemon.query("SELECT * FROM shop")) == Counter(self.shops.values())
        assert Counter(self.daemon.query("SELECT * FROM sale")) == Counter(
            tuple(map(str, sale)) for sale in self.sales
        )
        units = Counter()
        for _, key, count in self.sales:
            if key in self.shops and self.shops[key][4] == "region 1":
                units[self.shops[key][2]] += count
        found = self.daemon.query("""SELECT city, sum(units)
          FROM sale JOIN shop ON sale.shop = shop.id WHERE region = 'region 1' GROUP BY city""")
        assert {city: int(total) for city, total in found} == dict(units)
        self.daemon.run("check")


def count_runs(daemon, table, column):
    return len(list(groupby(daemon.query(f"SELECT {column} FROM {table}"))))


@pytest.mark.parametrize("key", ["integer", "text"])
def test_the_first_load_orders_and_compaction_restores(daemon, key):
    chain = Chain(daemon, key)
    chain.load_shops()
    chain.load_sales()
    assert chain.is_by_hierarchy()
    chain.check()

    chain.load_shops(range(SHOPS - 50, SHOPS + 200))
    daemon.kill()
    daemon.start()
    assert not chain.is_by_hierarchy()
    chain.check()

    daemon.run("compact")
    assert chain.is_by_hierarchy()
    chain.check()

    segments = sorted(daemon.data.glob("*.segment"))
    daemon.run("compact")
    daemon.restart()
    assert sorted(daemon.data.glob("*.segment")) == segments
    chain.check()


def test_freeing_keys_puts_even_one_late_key_in_its_place(daemon):
    chain = Chain(daemon)
    chain.load_shops()
    chain.load_sales()
    chain.load_shops([SHOPS + 100, SHOPS + 101, SHOPS + 102])
    daemon.execute(f"DELETE FROM shop WHERE id = {SHOPS + 102}")
    del chain.shops[str(SHOPS + 102)]
    assert not chain.is_by_hierarchy()
    daemon.run("compact")
    assert chain.is_by_hierarchy()
    chain.check()


@pytest.mark.parametrize("tables", [("shop", "sale"), ("sale", "shop")])
def test_one_load_of_both_tables(daemon, tmp_path, tables):
    chain = Chain(daemon)
    (tmp_path / "shop.csv").write_text(chain.new_shops(range(SHOPS)))
    (tmp_path / "sale.csv").write_text(chain.new_sales())
    first, second = ((table, tmp_path / f"{table}.csv") for table in tables)
    daemon.run("load", *first, "--and", *second)
    assert chain.is_by_hierarchy() or tables[0] == "sale"
    chain.check()


def test_ordinals_that_an_open_transaction_holds_stay(daemon):
    chain = Chain(daemon)
    with psycopg.connect(daemon.dsn) as other:
        with other.cursor().copy("COPY sale FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(chain.new_sales())
        chain.load_shops()
    assert not chain.is_by_hierarchy()
    chain.check()
    daemon.run("compact")
    assert chain.is_by_hierarchy()
    chain.check()


def test_a_snapshot_and_a_load_outlive_a_reordering(daemon):
    chain = Chain(daemon)
    chain.load_sales()
    chain.load_shops()
    by_city = (
        "SELECT city, sum(units) FROM sale JOIN shop ON sale.shop = shop.id GROUP BY 1 ORDER BY 1"
    )
    with (
        psycopg.connect(daemon.dsn) as reader,
        psycopg.connect(daemon.dsn, autocommit=True) as writer,
    ):
        before = reader.execute(by_city).fetchall()
        with writer.cursor().copy("COPY sale FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(chain.new_sales())
            daemon.run("compact")
            assert chain.is_by_hierarchy()
        assert reader.execute(by_city).fetchall() == before
    chain.check()


def test_a_transaction_deletes_the_row_that_it_saw_at_another_ordinal(daemon):
    chain = Chain(daemon)
    chain.load_sales()
    chain.load_shops()
    with psycopg.connect(daemon.dsn) as other:
        other.execute("SELECT name FROM shop WHERE id = 7")
        daemon.run("compact")
        assert chain.is_by_hierarchy()
        other.execute("DELETE FROM shop WHERE id = 7")
    del chain.shops["7"]
    chain.check()


def test_every_kind_of_referrer_follows_a_reordering(daemon, tmp_path):
    referrers = {
        "plain": "(id integer PRIMARY KEY, {})",
        "versioned": "(id integer PRIMARY KEY, {}, since date) WITH (time_key = 'since')",
        "header": "(id integer PRIMARY KEY, {}) WITH (sort_key = 'id')",
        "line": "(id integer REFERENCES header, {}) WITH (parent = 'header')",
    }
    key = "zone text, site integer, FOREIGN KEY (zone, site) REFERENCES site"
    daemon.execute("""CREATE TABLE site (zone text, id integer, area text, town text,
        next_zone text, next integer, PRIMARY KEY (zone, id),
        FOREIGN KEY (next_zone, next) REFERENCES site)""")
    for table, definition in referrers.items():
        daemon.execute(f"""CREATE TABLE {table} {definition.format(key)};
            INSERT INTO {table} (id, zone, site) SELECT i, 'zone ' || i % 2, nullif(i * 11 % 720, 5)
            FROM generate_series(1, 2000) AS n(i)""")
    daemon.execute("""
        INSERT INTO site SELECT 'zone ' || i % 2, i, 'area ' || i % 4, 'town ' || i % 20,
          'zone ' || (i + 1) % 2, i + 1 FROM generate_series(0, 699) AS n(i);
        ALTER TABLE site ADD COLUMN kind text DEFAULT 'plain';
        DELETE FROM line WHERE id % 9 = 0""")
    queries = [
        f"""SELECT t.id, t.site, s.town, s.kind, n.id, n.area FROM {table} t
            JOIN site s ON t.zone = s.zone AND t.site = s.id AND s.area < 'area 3'
            LEFT JOIN site n ON s.next_zone = n.zone AND s.next = n.id ORDER BY 1"""
        for table in referrers
    ]
    before = [daemon.query(query) for query in queries]
    assert all(len(rows) > 1000 for rows in before)
    assert count_runs(daemon, "site", "town") > 20

    daemon.run("compact")
    daemon.run("backup", tmp_path / "copy" / "data")
    with Daemon(tmp_path / "copy") as restored:
        for server in (daemon, restored):
            assert count_runs(server, "site", "town") == 20
            assert [server.query(query) for query in queries] == before
        restored.execute("ALTER TABLE site ALTER COLUMN town TYPE varchar(20)")
        assert [restored.query(query) for query in queries] == before
        restored.run("check")


def test_facts_that_are_sorted_by_the_key_keep_its_order(daemon):
    chain = Chain(daemon, order="shop")
    chain.load_shops()
    chain.load_sales()
    daemon.run("compact")
    assert chain.is_by_key()


def test_facts_that_prove_to_follow_the_key_get_its_order_back(start_daemon):
    daemon = start_daemon("--block-rows", "500")
    chain = Chain(daemon)
    chain.load_shops()
    chain.load_sales(lambda at: at * SHOPS // SALES)
    assert chain.is_by_hierarchy()
    for _ in range(2):
        daemon.run("compact")
        assert chain.is_by_key()
    chain.check()


def test_columns_that_a_caller_may_not_read_decide_no_order(daemon):
    chain = Chain(daemon)
    daemon.execute("GRANT SELECT (id, name) ON shop TO PUBLIC")
    chain.load_shops()
    assert chain.is_by_key()


@pytest.mark.parametrize(
    ("access", "is_ordered"),
    [
        ("GRANT SELECT ON shop, nation TO PUBLIC", True),
        ("GRANT SELECT ON shop TO PUBLIC", False),
        ("CREATE POLICY few ON nation USING (id < 3)", False),
    ],
)
def test_a_hierarchy_may_lie_in_referenced_dimensions(daemon, access, is_ordered):
    daemon.execute(f"""
        CREATE TABLE region (id integer PRIMARY KEY, name text);
        CREATE TABLE nation (id integer PRIMARY KEY, region integer REFERENCES region);
        CREATE TABLE shop (id integer PRIMARY KEY, nation integer REFERENCES nation,
          owner integer REFERENCES shop);
        CREATE TABLE sale (shop integer REFERENCES shop);
        {access};
        INSERT INTO region SELECT i, 'region ' || i FROM generate_series(0, 2) AS n(i);
        INSERT INTO nation SELECT i, i % 3 FROM generate_series(0, 11) AS n(i);
        INSERT INTO shop SELECT i, i * 7 % 12, i + 5 FROM generate_series(1, {SHOPS}) AS n(i)""")
    nations = [int(nation) for (nation,) in daemon.query("SELECT nation FROM shop")]
    assert len(list(groupby(nation % 3 for nation in nations))) == (3 if is_ordered else SHOPS)
    assert len(list(groupby(nations))) == (12 if is_ordered else SHOPS)
    right = "SELECT count(*) FROM shop WHERE nation = id * 7 % 12 AND owner = id + 5"
    assert daemon.query(right) == [(str(SHOPS),)]


@pytest.mark.parametrize(
    ("column", "value", "is_ordered"),
    [
        ("opened date", "DATE '2020-01-01' + i * 7919 % 1000", True),
        ("opened date", "DATE '2020-01-01' + i + i * 7 % 50", False),
        ("year integer", "i / 365", False),
    ],
)
def test_an_order_of_arrival_that_means_something_stays(daemon, column, value, is_ordered):
    daemon.execute(f"""
        CREATE TABLE shop (id integer PRIMARY KEY, coarse integer, middle integer, fine integer,
          {column});
        CREATE TABLE sale (shop integer REFERENCES shop);
        INSERT INTO shop SELECT i, i % 3, i % 12, i % 36, {value}
        FROM generate_series(1, {SHOPS}) AS n(i)""")
    assert count_runs(daemon, "shop", "coarse") == (3 if is_ordered else SHOPS)


@pytest.mark.parametrize(("others", "is_ordered"), [(3, True), (20, False)])
def test_levels_may_have_nulls_but_must_not_be_lost_among_others(daemon, others, is_ordered):
    columns = "".join(f", other{number} integer" for number in range(others))
    values = "".join(f", i::bigint * i * {7919 + 2 * n} / 13 % 101 % 5" for n in range(others))
    daemon.execute(f"""
        CREATE TABLE shop (id integer PRIMARY KEY, coarse integer, fine text{columns});
        CREATE TABLE sale (shop integer REFERENCES shop);
        INSERT INTO shop SELECT i, CASE WHEN i % 11 > 0 THEN i % 3 END,
          CASE WHEN i % 7 > 0 THEN 'fine ' || i % 12 END{values}
        FROM generate_series(1, {SHOPS}) AS n(i)""")
    assert (count_runs(daemon, "shop", "coarse") == 4) == is_ordered


def test_a_start_reads_logs_of_many_frames(daemon):
    rows = 40000
    daemon.execute(f"""
        CREATE TABLE item (id text PRIMARY KEY, name text, weight numeric(30, 2));
        INSERT INTO item SELECT 'key ' || i, repeat('x', i % 30) || i, nullif(i % 9, 0)
        FROM generate_series(1, {rows}) AS n(i)""")
    changes = [
        f"DELETE FROM item WHERE id IN ('key {step}', 'key {step + 500}');"
        f"INSERT INTO item VALUES ('key {step}', 'again', 1), ('new {step}', NULL, NULL);"
        for step in range(1, 36)
    ]
    changes.insert(20, "ALTER TABLE item ADD COLUMN kind text DEFAULT 'plain';")
    daemon.execute("".join(changes).replace("INTO item", "INTO item (id, name, weight)"))
    before = sorted(daemon.query("SELECT * FROM item"))
    daemon.restart()
    assert sorted(daemon.query("SELECT * FROM item")) == before
    assert daemon.query("SELECT count(*), count(kind) FROM item") == [(str(rows), str(rows))]
    daemon.execute(f"""INSERT INTO item (id) SELECT 'key ' || i
        FROM generate_series(1, {rows}) AS n(i) ON CONFLICT DO NOTHING""")
    assert daemon.query("SELECT count(*) FROM item") == [(str(rows + 35),)]
