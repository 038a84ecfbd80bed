import subprocess

import pyarrow
import pytest

from access.shop import OWN_SALES
from harness.access import add_token
from harness.daemon import Daemon


def test_a_limited_token_starts_with_nothing(north):
    assert north.execute("SELECT current_user") == [("north",)]
    assert north.execute("SHOW TABLES") == []
    for name in ("sales", "public.sales", "product_history", "sale", "store_history"):
        assert north.error(f"SELECT * FROM {name}").count(f'There is no table "{name}".') == 1
        assert "mean" not in north.error(f"SELECT * FROM {name}")
    for sql in ("INSERT INTO sales DEFAULT VALUES", "DELETE FROM sales", "TRUNCATE sales"):
        assert "There is no table" in north.error(sql)


def test_only_an_admin_grants_and_only_a_writer_defines(shop, admin, north):
    admin.run("GRANT ALL ON ALL TABLES IN SCHEMA public TO north")
    for sql in (
        "GRANT SELECT ON sales TO south",
        "REVOKE ALL ON sales FROM north",
        "CREATE POLICY p ON sales USING (true)",
        "DROP POLICY IF EXISTS p ON sales",
        "ALTER TABLE sales DISABLE ROW LEVEL SECURITY",
    ):
        assert "admin role" in shop.caller("etl").error(sql)
        assert "limited role" in north.error(sql)
    for sql in (
        "CREATE TEMP TABLE t AS SELECT 1",
        "SELECT 1 AS a INTO t",
        "CREATE VIEW v AS SELECT 1",
        "DROP TABLE sales",
        "DROP TABLE IF EXISTS nothing",
        "ALTER TABLE sales ADD x int",
        "CREATE INDEX ON sales (id)",
        "COMMENT ON TABLE sales IS 'x'",
        "CREATE SCHEMA mine",
    ):
        assert "limited role" in north.error(sql)
    assert "write role" in shop.caller("bi").error("DELETE FROM sales")


def test_hidden_columns_do_not_exist(admin, north):
    admin.run("GRANT SELECT (id, region) ON store TO north; GRANT SELECT ON sales TO NORTH")
    assert north.execute("SELECT * FROM store WHERE id = 1") == [(1, "north")]
    assert north.execute("SELECT s.store.* FROM sales s WHERE id = 1") == [(1, "north")]
    assert north.column("SELECT to_jsonb(store)::text FROM store WHERE id = 1") == [
        '{"id": 1, "region": "north"}'
    ]
    assert north.column("DESCRIBE store") == ["id", "region"]
    for sql in (
        "SELECT email FROM store",
        "SELECT 1 FROM store ORDER BY store.email",
        "SELECT store.email FROM sales",
        "SELECT 1 FROM store a JOIN store b USING (email)",
    ):
        assert "email" in north.error(sql)
    assert "email" in admin.error("SELECT emial FROM store")
    assert "email" not in north.error("SELECT emial FROM store")
    assert "email" not in north.error("SELECT store.emial FROM sales")
    admin.run("REVOKE SELECT (region) ON store FROM north; GRANT SELECT (email) ON store TO north")
    assert north.execute("SELECT store.id, store.email FROM sales WHERE id = 1") == [(1, "ann@x")]


def test_a_path_needs_all_that_its_join_reads(admin, north):
    admin.run("GRANT SELECT (id, store, product) ON sales TO north")
    assert "not a foreign key" in north.error("SELECT store.region FROM sales")
    assert "references" not in str(north.execute("DESCRIBE sales"))
    admin.run("GRANT SELECT (id, price) ON product TO north")
    assert "time" in north.error("SELECT product.price FROM sales")
    admin.run("GRANT SELECT (day) ON sales TO north")
    assert north.column("SELECT product.price FROM sales WHERE product = 1") == [2, 3]
    assert "time key" in north.error("SELECT price FROM product_history")
    admin.run("GRANT SELECT (since) ON product TO north")
    assert north.column("SELECT price FROM product_history") == [0, 2, 3, 5]


def test_revoke(admin, north):
    admin.run("GRANT SELECT, SELECT (id) ON store TO north, PUBLIC")
    assert "hide nothing" in admin.error("REVOKE SELECT (email) ON store FROM north")
    assert "PUBLIC has" in admin.notices("REVOKE SELECT ON store FROM north")
    assert north.column("SELECT email FROM store WHERE id = 1") == ["ann@x"]
    admin.run("REVOKE ALL ON store FROM PUBLIC")
    assert "no table" in north.error("SELECT id FROM store")
    admin.run("GRANT SELECT (id, email) ON store TO north; REVOKE ALL (email) ON store FROM north")
    assert north.column("DESCRIBE store") == ["id"]


