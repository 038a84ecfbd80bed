"""The stock ADBC driver for Flight SQL, without Orrery's Python package."""

from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from adbc_driver_flightsql import dbapi

from harness.access import Credentials
from interop.samples import (
    EVERY_ROW,
    EVERY_TYPE_COLUMNS,
    EVERY_VALUE,
    MILLION,
    MILLION_LABEL_BYTES,
    MILLION_SUM,
)

HEADER = "adbc.flight.sql.rpc.call_header."


def connect(daemon, options=None, scheme="grpc"):
    return dbapi.connect(f"{scheme}://{daemon.address}", db_kwargs=options, autocommit=True)


@pytest.fixture
def cursor(server):
    with connect(server) as connection, connection.cursor() as cursor:
        yield cursor


def table_of(cursor, sql, parameters=None):
    table = cursor.execute(sql, parameters).fetch_arrow_table()
    table.validate(full=True)
    return table


def test_every_type_arrives_with_its_nulls(cursor):
    assert table_of(cursor, "SELECT * FROM EveryType ORDER BY id") == EVERY_VALUE
    assert table_of(cursor, "SELECT * FROM EveryType WHERE id < 0") == EVERY_VALUE.slice(0, 0)
    assert cursor.execute("SELECT NULL, interval '14 months 3 days 1 second'").fetchall() == [
        (None, pa.MonthDayNano([14, 3, 10**9]))
    ]


def test_a_million_rows_stream_in_small_batches(cursor):
    batches = list(cursor.execute(MILLION).fetch_record_batch())
    assert max(batch.nbytes for batch in batches) < 4 << 20
    table = pa.Table.from_batches(batches)
    assert pc.sum(table["i"]).as_py() == MILLION_SUM
    assert pc.sum(pc.binary_length(table["label"])).as_py() == MILLION_LABEL_BYTES


def test_a_result_can_be_abandoned(cursor):
    cursor.execute("SELECT i FROM generate_series(1, 1000000000000) s(i)")
    assert cursor.fetchone() == (1,)
    assert cursor.execute("SELECT 2").fetchall() == [(2,)]


@pytest.mark.parametrize("column", EVERY_VALUE.column_names)
def test_a_parameter_of_each_type_finds_its_row(cursor, column):
    for marker in ("?", "$1"):
        sql = f"SELECT id FROM EveryType WHERE {column} = {marker}"
        assert cursor.execute(sql, [EVERY_VALUE[column][0].as_py()]).fetchall() == [(1,)]
        assert cursor.execute(sql, [None]).fetchall() == []


def test_a_parameter_stays_a_value(cursor):
    text = "'; DROP TABLE Sales; -- ?"
    assert cursor.execute("SELECT ?, '?' /* ? */, ? + 1", [text, 2]).fetchall() == [(text, "?", 3)]


def test_a_prepared_statement_tells_its_types(cursor):
    sql = "SELECT price FROM EveryType WHERE day = ? AND note = ?"
    assert cursor.adbc_prepare(sql).types == [pa.date32(), pa.string()]
    assert cursor.adbc_execute_schema(sql).types == [pa.decimal128(12, 2)]


def test_statements_write_once(cursor):
    cursor.execute(f"CREATE TABLE Copy {EVERY_TYPE_COLUMNS}")
    cursor.executemany(f"INSERT INTO Copy VALUES ({', '.join('?' * 13)})", EVERY_ROW)
    assert cursor.rowcount == 3
    assert table_of(cursor, "SELECT * FROM Copy ORDER BY id") == EVERY_VALUE
    cursor.execute("UPDATE Copy SET id = id + ? WHERE id > 1", [10])
    assert cursor.rowcount == 2
    assert cursor.execute("SELECT id FROM Copy ORDER BY 1").fetchall() == [(1,), (12,), (13,)]


def test_a_batch_of_inserts_is_one_commit(cursor):
    with pytest.raises(dbapi.Error, match="already"):
        cursor.executemany("INSERT INTO Product VALUES (?, ?)", [(3, "Salt"), (1, "Tea")])
    assert cursor.execute("SELECT count(*) FROM Product").fetchall() == [(2,)]


