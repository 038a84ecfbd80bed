import contextlib
import re

import psycopg
import pytest
from psycopg import errors

from access.shop import OWN_SALES


@pytest.fixture
def connection(shop):
    """The user's name in the connection string counts for nothing."""
    token = shop.tokens["north"]
    with psycopg.connect(shop.daemon.dsn, user="ops", password=token, autocommit=True) as opened:
        yield opened


def test_a_prepared_statement_has_the_rights_of_each_run(admin, connection):
    def run_both():
        counts = connection.execute("SELECT count(*) FROM sales WHERE id > %s", [0], prepare=True)
        return counts.fetchone()[0], connection.execute("EXECUTE n").fetchone()[0]

    admin.run("GRANT SELECT ON sales TO north")
    connection.execute("PREPARE n AS SELECT count(*) FROM sales")
    assert run_both() == (5, 5)
    admin.run(OWN_SALES)
    assert run_both() == (3, 3)
    admin.run("REVOKE SELECT ON sales FROM north")
    with pytest.raises(errors.UndefinedTable):
        run_both()
    with pytest.raises(errors.UndefinedTable):
        connection.execute("EXECUTE n")


def test_no_setting_changes_who_is_calling(admin, connection):
    admin.run(OWN_SALES)
    for sql in ("SET ROLE south", "SET SESSION AUTHORIZATION ops", "SET is_superuser = on"):
        with pytest.raises(psycopg.Error):
            connection.execute(sql)
    with contextlib.suppress(psycopg.Error):
        connection.execute("SET row_security = off")
    assert connection.execute("SELECT current_user, count(*) FROM sales").fetchall() == [
        ("north", 3)
    ]


def test_copy_and_cursors(admin, connection):
    def copy_in(target, line):
        with connection.cursor().copy(f"COPY {target} FROM STDIN") as copy:
            copy.write(line)

    admin.run(OWN_SALES)
    with connection.cursor().copy("COPY store TO STDOUT") as copy:
        assert b"".join(copy) == b"1\tnorth\n2\tsouth\n3\tnorth\n"
    with connection.cursor().copy("COPY sales (id) TO STDOUT") as copy:
        assert sorted(b"".join(copy).split()) == [b"1", b"2", b"4"]
    with connection.transaction(), connection.cursor("own") as cursor:
        assert cursor.execute("SELECT id FROM sales ORDER BY 1").fetchall() == [(1,), (2,), (4,)]

    with pytest.raises(errors.InsufficientPrivilege, match="GRANT INSERT"):
        copy_in("sales (id, store)", "6\t1\n")
    admin.run("GRANT INSERT ON sales TO north; GRANT INSERT (id, region) ON store TO north")
    with pytest.raises(errors.InsufficientPrivilege, match="row-level security"):
        copy_in("sales (id, store)", "6\t1\n7\t2\n")
    with pytest.raises(errors.UndefinedColumn):
        copy_in("store (id, email)", "6\tx\n")
    copy_in("store", "4\tnorth\n")
    copy_in("sales (id, store)", "8\t4\n")
    assert admin.column("SELECT id FROM sales") == [1, 2, 3, 4, 5, 8]


def test_no_catalog_shows_what_is_hidden(admin, north):
    admin.run(f"""{OWN_SALES}; CREATE SCHEMA hr; CREATE TYPE hr.secret_type AS ENUM ('secret');
              CREATE TABLE secret (id int PRIMARY KEY, secret hr.secret_type);
              ALTER TABLE store ADD secret_id int DEFAULT 777 REFERENCES secret
                CHECK (secret_id > 0);
              CREATE UNIQUE INDEX secret_index ON store (id, lower(email));
              COMMENT ON COLUMN store.email IS 'secret'; COMMENT ON SCHEMA hr IS 'secret';
              CREATE VIEW v AS SELECT id, secret FROM secret; GRANT SELECT (id) ON v TO north;
              GRANT SELECT ON sales TO secret_user;
              CREATE POLICY secret ON sales TO secret_user USING (note = 'secret')""")
    functions = """SELECT pg_get_viewdef(n), pg_get_indexdef(n), pg_get_constraintdef(n),
        obj_description(n), col_description(n, 3), n::regclass::text, n::regnamespace::text,
        format_type(n, NULL), pg_get_userbyid(n) FROM unnest('{{{}}}'::oid[]) n"""
    oids = admin.column("""SELECT oid FROM pg_class UNION SELECT oid FROM pg_constraint UNION
        SELECT oid FROM pg_namespace UNION SELECT enumtypid FROM pg_enum UNION
        SELECT oid FROM pg_roles""")
    tables = admin.column("""SELECT table_schema || '.' || table_name FROM information_schema.tables
        WHERE table_schema IN ('pg_catalog', 'information_schema', 'system')""")
    queries = [f"SELECT * FROM {table}" for table in tables]
    queries.append(functions.format(",".join(map(str, oids))))
    hidden = re.compile(r"secret|email|'hr'|'777'|'product_history'")
    assert sum(bool(hidden.search(str(admin.execute(sql)))) for sql in queries) > 20
    for sql in queries:
        assert not hidden.findall(str(north.execute(sql))), sql

    assert north.execute(
        """SELECT to_regclass('secret'), pg_relation_size('sales'), reltuples > 0,
          has_table_privilege('sales', 'SELECT'), has_table_privilege('store', 'SELECT'),
          has_column_privilege('store', 'region', 'SELECT') FROM pg_class WHERE relname = 'sales'"""
    ) == [(None, None, False, True, False, True)]


def test_a_policy_is_listed_with_the_names_of_today(admin):
    admin.run("""CREATE POLICY p ON sales USING (sales.store.region = current_user AND amount > 0);
              ALTER TABLE sales RENAME TO deals; ALTER TABLE deals RENAME amount TO "Sum";
              ALTER TABLE store RENAME region TO area""")
    assert admin.column("SELECT qual FROM pg_policies") == [
        '(deals.store.area = current_user AND "Sum" > 0)'
    ]
