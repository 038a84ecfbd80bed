import re

import pytest

from access.shop import OWN_SALES


def test_a_policy_holds_at_once_and_only_for_limited_tokens(shop, admin, north, south):
    admin.run(f"{OWN_SALES}; GRANT SELECT ON sales TO south")
    assert north.column("SELECT id FROM sales") == [1, 2, 4]
    assert north.column("SELECT id FROM sales TABLESAMPLE SYSTEM (100)") == [1, 2, 4]
    assert south.column("SELECT count(*) FROM sales") == [0]
    assert shop.caller("bi").column("SELECT count(*) FROM sales") == [5]
    admin.run("ALTER POLICY own ON sales TO PUBLIC; ALTER POLICY own ON sales RENAME TO regional")
    assert south.column("SELECT id FROM sales") == [3]
    admin.run("ALTER POLICY regional ON sales USING (amount > 15)")
    assert south.column("SELECT id FROM sales") == [2, 4]
    assert "every row" in admin.notices("DROP POLICY regional ON sales")
    assert south.column("SELECT count(*) FROM sales") == [5]


def test_policies_combine_as_in_postgres(admin, north):
    admin.run("GRANT SELECT ON sales TO north; ALTER TABLE sales ENABLE ROW LEVEL SECURITY")
    for sql, ids in (
        ("CREATE POLICY r ON sales AS RESTRICTIVE USING (amount > 0)", []),
        ("CREATE POLICY d ON sales FOR DELETE USING (true)", []),
        ("CREATE POLICY a ON sales FOR SELECT USING (id IN (1, 3))", [1]),
        ("CREATE POLICY b ON sales TO south, north USING (id = 4)", [1, 4]),
        ("DROP POLICY r ON sales", [1, 3, 4]),
        ("ALTER TABLE sales DISABLE ROW LEVEL SECURITY", [1, 2, 3, 4, 5]),
        ("CREATE POLICY c ON sales USING (false)", [1, 3, 4]),
    ):
        admin.run(sql)
        assert north.column("SELECT id FROM sales") == ids, sql


def test_paths_and_versions_obey(admin, north):
    admin.run("""GRANT SELECT ON ALL TABLES IN SCHEMA public TO north;
              CREATE POLICY p ON store USING (id = 1); CREATE POLICY p ON product USING (price > 2);
              CREATE POLICY p ON sales USING (store.region = 'north')""")
    assert north.execute("SELECT id, store.email, product.price FROM sales ORDER BY id") == [
        (1, "ann@x", None),
        (2, None, 3),
        (4, "ann@x", 5),
    ]
    assert north.column("SELECT s.id FROM sales s JOIN product p ON p.id = s.product") == [2, 4]
    assert north.column("SELECT price FROM product_history") == [3, 5]


def test_subqueries_of_a_policy(admin, north):
    admin.run("""GRANT SELECT ON sales, store TO north;
              CREATE POLICY p ON store USING (region IN (SELECT region FROM store WHERE id = 1));
              CREATE POLICY p ON sales USING (store IN (SELECT id FROM store))""")
    assert north.column("SELECT id FROM store") == [1, 3]
    admin.run("REVOKE SELECT ON store FROM north")
    assert north.column("SELECT id FROM sales") == [1, 2, 4]


def test_bad_policies(admin):
    admin.run("CREATE POLICY p ON sales USING (true); CREATE TEMP TABLE mine (n int)")
    for clauses, message in (
        ("P ON sales USING (true)", "already has"),
        ("q ON sales USING (amount)", "boolean"),
        ("q ON sales USING (store.regoin = 'a')", 'Did you mean "region"'),
        ("q ON sales USING (sum(amount) > 0)", "a policy"),
        ("q ON sales FOR INSERT USING (true)", "only WITH CHECK"),
        ("q ON sales FOR SELECT WITH CHECK (true)", "only USING"),
        ("q ON sales USING (id IN (SELECT n FROM mine))", "temporary"),
        ("q ON sales USING (id = $1)", "parameter"),
    ):
        assert message in admin.error(f"CREATE POLICY {clauses}")
    assert "no policy" in admin.error("DROP POLICY q ON sales")
    admin.run("DROP POLICY IF EXISTS q ON sales; DISCARD TEMP")


