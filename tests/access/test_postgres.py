import contextlib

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
