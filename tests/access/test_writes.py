import pyarrow
import pytest

from harness.daemon import CommandError

DENIED = "Permission denied"
BROKEN = "breaks the row-level security policies"


def test_each_write_needs_its_privilege(admin, north):
    admin.run("GRANT SELECT ON sales TO north")
    merge = "MERGE INTO sales USING (SELECT 2 AS n) s ON id = n WHEN"
    for privilege, statements in (
        (
            "INSERT",
            [
                "INSERT INTO sales (id) VALUES (6)",
                f"{merge} NOT MATCHED THEN INSERT DEFAULT VALUES",
            ],
        ),
        ("UPDATE", ["UPDATE sales SET amount = 1", f"{merge} MATCHED THEN UPDATE SET amount = 2"]),
        ("DELETE", ["DELETE FROM sales WHERE id = 1", f"{merge} MATCHED THEN DELETE"]),
        ("TRUNCATE", ["TRUNCATE sales"]),
    ):
        for sql in statements:
            assert f"GRANT {privilege}" in north.error(sql)
        admin.run(f"GRANT {privilege} ON sales TO north")
        north.run(";".join(statements))
    assert admin.execute("SELECT * FROM sales") == []


def test_writing_does_not_allow_reading(admin, north):
    admin.run("GRANT INSERT, UPDATE, DELETE ON store TO north")
    for sql in (
        "SELECT count(*) FROM store",
        "INSERT INTO store VALUES (9) RETURNING *",
        "UPDATE store SET region = email",
        "DELETE FROM store WHERE email = 'ann@x'",
        "DELETE FROM store RETURNING *",
    ):
        assert DENIED in north.error(sql)
    upsert = "INSERT INTO store VALUES (1) ON CONFLICT (id) DO UPDATE SET region = store.email"
    assert 'no column "email"' in north.error(upsert)
    north.run("INSERT INTO store VALUES (9, 'west'); UPDATE store SET region = 'any'")
    assert admin.column("SELECT DISTINCT region FROM store") == ["any"]


def test_writes_keep_to_their_columns(admin, north):
    admin.run("GRANT SELECT (id, region), INSERT (id, region), UPDATE (region) ON store TO north")
    assert north.execute("INSERT INTO store VALUES (4, 'a') RETURNING *") == [(4, "a")]
    assert north.execute("UPDATE store SET region = 'b' WHERE id = 1 RETURNING *") == [(1, "b")]
    upsert = "INSERT INTO store VALUES (2, 'c') ON CONFLICT (id) DO UPDATE SET"
    assert north.execute(f"{upsert} region = excluded.region RETURNING *") == [(2, "c")]
    assert admin.column("SELECT email FROM store") == ["ann@x", "bob@x", "cy@x", None]
    assert 'column "id"' in north.error("UPDATE store SET id = 7 WHERE id = 1")
    assert "3 values for 2 columns" in north.error("INSERT INTO store VALUES (5, 'a', 'b')")
    for sql in (
        "INSERT INTO store (id, {}) VALUES (5, 'a')",
        "UPDATE store SET {} = 'a'",
        "UPDATE store SET region = 'a' RETURNING {}",
        "INSERT INTO store VALUES (5) ON CONFLICT ({}) DO NOTHING",
        upsert + " region = excluded.{}",
    ):
        assert 'no column "email"' in north.error(sql.format("email"))
        assert "email" not in north.error(sql.format("emial"))


def test_constraint_errors_quote_nothing_hidden(admin, north):
    admin.run("""CREATE TABLE staff (email text, team int, pay int NOT NULL,
                grade int CHECK (grade > 0), PRIMARY KEY (email, team));
              INSERT INTO staff VALUES ('secret', 1, 777, 1), ('secret', 2, 777, 1);
              GRANT SELECT (team, grade), UPDATE (team, grade), INSERT (team) ON staff TO north;
              ALTER TABLE store ADD CHECK (region <> 'bad'),
                ADD CHECK (length(region) < 9 OR email::int > 0);
              GRANT SELECT (id, region), UPDATE (region) ON store TO north""")
    for sql in (
        "UPDATE staff SET team = 1",
        "UPDATE staff SET grade = 0",
        "INSERT INTO staff (team) VALUES (3)",
        "UPDATE store SET region = 'much too long'",
    ):
        error = north.error(sql)
        assert "you may not" in error
        assert not any(word in error for word in ("secret", "email", "pay", "@x"))
    assert "(id, region)=(1, bad)" in north.error("UPDATE store SET region = 'bad' WHERE id = 1")