def test_no_change_breaks_a_policy(admin, north):
    admin.run(f"""{OWN_SALES}; CREATE TABLE banned (id int, note text);
              CREATE POLICY ban ON sales AS RESTRICTIVE
                USING (NOT EXISTS (SELECT FROM banned WHERE note = 'x'))""")
    for sql in (
        "DROP TABLE store CASCADE",
        "DROP TABLE banned CASCADE",
        "ALTER TABLE store DROP region CASCADE",
        "ALTER TABLE store ALTER region TYPE int USING 1",
        "ALTER TABLE sales DROP CONSTRAINT sales_store_fkey",
        "ALTER TABLE banned DROP note",
    ):
        assert "would break policy" in admin.error(sql), sql
    assert north.column("SELECT id FROM sales") == [1, 2, 4]
    admin.run("DROP POLICY ban ON sales; DROP TABLE banned; DROP TABLE sales, store")


# Each fails on a hidden sale, or on the product that only hidden sales have.
TRAPS = """
SELECT id FROM {t} WHERE note::int > 0
SELECT id FROM {t} WHERE 1 / amount >= 0
SELECT id FROM {t} WHERE (tags ->> 'n')::int > 0
SELECT id FROM {t} WHERE note::int > 0 OR id = 9
SELECT id FROM {t} WHERE 1 / product.price >= 0
SELECT id FROM {t} WHERE now() AT TIME ZONE CASE WHEN amount > 0 THEN 'UTC' ELSE note END NOTNULL
SELECT id FROM (SELECT id, note::int AS n FROM {t}) s WHERE n > 0
SELECT id FROM (SELECT id, note FROM {t} UNION SELECT 1, '1') s WHERE note::int > 0
SELECT id FROM {t} GROUP BY id, note HAVING note::int > 0
SELECT min(id) FROM {t} GROUP BY note::int ORDER BY sum(1 / amount)
SELECT id FROM {t} ORDER BY note::int LIMIT 5
SELECT s.id FROM {t} s JOIN product_current p ON p.id = s.product WHERE 1 / p.price >= 0
SELECT s.id FROM {t} s LEFT JOIN store ON store.id = s.note::int ORDER BY region
SELECT s.id FROM {t} s JOIN generate_series(1, 9) g ON g = s.note::int
SELECT s.id FROM store RIGHT JOIN {t} s ON store.id = s.store AND note::int > 0 ORDER BY region
SELECT s.id FROM store JOIN {t} s ON store.id = s.store AND s.note::int + store.id > 0
SELECT a.id FROM {t} a JOIN {t} b ON a.note::int = b.note::int
SELECT g FROM generate_series(1, 9) g WHERE g IN (SELECT note::int FROM {t})
SELECT g FROM generate_series(1, 9) g WHERE EXISTS (SELECT FROM {t} WHERE note::int = g)
SELECT id FROM {t} WHERE note::int IN (SELECT generate_series(1, 9))
SELECT id FROM {t} WHERE note::int NOT IN (SELECT id + 9 FROM store)
SELECT id FROM {t} s WHERE (SELECT g FROM generate_series(1, 2) g WHERE s.amount = 0 OR g = 1) > 0
SELECT id FROM {t} s, LATERAL (SELECT s.note::int AS n) l WHERE n > 0
SELECT DISTINCT id FROM {t}, generate_series(1, note::int)
""".strip().splitlines()