def test_ingest_creates_appends_and_replaces(cursor):
    assert cursor.adbc_ingest('A "copy"', EVERY_VALUE) == 3
    everything = 'SELECT * FROM "A ""copy""" ORDER BY id'
    assert table_of(cursor, everything) == EVERY_VALUE
    with pytest.raises(dbapi.Error, match="already exists"):
        cursor.adbc_ingest('A "copy"', EVERY_VALUE)
    cursor.adbc_ingest('A "copy"', EVERY_VALUE.slice(1), "create_append")
    assert table_of(cursor, everything) == EVERY_VALUE.take([0, 1, 1, 2, 2])
    cursor.adbc_ingest('A "copy"', EVERY_VALUE.slice(2), "replace")
    assert table_of(cursor, everything) == EVERY_VALUE.slice(2)
    with pytest.raises(dbapi.Error, match="Missing"):
        cursor.adbc_ingest("Missing", EVERY_VALUE, "append")


@pytest.mark.parametrize(
    ("value", "arrow_type"),
    [
        (-128, pa.int8()),
        (2**32 - 1, pa.uint32()),
        (2**64 - 1, pa.uint64()),
        ("large", pa.large_string()),
        ("short", pa.string_view()),
        ("longer than twelve bytes", pa.string_view()),
        ("coded", pa.dictionary(pa.int8(), pa.string())),
        (Decimal("-1.5"), pa.decimal256(20, 1)),
        (date(1960, 1, 2), pa.date64()),
        (datetime(1960, 1, 2, 3, 4, 5), pa.timestamp("s")),
        (datetime(1960, 1, 2, 3, 4, 5, 6), pa.timestamp("ns")),
        (None, pa.null()),
    ],
    ids=str,
)
def test_ingest_takes_other_arrow_types(cursor, value, arrow_type):
    cursor.adbc_ingest("t", pa.table({"c": pa.array([value, None], arrow_type)}))
    assert cursor.execute("SELECT c FROM t ORDER BY c").fetchall() == [(value,), (None,)]


@pytest.mark.parametrize("value", [[[1]], {"a": 1}], ids=str)
def test_ingest_names_a_column_that_it_cannot_take(cursor, value):
    with pytest.raises(dbapi.NotSupportedError, match='"odd"'):
        cursor.adbc_ingest("t", pa.table({"odd": [value]}))


def test_ingest_takes_no_extension_type_for_what_it_stores(cursor):
    months = pd.DataFrame({"odd": pd.period_range("2024-01", periods=2, freq="M")})
    with pytest.raises(dbapi.NotSupportedError, match=r'"odd".*extension'):
        cursor.adbc_ingest("t", pa.table(months))


@pytest.mark.parametrize(
    ("column", "given", "rounded"),
    [
        ("small", pa.array([2.7]), 3),
        ("price", pa.array([Decimal("1.005")]), Decimal("1.01")),
        ("day", pa.array([datetime(1970, 1, 2, 3)]), date(1970, 1, 2)),
        ("day", pa.array([-1]).view(pa.date64()), date(1969, 12, 31)),
        ("moment", pa.array([1700], pa.timestamp("ns")), datetime(1970, 1, 1, 0, 0, 0, 2)),
        ("note", pa.array([1700], pa.duration("ns")), "00:00:00.000002"),
        ("note", pa.array([pa.MonthDayNano([0, 0, 1700])]), "00:00:00.000002"),
    ],
)
def test_ingest_rounds_only_when_told_to(cursor, column, given, rounded):
    rows = pa.table({"id": [4], column: given})
    with pytest.raises(dbapi.Error, match=f'"{column}".*round'):
        cursor.adbc_ingest("EveryType", rows, "append")
    cursor.adbc_ingest(
        "EveryType", rows.replace_schema_metadata({"orrery.round": "true"}), "append"
    )
    assert cursor.execute(f"SELECT {column} FROM EveryType WHERE id = 4").fetchall() == [(rounded,)]


def test_an_ingest_without_a_batch_says_so(cursor):
    nothing = pa.RecordBatchReader.from_batches(EVERY_VALUE.schema, [])
    with pytest.raises(dbapi.ProgrammingError, match="at least one batch"):
        cursor.adbc_ingest("t", nothing)


def test_an_ingest_that_breaks_off_loads_nothing(cursor):
    rows = pa.record_batch({"Quantity": [1, 2]})

    def batches():
        yield rows
        raise OSError("the source broke")

    with pytest.raises(Exception, match="the source broke"):
        cursor.adbc_ingest(
            "Sales", pa.RecordBatchReader.from_batches(rows.schema, batches()), "append"
        )
    assert cursor.execute("SELECT count(*) FROM Sales").fetchall() == [(3,)]