def test_policies_decide_which_rows_change(admin, north):
    admin.run("""GRANT ALL ON sales TO north;
              CREATE POLICY own ON sales USING (store.region = current_user)""")
    assert north.column("UPDATE sales SET amount = 1 WHERE note::int > 1 RETURNING id") == [2, 4]
    north.run("INSERT INTO sales (id, store) VALUES (6, 3); UPDATE sales SET store = 1")
    merge = "MERGE INTO sales USING generate_series(3, 4) n ON id = n WHEN"
    north.run(f"{merge} MATCHED AND note::int > 0 THEN UPDATE SET amount = 2")
    for sql in (
        "INSERT INTO sales (id, store) VALUES (7, 1), (8, 2)",
        "INSERT INTO sales (id) VALUES (7)",
        "INSERT INTO sales (store) SELECT 1 + (random() * 0.7)::int FROM generate_series(1, 200)",
        "UPDATE sales SET store = 2 WHERE id = 1",
        f"{merge} MATCHED THEN UPDATE SET store = 2",
        f"{merge} NOT MATCHED THEN INSERT (store) VALUES (2)",
    ):
        assert BROKEN in north.error(sql)
    assert "Use DELETE" in north.error("TRUNCATE sales")
    assert north.column("DELETE FROM sales RETURNING id") == [1, 2, 4, 6]
    assert admin.execute("SELECT id, amount FROM sales ORDER BY id") == [(3, 0), (5, 0)]


def test_each_command_has_its_policies(admin, north):
    admin.run("""GRANT ALL ON sales TO north; CREATE POLICY s ON sales FOR SELECT USING (id < 3);
              CREATE POLICY i ON sales FOR INSERT
                WITH CHECK (EXISTS (SELECT FROM store WHERE id > amount));
              CREATE POLICY u ON sales FOR UPDATE USING (id > 1) WITH CHECK (amount < 9)""")
    north.run("INSERT INTO sales (id, amount) VALUES (6, 2)")
    assert BROKEN in north.error("INSERT INTO sales (id, amount) VALUES (6, 3)")
    assert BROKEN in north.error("INSERT INTO sales (id, amount) VALUES (6, 2) RETURNING id")
    assert BROKEN in north.error("UPDATE sales SET amount = 9")
    north.run(
        "UPDATE sales SET amount = 7; UPDATE sales SET amount = amount + 1; DELETE FROM sales"
    )
    assert admin.column("SELECT amount FROM sales") == [7, 7, 7, 7, 8, 10]
    for action in ("UPDATE SET amount = 1", "DELETE"):
        merge = f"MERGE INTO sales USING (SELECT 1 AS n) s ON id = n WHEN MATCHED THEN {action}"
        assert "may not be changed" in north.error(merge)


def test_an_upsert_takes_over_no_hidden_row(admin, north):
    admin.run("""GRANT ALL ON store, product TO north; CREATE POLICY p ON product USING (price > 0);
              CREATE POLICY p ON store USING (region = current_user)""")
    upsert = "INSERT INTO store VALUES ({}, 'north', 'new') ON CONFLICT (id) DO"
    north.run(f"{upsert.format(1)} UPDATE SET email = excluded.email; {upsert.format(2)} NOTHING")
    north.run(f"{upsert.format(4)} UPDATE SET email = excluded.email")
    error = north.error(
        f"{upsert.format(2)} UPDATE SET region = 'north' WHERE store.email::int > 0"
    )
    assert "Duplicate key" in error
    assert BROKEN in north.error(f"{upsert.format(1)} UPDATE SET region = 'south'")
    assert admin.column("SELECT email FROM store") == ["bob@x", "cy@x", "new", "new"]

    assert "cannot date" in north.error("INSERT INTO product VALUES (3, '2024-01-01', 'fig', 9)")
    assert "Duplicate key" in north.error("INSERT INTO product (id, price) VALUES (3, 9)")
    assert "history" in north.error("DELETE FROM product_history")
    north.run("INSERT INTO product (id, price) VALUES (4, 9); UPDATE product SET price = price + 1")
    assert admin.column("SELECT price FROM product") == [0, 4, 6, 10]