def test_schemas(admin, north):
    admin.run("""CREATE SCHEMA hr; CREATE TABLE hr.pay AS SELECT 7 AS n;
              CREATE VIEW hr.total AS SELECT sum(n) FROM hr.pay;
              CREATE TYPE hr.grade AS ENUM ('a')""")
    assert "USAGE" in admin.notices("GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA hr TO north")
    assert 'no schema "hr"' in north.error("SELECT * FROM hr.pay")
    assert "hr" not in north.error("SELECT * FROM pay") + north.error("SELECT 'a'::grade")
    north.run("SET search_path = hr, public")
    assert north.column("SELECT current_schema") == ["public"]
    admin.run("GRANT USAGE ON SCHEMA hr TO north; CREATE TABLE hr.later (n int)")
    assert north.execute("SELECT * FROM pay, total") == [(7, 7)]
    assert "no table" in north.error("SELECT * FROM later")
    admin.run("REVOKE ALL ON SCHEMA hr FROM north; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "no table" in north.error("SELECT * FROM pay")


def test_what_cannot_be_granted(admin):
    admin.run("CREATE VIEW v AS SELECT 1 AS a")
    for sql, message in (
        ("GRANT SELECT ON SCHEMA public TO north", "ALL TABLES IN SCHEMA"),
        ("GRANT CREATE ON SCHEMA public TO north", "creates nothing"),
        ("GRANT INSERT ON v TO north", "only be read"),
        ("GRANT DELETE (id) ON store TO north", "a column of a table"),
        ("GRANT SELECT (emial) ON store TO north", 'Did you mean "email"'),
        ("GRANT SELECT ON store TO north WITH GRANT OPTION", "Only an admin"),
        ("GRANT SELECT ON product_history TO north", 'Name "product" itself'),
        ("GRANT SELECT ON system.loads TO north", "Orrery's own"),
        ("CREATE ROLE west", "add-token"),
    ):
        assert message in admin.error(sql)
    assert '"nrth"' in admin.notices("GRANT SELECT ON store TO nrth")
    assert '"bi"' in admin.notices("CREATE POLICY p ON store TO bi USING (false)")
    assert "token" not in admin.notices("GRANT SELECT ON store TO North")


def test_a_view_reads_with_its_own_rights(admin, north, south):
    admin.run("""CREATE VIEW mine AS SELECT id, store, store.email, note FROM sales
                WHERE store.region = current_user;
              CREATE POLICY nobody ON sales USING (false);
              GRANT SELECT ON mine TO north; GRANT SELECT (note, id) ON mine TO south""")
    assert north.column("SELECT email FROM mine") == ["ann@x", "ann@x", "cy@x"]
    assert south.execute("SELECT * FROM mine") == [(3, "secret")]
    assert "not a foreign key" in north.error("SELECT store.region FROM mine")
    admin.run("GRANT SELECT ON store TO north; CREATE POLICY one ON store USING (id = 1)")
    assert north.column("SELECT store.region FROM mine") == ["north", "north", None]
    admin.run("CREATE OR REPLACE VIEW mine AS SELECT email, region AS note FROM store WHERE id = 2")
    assert south.execute("SELECT * FROM mine") == [("south",)]


def test_a_view_passes_on_no_key_that_it_does_not_show(admin, north):
    admin.run("""CREATE TABLE desk (room int, seat int, PRIMARY KEY (room, seat));
              CREATE TABLE spy (room int, seat int, FOREIGN KEY (room, seat) REFERENCES desk);
              CREATE VIEW rooms AS SELECT room FROM spy; GRANT SELECT ON rooms, desk TO north""")
    assert admin.execute("SELECT room.seat FROM rooms") == []
    assert "not a foreign key" in north.error("SELECT room.seat FROM rooms")


def test_system_tables_and_explain_show_nothing_hidden(admin, north):
    admin.run(f"""{OWN_SALES}; CREATE UNIQUE INDEX by_email ON store (email);
              COMMENT ON COLUMN store.email IS 'secret'; COMMENT ON TABLE product IS 'secret';
              CREATE VIEW cheap AS SELECT id AS n FROM product_current WHERE price < 777;
              GRANT SELECT ON cheap TO north; CREATE TABLE plain AS SELECT 1 AS n;
              GRANT SELECT ON plain TO north""")
    for table in ("tables", "segments", "columns", "loads", "comments", "indexes", "memory"):
        shown = str(north.execute(f"SELECT * FROM system.{table}"))
        assert not any(word in shown for word in ("email", "secret", "product")), table
    counts = north.execute("SELECT table_name, row_count FROM system.tables ORDER BY 1")
    assert counts == [("plain", 1), ("sales", None), ("store", None)]
    assert north.column("SELECT DISTINCT table_name FROM system.columns") == ["plain"]
    assert north.column("SELECT user_name FROM system.queries") == ["north"]

    plan = north.plan("SELECT * FROM cheap")
    assert "Scan (hidden)" in plan
    assert not any(word in plan for word in ("product", "price", "777"))
    for source in ("cheap", "sales"):
        assert "Leave out ANALYZE" in north.error(f"EXPLAIN ANALYZE SELECT 1 FROM {source}")
    assert "Execution" in north.plan("ANALYZE SELECT n FROM plain")


def test_the_values_that_a_view_hides_do_not_shape_the_plan(admin, north):
    admin.run("""CREATE TABLE staff (id integer PRIMARY KEY, desk integer, grade text);
              INSERT INTO staff SELECT i, i % 900, 'low' FROM generate_series(1, 40000) AS n(i);
              CREATE TABLE known AS SELECT 0 AS id;
              CREATE TABLE probe AS SELECT i AS n FROM generate_series(1, 900) AS n(i);
              CREATE VIEW few AS SELECT desk, grade FROM staff
                WHERE NOT EXISTS (SELECT FROM known WHERE known.id < staff.id);
              GRANT SELECT ON few, probe TO north""")
    join = "SELECT n FROM probe JOIN few ON desk = n WHERE grade = '{}'"

    def shapes(caller):
        return {caller.plan(join.format(grade)).replace(grade, "") for grade in ("low", "high")}

    assert len(shapes(admin)) == 2
    assert len(shapes(north)) == 1


def test_grants_are_transactional_and_revoke_reaches_an_open_snapshot(admin, north):
    admin.run("BEGIN; GRANT SELECT ON sales TO north")
    assert "no table" in north.error("SELECT 1 FROM sales")
    admin.run("ROLLBACK; GRANT SELECT ON store TO north")
    assert "no table" in north.error("SELECT 1 FROM sales")
    north.run("BEGIN; SELECT * FROM store")
    admin.run("CREATE POLICY own ON store USING (region = current_user)")
    assert north.column("SELECT id FROM store") == [1, 3]
    admin.run("REVOKE SELECT ON store FROM north")
    assert "no table" in north.error("SELECT id FROM store")
    north.run("ROLLBACK")


def test_access_follows_its_objects_through_changes_and_restarts(shop, admin, tmp_path):
    admin.run(f"""{OWN_SALES}; CREATE VIEW v AS SELECT id, email FROM store;
              GRANT SELECT (id) ON v TO north; ALTER TABLE product ENABLE ROW LEVEL SECURITY;
              GRANT SELECT ON product TO north;
              ALTER TABLE store RENAME region TO area; ALTER TABLE store ADD region text;
              ALTER TABLE store ALTER area TYPE varchar(9); ALTER TABLE sales RENAME TO deals;
              ALTER TABLE deals RENAME store TO shop; ALTER TABLE deals SET (sort_key = 'day');
              ALTER TABLE deals ALTER amount TYPE numeric(9, 2);
              CREATE TABLE twin (LIKE deals INCLUDING ALL); CREATE SCHEMA hr;
              GRANT USAGE ON SCHEMA hr TO north; ALTER TABLE deals SET SCHEMA hr""")
    admin.cli.run("compact")
    admin.cli.run("backup", tmp_path / "data")
    shop.daemon.restart()
    with Daemon(tmp_path, "--tokens", str(shop.token_file)) as restored:
        for daemon in (shop.daemon, restored):
            north = daemon.signed_in(shop.tokens["north"])
            rows = north.query("SELECT id, shop.* FROM hr.deals ORDER BY 1")
            assert rows == [("1", "1", "north"), ("2", "3", "north"), ("4", "1", "north")]
            assert north.query("SELECT *, (SELECT count(*) FROM product) FROM v WHERE id = 1") == [
                ("1", "0")
            ]
    shop.caller("ops").run("DROP TABLE hr.deals; CREATE TABLE hr.deals (id int)")
    for table in ("hr.deals", "twin"):
        assert "no table" in shop.caller("north").error(f"SELECT * FROM {table}")


def test_a_limited_name_is_unambiguous(tmp_path):
    file = tmp_path / "tokens"
    add_token(file, "north", "limited")
    add_token(file, "north", "limited")
    for name, role in (("North", "limited"), ("north", "admin"), ("Public", "limited")):
        with pytest.raises(subprocess.CalledProcessError) as raised:
            add_token(file, name, role)
        assert "another name" in raised.value.stderr
    assert len(file.read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("before", "change", "sql"),
    [
        ("", "DELETE FROM sales; GRANT SELECT ON sales TO north", "SELECT note FROM sales"),
        ("", "DELETE FROM sales; GRANT SELECT (note) ON sales TO north", "SELECT note FROM sales"),
        (
            "GRANT SELECT (id) ON sales TO north",
            "ALTER TABLE sales DROP note, DROP tags; GRANT SELECT ON sales TO north",
            "SELECT * FROM sales",
        ),
        (
            "CREATE VIEW v AS SELECT note FROM sales",
            "CREATE OR REPLACE VIEW v AS SELECT note FROM sales WHERE amount > 0;"
            "GRANT SELECT ON v TO north",
            "SELECT * FROM v",
        ),
        (
            "CREATE SCHEMA hr; ALTER TABLE sales SET SCHEMA hr; GRANT SELECT ON hr.sales TO north",
            "DELETE FROM hr.sales; GRANT USAGE ON SCHEMA hr TO north",
            "SELECT note FROM hr.sales",
        ),
        (
            "CREATE SCHEMA hr; ALTER TABLE store SET SCHEMA hr;"
            "UPDATE hr.store SET email = 'secret'; GRANT SELECT ON hr.store, sales TO north",
            "DELETE FROM hr.store; ALTER TABLE hr.store SET SCHEMA public",
            "SELECT store.email FROM sales WHERE id = 1",
        ),
        (OWN_SALES, "DELETE FROM sales; DROP POLICY own ON sales", "SELECT note FROM sales"),
        (OWN_SALES, "DELETE FROM sales; ALTER POLICY own ON sales USING (true)", "TABLE sales"),
    ],
)
def test_a_new_right_opens_nothing_in_an_older_snapshot(admin, north, before, change, sql):
    def outcome():
        north.run("SAVEPOINT s")
        try:
            return sorted(north.execute(sql))
        except pyarrow.ArrowException:
            north.run("ROLLBACK TO s")
            return "refused"

    admin.run(before)
    north.run("BEGIN; SELECT 1")
    first = outcome()
    admin.run(change)
    assert outcome() == first
    north.run("ROLLBACK")
    assert "secret" not in str(north.execute(sql))


def test_an_enum_is_seen_only_with_a_column_of_its_type(admin, north):
    admin.run("""CREATE TYPE illness AS ENUM ('gout'); CREATE TYPE size AS ENUM ('s', 'm');
              CREATE TABLE patient (id int, has illness DEFAULT 'gout'::illness, fits size[],
                CHECK (has >= 'gout'::illness));
              CREATE VIEW ill AS SELECT id, has FROM patient WHERE has = 'gout'::illness;
              CREATE POLICY p ON patient USING (has = 'gout'::illness);
              GRANT SELECT (id, fits), INSERT (id) ON patient TO north;
              GRANT SELECT (id) ON ill TO north""")
    north.run("INSERT INTO patient (id) VALUES (1)")
    assert north.column("SELECT id FROM ill JOIN patient USING (id)") == [1]
    assert north.column("SELECT enumlabel FROM pg_enum") == ["m", "s"]
    assert north.column("SELECT enum_last(NULL::size)::text") == ["m"]
    assert north.column("SELECT to_regtype('illness')::text") == [None]
    misspelled = north.error("SELECT NULL::illnesz")
    assert north.error("SELECT NULL::illness") == misspelled.replace("illnesz", "illness")
    assert "illness" not in misspelled
    admin.run("GRANT SELECT (has) ON ill TO north")
    assert north.column("SELECT id FROM ill WHERE has = 'gout'::illness") == [1]
    assert north.column("SELECT enumlabel FROM pg_enum") == ["gout", "m", "s"]


def test_the_shell_shows_what_is_hidden_as_unknown(admin, north):
    admin.run(f"""{OWN_SALES}; CREATE TABLE empty (a int); CREATE VIEW v AS SELECT id FROM store;
              GRANT SELECT ON empty, v TO north""")
    counts = {name: rows for name, _, rows in north.cli.query("\\d")}
    assert counts == {"empty": "0", "sales": None, "store": None, "v": None}
    assert north.cli.execute("\\d v") == "CREATE VIEW v (\n  id integer\n);\n"
