"""PostgreSQL's own ODBC driver gives what it gives for PostgreSQL."""

from contextlib import ExitStack, closing

import pyodbc
import pytest
from psycopg.conninfo import conninfo_to_dict

SALE = {"schema": "public", "table": "sale"}
CUSTOMER = {"schema": "Crm", "table": "Customer"}
CATALOG_CALLS = [
    ("tables", {"schema": "public"}),
    ("tables", {"schema": "Crm", "tableType": "VIEW"}),
    ("columns", {"schema": "public"}),
    ("columns", CUSTOMER),
    ("primaryKeys", {"schema": "public", "table": "office"}),
    ("primaryKeys", CUSTOMER),
    ("foreignKeys", CUSTOMER),
    ("foreignKeys", {"foreignSchema": "public", "foreignTable": "sale"}),
    ("statistics", SALE),
    ("statistics", CUSTOMER),
    ("getTypeInfo", {}),
]
# They hold OIDs of tables and enums.
OWN_NUMBERS = {"table oid", "field_type"}


def connect(dsn, options=""):
    place = conninfo_to_dict(dsn)
    return pyodbc.connect(
        f"Driver=PostgreSQL Unicode;Server={place['host']};Port={place['port']};Database=orrery;"
        f"Uid=orrery;{options}"
    )


@pytest.fixture(params=["", "UseDeclareFetch=1;Fetch=2", "UseServerSidePrepare=0"])
def cursors(catalog_twins, request):
    with ExitStack() as stack:
        yield [
            stack.enter_context(closing(connect(dsn, request.param))).cursor()
            for dsn in catalog_twins.dsns
        ]


def named_rows(cursor):
    names = [column[0].lower() for column in cursor.description]
    rows = [
        {name: value for name, value in zip(names, row, strict=True) if name not in OWN_NUMBERS}
        for row in cursor.fetchall()
    ]
    # The driver orders foreign keys by their OIDs.
    return sorted(rows, key=lambda row: row.get("fk_name", ""))


@pytest.mark.parametrize(("name", "arguments"), CATALOG_CALLS)
@pytest.mark.parametrize("cursors", [""], indirect=True)
def test_the_catalog_is_that_of_postgres(cursors, name, arguments):
    ours, theirs = (named_rows(getattr(cursor, name)(**arguments)) for cursor in cursors)
    assert theirs
    assert ours == theirs


@pytest.mark.parametrize("cursors", [""], indirect=True)
def test_a_tool_that_folds_names_finds_them(cursors):
    keys = cursors[0].primaryKeys(schema="crm", table="customer")
    assert [key.column_name for key in keys] == ["ID"]
    assert cursors[0].procedures(schema="public").fetchall() == []


def test_every_type_comes_and_goes(cursors):
    types = """SELECT format_type(atttypid, atttypmod) FROM pg_attribute
               WHERE attrelid = 'every_type'::regclass AND attnum > 0 ORDER BY attnum"""

    def echo(cursor):
        casts = ", ".join(
            f"CAST(? AS {name})::text" for (name,) in cursor.execute(types).fetchall()
        )
        rows = cursor.execute("SELECT * FROM every_type ORDER BY id").fetchall()
        columns = cursor.description
        back = [cursor.execute(f"SELECT {casts}", *row).fetchone() for row in rows]
        return [*columns, *map(tuple, rows + back)]

    ours, theirs = map(echo, cursors)
    assert ours == theirs


def test_a_transaction_goes_on_after_an_error(daemon):
    with closing(connect(daemon.dsn)) as connection:
        connection.execute("CREATE TABLE t (n integer PRIMARY KEY)")
        connection.cursor().executemany("INSERT INTO t VALUES (?)", [(1,), (2,)])
        with pytest.raises(pyodbc.IntegrityError):
            connection.execute("INSERT INTO t VALUES (?)", 2)
        connection.commit()
    assert daemon.query("SELECT sum(n) FROM t") == [("3",)]