def test_loads(admin, north):
    def refusal(*arguments):
        with pytest.raises(CommandError) as raised:
            north.cli.load_text(*arguments)
        return str(raised.value)

    assert "no table" in refusal("store", "id\n9\n")
    admin.run("GRANT SELECT (id, region) ON store TO north")
    assert "GRANT INSERT" in refusal("store", "id\n9\n")
    assert "limited role" in refusal("other", "id\n9\n", "--create")
    admin.run("GRANT INSERT (id, region) ON store TO north")
    assert "0 kept" in north.cli.load_text("store", "id,region\n9,north\n")
    assert "Duplicate key" in refusal("store", "id,region\n2,north\n")
    admin.run("GRANT UPDATE (region) ON store TO north")
    north.cli.load_text("store", "id,region\n9,west\n")
    admin.run("CREATE POLICY p ON store USING (region = current_user)")
    assert "Duplicate key" in refusal("store", "id,region\n2,north\n")
    assert admin.column("SELECT region FROM store") == ["north", "north", "south", "west"]

    admin.run("""GRANT SELECT, INSERT ON sales TO north;
              CREATE POLICY own ON sales USING (store.region = current_user)""")
    assert BROKEN in refusal("sales", "id,store\n6,1\n7,2\n")
    assert "--strict" in refusal("sales", "id,store\n6,1\n", "--strict")
    replace = ("sales", "id,store\n6,1\n", "--replace-where", "note::int > 1")
    assert "GRANT DELETE" in refusal(*replace)
    admin.run("GRANT DELETE ON sales TO north")
    north.cli.load_text(*replace)
    assert admin.column("SELECT id FROM sales") == [1, 3, 5, 6]


def test_constraint_errors_quote_no_hidden_row(admin, north):
    admin.run("""CREATE TABLE doc (id int, part int, owner text, pages int, rate jsonb UNIQUE,
                code text, PRIMARY KEY (id, part), CHECK (pages < 9),
                CHECK (pages <> 5 OR code::int > 0));
              INSERT INTO doc VALUES (4242, 1, 'south', 1, '1.4242000', 'secret'),
                (4242, 2, 'south', 1, NULL, 'secret');
              GRANT ALL ON doc TO north; CREATE POLICY own ON doc USING (owner = current_user)""")
    insert = "INSERT INTO doc VALUES (1, 1, 'north', {}, '{}')"
    error = north.error(insert.format(1, "1.4242"))
    assert "Duplicate key: (rate)" in error and "000" not in error
    assert "(id, part, pages)=(1, 1, 9)" in north.error(insert.format(9, "2"))
    admin.run("CREATE POLICY blind ON doc FOR UPDATE USING (true)")
    for change in ("pages = 9", "pages = 5", "part = 3"):
        error = north.error(f"UPDATE doc SET {change}")
        assert "you may not" in error
        assert "4242" not in error and "secret" not in error


def test_a_conflict_names_no_hidden_table(admin, north):
    admin.run("""CREATE VIEW total AS SELECT sum(amount) FROM sales; GRANT SELECT ON total TO north;
              GRANT ALL ON store TO north""")
    north.run("BEGIN; TABLE total")
    admin.run("UPDATE sales SET amount = (SELECT count(*) FROM store)")
    with pytest.raises(pyarrow.ArrowException, match=r"has changed \(hidden\) since"):
        north.run("DELETE FROM store; COMMIT")
    north.run("ROLLBACK")