@pytest.mark.parametrize(
    ("sql", "parameters", "kind", "message"),
    [
        ("SELEC 1", None, dbapi.ProgrammingError, "SELEC"),
        ("SELECT Quantiti FROM Sales", None, dbapi.ProgrammingError, "Quantiti"),
        ("SELECT * FROM Säles", None, dbapi.ProgrammingError, "Säles"),
        ("SELECT 1 / (Quantity - 7) FROM Sales", None, dbapi.ProgrammingError, "by zero"),
        ("BEGIN", None, dbapi.NotSupportedError, "would not stay in the transaction"),
        ("SELECT 1; SELECT 2", None, dbapi.ProgrammingError, "one statement"),
        ("SELECT ?, ?", [1], dbapi.ProgrammingError, "parameter"),
        ("SELECT * FROM Sales WHERE Time > ?", ["soon"], dbapi.ProgrammingError, "soon"),
    ],
)
def test_an_error_names_its_cause(cursor, sql, parameters, kind, message):
    with pytest.raises(kind, match=message):
        cursor.execute(sql, parameters).fetch_arrow_table()
    assert cursor.execute("SELECT 1").fetchall() == [(1,)]


def test_an_error_after_the_first_rows_fails_the_fetch(cursor):
    cursor.execute("SELECT 1 / (i - 3000000) FROM generate_series(1, 3000000) s(i)")
    with pytest.raises(Exception, match="by zero"):
        cursor.fetch_arrow_table()


def test_metadata(cursor):
    connection = cursor.connection
    assert connection.adbc_get_info()["vendor_name"] == "Orrery"
    assert {"TABLE", "VIEW"} <= set(connection.adbc_get_table_types())
    schema = connection.adbc_get_table_schema("EveryType")
    assert (schema.names, schema.types) == (EVERY_VALUE.schema.names, EVERY_VALUE.schema.types)
    (catalog,) = connection.adbc_get_objects(table_name_filter="Pro%").read_all().to_pylist()
    (table,) = (t for schema in catalog["catalog_db_schemas"] for t in schema["db_schema_tables"])
    assert [column["column_name"] for column in table["table_columns"]] == ["ProductID", "Name"]


def test_headers_choose_the_zone_and_simple_types(server):
    options = {HEADER + "orrery-time-zone": "Asia/Tokyo", HEADER + "orrery-types": "simple"}
    with connect(server, options) as connection, connection.cursor() as cursor:
        table = table_of(
            cursor, "SELECT instant::timestamp, day, price FROM EveryType WHERE id = 1"
        )
    assert table.schema.types == [pa.timestamp("ns"), pa.timestamp("ns"), pa.float64()]
    assert [column[0].as_py() for column in table] == [
        datetime(2024, 2, 29, 17, 20, 30, 500000),
        datetime(2024, 2, 29),
        1234567890.12,
    ]


def test_a_token_serves_as_a_password_over_tls(start_daemon, tmp_path):
    credentials = Credentials(tmp_path)
    daemon = start_daemon(*credentials.daemon_flags)

    def run(token, sql):
        options = {"username": "any", "password": token}
        options["adbc.flight.sql.client_option.tls_root_certs"] = credentials.ca.read_text()
        with connect(daemon, options, "grpc+tls") as connection, connection.cursor() as cursor:
            return cursor.execute(sql).fetchall()

    run(credentials.writer, "CREATE TABLE t AS SELECT 7 AS a")
    assert run(credentials.reader, "SELECT a FROM t") == [(7,)]
    with pytest.raises(dbapi.Error, match="role"):
        run(credentials.reader, "DROP TABLE t")
    with pytest.raises(dbapi.Error, match="UNAUTHENTICATED"):
        run("wrong", "SELECT 1")


def test_transactions_with_autocommit_off(daemon):
    daemon.execute("CREATE TABLE t (n bigint)")
    with dbapi.connect(f"grpc://{daemon.address}") as connection, connection.cursor() as cursor:
        # The cursor keeps its statement prepared from one transaction to the next.
        for number, end in enumerate([connection.commit, connection.rollback, connection.commit]):
            cursor.execute("INSERT INTO t VALUES (?)", [number])
            end()
        cursor.adbc_ingest("t", pa.table({"n": [10]}), "append")
        assert cursor.execute("SELECT sum(n) FROM t").fetchall() == [(12,)]
        connection.rollback()
    assert daemon.query("SELECT n FROM t ORDER BY n") == [("0",), ("2",)]