@pytest.mark.parametrize(
    "condition",
    [
        "store <> 2",
        "store.region = current_user",
        "lower(store.region) LIKE current_user",
        "store IN (SELECT id FROM store WHERE region = current_user)",
        "EXISTS (SELECT FROM pass WHERE pass.id = sales.id AND pass.day = sales.day)",
    ],
)
def test_no_error_comes_from_a_hidden_row(admin, north, condition):
    admin.run(f"""GRANT SELECT ON ALL TABLES IN SCHEMA public TO north;
              CREATE TABLE pass AS SELECT id, day FROM sales, generate_series(1, 9)
                WHERE amount > 0;
              CREATE POLICY p ON sales USING ({condition});
              CREATE VIEW mine AS SELECT * FROM sales WHERE {condition};
              GRANT SELECT ON mine TO north""")
    for trap in TRAPS:
        for source in ("sales", "mine"):
            assert north.column(trap.format(t=source)) == [1, 2, 4], trap


@pytest.mark.parametrize("sort_key", ["day", "id, day"])
def test_a_sequence_meets_no_hidden_row(admin, north, sort_key):
    admin.run(f"{OWN_SALES}; ALTER TABLE sales SET (sort_key = '{sort_key}')")
    for value, groups in [
        ("id * window_funnel('1 day', day, note::int > 0)", "GROUP BY id"),
        ("sum(note::int) OVER (PARTITION BY id ORDER BY day)", ""),
    ]:
        query = f"SELECT {value} FROM sales {groups} ORDER BY 1"
        assert "Sequence" in north.plan(query)
        assert north.column(query) == [1, 2, 4]


def test_the_traps_do_spring(admin):
    for trap in TRAPS:
        assert re.search("secret|zero|one row", admin.error(trap.format(t="sales"))), trap


def test_no_error_comes_from_a_hidden_dimension_row_or_group(admin, north):
    admin.run("""GRANT SELECT ON sales, store TO north; CREATE POLICY p ON store USING (id <> 2);
              CREATE VIEW busy AS SELECT note, count(*) AS n FROM sales GROUP BY 1
                HAVING sum(amount) > 0;
              CREATE VIEW counted AS SELECT note::int AS n, count(*) FROM sales
                WHERE EXISTS (SELECT FROM store WHERE id = store AND id <> 2 AND id > -amount)
                GROUP BY 1;
              GRANT SELECT ON busy, counted TO north""")
    assert north.column("SELECT n FROM counted WHERE n > 1") == [2, 4]
    assert north.column("SELECT id FROM sales WHERE 1 / (store.id - 2) <> 0") == [1, 2, 4]
    assert north.column("SELECT note FROM busy WHERE note::int > 1") == ["2", "4"]


def test_no_hidden_row_decides_whether_a_visible_one_fails(admin, north):
    admin.run("""CREATE TABLE pass AS SELECT 1 AS store FROM generate_series(1, 50);
              CREATE VIEW mine AS SELECT id, note FROM sales JOIN pass USING (store);
              GRANT SELECT ON mine, store TO north""")
    failing = "(SELECT 1 / (id - 1) AS id FROM store UNION ALL SELECT 1) failing"
    query = f"SELECT 1 FROM mine JOIN {failing} USING (id) WHERE note = "
    assert north.error(query + "'secret'") == north.error(query + "'absent'")


def test_a_policy_gives_the_plan_of_the_same_filter(admin, north):
    admin.run(f"{OWN_SALES}; GRANT SELECT ON product TO north")
    admin.run("ALTER TABLE sales ALTER day TYPE timestamptz")
    for caller in (admin, north):
        caller.run("SET timezone = 'Asia/Tokyo'")
    for query in (
        "SELECT sum(amount) FROM sales WHERE {}",
        "SELECT store.region, product.name, count(*) FROM sales WHERE {} AND id > 1 GROUP BY 1, 2",
        "SELECT day, sum(id) FROM sales WHERE {} AND note LIKE '%1' GROUP BY 1 ORDER BY 2 LIMIT 1",
        "SELECT count(*) FROM sales WHERE {} AND id IN (SELECT max(id) FROM store GROUP BY region)",
        "SELECT id FROM sales WHERE {} ORDER BY day DESC LIMIT 2",
    ):
        filtered = admin.plan(query.format("sales.store.region = 'north'"))
        assert sorted(north.plan(query.format("true")).splitlines()) == sorted(
            filtered.splitlines()
        )
