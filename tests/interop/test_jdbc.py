"""The Apache Flight SQL JDBC driver, called through JdbcShell.java."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from harness.access import Credentials
from interop.jdbc_shell import JdbcError, java_in
from interop.samples import EVERY_TYPE_COLUMNS, MILLION, MILLION_LABEL_BYTES, MILLION_SUM
from interop.tools import jdbc_driver

# Each column's JDBC type, its Java class, and its first two values as Java prints them.
COLUMNS = {
    "id": ("INTEGER", "Integer", "1", "2"),
    "Flag": ("BOOLEAN", "Boolean", "true", "false"),
    "small": ("SMALLINT", "Short", "32767", "-32768"),
    "big": ("BIGINT", "Long", "9223372036854775807", "-9223372036854775808"),
    "single": ("FLOAT", "Float", "1.5", "-0.25"),
    "wide": ("DOUBLE", "Double", "0.1", "-1.0E300"),
    "price": ("DECIMAL", "BigDecimal", "1234567890.12", "-0.01"),
    "huge": ("DECIMAL", "BigDecimal", "9" * 29 + "." + "9" * 9, "-1E-9"),
    "note": ("VARCHAR", "String", "Grüße, 世界 🪐", ""),
    "code": ("VARCHAR", "String", "ab'c", ""),
    "day": ("DATE", "Date", "2024-02-29", "1969-12-31"),
    "moment": ("TIMESTAMP", "Timestamp", "2024-02-29 10:20:30.123456", "1969-12-31 23:59:59.0"),
    "instant": (
        "TIMESTAMP_WITH_TIMEZONE",
        "Timestamp",
        "2024-02-29 08:20:30.5",
        "1969-12-31 23:59:59.0",
    ),
}
JDBC_TYPES, CLASSES, *ROWS = map(list, zip(*COLUMNS.values(), strict=True))
ROWS.append(["3"] + ["null"] * 12)


@pytest.fixture(scope="module")
def shell():
    with java_in("UTC", jdbc_driver()) as call:
        yield call


@pytest.fixture
def jdbc(shell, server):
    shell("connect", f"jdbc:arrow-flight-sql://{server.address}?useEncryption=false")
    yield shell
    shell("close", "")


def test_every_type_arrives_with_its_nulls(jdbc):
    everything = "SELECT * FROM EveryType ORDER BY id"
    assert jdbc("execute", everything) == ROWS
    assert jdbc("describe", everything) == list(map(list, zip(COLUMNS, JDBC_TYPES, strict=True)))
    assert jdbc("execute", "SELECT * FROM EveryType WHERE id < 0") == []


def test_a_million_rows(jdbc):
    assert jdbc("total", MILLION) == [[str(MILLION_SUM), str(MILLION_LABEL_BYTES)]]


@pytest.mark.parametrize("column", COLUMNS)
def test_a_parameter_of_each_type_finds_its_row(jdbc, column):
    _, java_class, _, value = COLUMNS[column]
    sql = f"SELECT id FROM EveryType WHERE {column} = ?"
    assert jdbc("prepared", sql, f"{java_class}:{value}") == [["2"]]
    assert jdbc("prepared", sql, "null") == []


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
def test_times_are_right_in_the_zone_that_the_url_names(server, zone):
    times = ["1970-01-02", "2024-03-09T02:30:01", "2024-07-03T06:30:00Z"]
    sql = """SELECT *, concat_ws('|', d, t, z AT TIME ZONE 'UTC')
             FROM (SELECT ?::date AS d, ?::timestamp AS t, ?::timestamptz AS z)"""
    url = f"jdbc:arrow-flight-sql://{server.address}?useEncryption=false&orrery-time-zone={zone}"
    with java_in(zone, jdbc_driver()) as shell:
        shell("connect", url)
        day, moments, instant, bound = shell("times", sql, *times)
    assert bound == ["1970-01-02|2024-03-09 02:30:01|2024-07-03 06:30:00"]
    assert (day, instant) == (["1970-01-02T00:00"], [times[2]] * 2)
    # The last two ways of reading take the zone's offset off once too often.
    moment = datetime.fromisoformat(times[1])
    shifted = moment - ZoneInfo(zone).utcoffset(moment)
    assert moments == [times[1]] * 4 + [shifted.isoformat()] * 2


def test_updates_and_batches_write_once(jdbc):
    assert jdbc("execute", f"CREATE TABLE Copy {EVERY_TYPE_COLUMNS}") == [["0"]]
    second = [f"{name}:{value}" for name, value in zip(CLASSES, ROWS[1], strict=True)]
    third = ["Integer:3"] + ["null"] * 12
    insert = f"INSERT INTO Copy VALUES ({', '.join('?' * 13)})"
    assert jdbc("prepared", insert, *second, "+", *third, "+") == [["2"]]
    assert jdbc("execute", "SELECT * FROM Copy ORDER BY id") == ROWS[1:]
    assert jdbc("execute", "UPDATE Copy SET id = id + 10") == [["2"]]
    assert jdbc("prepared", "DELETE FROM Copy WHERE id = ?", "Integer:12") == [["1"]]
    assert jdbc("execute", "SELECT id FROM Copy") == [["13"]]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT Quantiti FROM Sales", "Quantiti"),
        ("SELECT 1 / (Quantity - 7) FROM Sales", "by zero"),
        ("INSERT INTO Product VALUES (1, 'Tea')", "already"),
    ],
)
def test_an_error_names_its_cause(jdbc, sql, message):
    with pytest.raises(JdbcError, match=message):
        jdbc("execute", sql)
    assert jdbc("execute", "SELECT 1") == [["1"]]


def test_tables_columns_and_keys(jdbc):
    def metadata(method, *arguments, columns):
        return [[row[at] for at in columns] for row in jdbc("metadata", method, *arguments)]

    assert jdbc("metadata", "getCatalogs") == [["orrery"]]
    assert ["public", "orrery"] in jdbc("metadata", "getSchemas")
    assert metadata("getTables", "", "public", "%e_", "", columns=[2, 3]) == [
        ["Named", "VIEW"],
        ["Sales", "TABLE"],
    ]
    assert metadata("getColumns", "", "", "EveryType", "price", columns=[3, 6, 8]) == [
        ["price", "12", "2"]
    ]
    assert metadata("getPrimaryKeys", "", "", "Office", columns=[3, 4]) == [
        ["Country", "1"],
        ["OfficeNo", "2"],
    ]
    to_office = [
        ["Office", "Country", "Sales", "Land"],
        ["Office", "OfficeNo", "Sales", "OfficeNo"],
    ]
    to_product = [["Product", "ProductID", "Sales", "ProductID"]]
    ends = [2, 3, 6, 7]
    assert metadata("getImportedKeys", "", "", "Sales", columns=ends) == to_office + to_product
    assert metadata("getExportedKeys", "", "", "Product", columns=ends) == to_product
    assert (
        metadata("getCrossReference", "", "", "Office", "", "", "Sales", columns=ends) == to_office
    )


def test_what_a_sql_tool_asks_on_connecting(jdbc):
    expected = {
        "getDatabaseProductName": "Orrery",
        "getIdentifierQuoteString": '"',
        "isReadOnly": "false",
        "supportsTransactions": "false",
        "supportsGroupBy": "true",
        "supportsFullOuterJoins": "true",
        "supportsUnionAll": "true",
        "getMaxConnections": "0",
    }
    assert {method: jdbc("metadata", method)[0][0] for method in expected} == expected


def test_a_token_over_tls(shell, start_daemon, tmp_path):
    credentials = Credentials(tmp_path)
    daemon = start_daemon(*credentials.daemon_flags)
    url = f"jdbc:arrow-flight-sql://{daemon.address}?tlsRootCerts={credentials.ca}"
    for login in (f"token={credentials.reader}", f"user=any&password={credentials.reader}"):
        shell("connect", f"{url}&{login}")
        assert shell("execute", "SELECT 1") == [["1"]]
        with pytest.raises(JdbcError, match="role"):
            shell("execute", "CREATE TABLE t (a integer)")
        shell("close", "")
    with pytest.raises(JdbcError, match="UNAUTHENTICATED"):
        shell("connect", f"{url}&user=any&password=wrong")


def test_a_transaction_in_sql_can_be_rolled_back(shell, daemon):
    daemon.execute("CREATE TABLE t (n integer); INSERT INTO t VALUES (1)")
    shell("connect", f"jdbc:arrow-flight-sql://{daemon.address}?useEncryption=false")
    for end, left in [("ROLLBACK", "1"), ("COMMIT", "0")]:
        shell("execute", "BEGIN")
        shell("execute", "DELETE FROM t")
        assert shell("execute", "SELECT count(*) FROM t") == [["0"]]
        shell("execute", end)
        assert daemon.query("SELECT count(*) FROM t") == [(left,)]
    shell("close", "")


def test_the_other_types_arrive_and_are_bound_as_text(jdbc):
    values = {
        "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "jsonb": '{"a": [1.50]}',
        "char(3)": "a  ",
    }
    for sql_type, text in values.items():
        assert jdbc("prepared", f"SELECT CAST(? AS {sql_type})", f"String:{text}") == [[text]]
    sql = "SELECT time '10:20:30', ARRAY[1, NULL] AS a, ARRAY['a'] AS b, '\\x41'::bytea"
    assert [kind for _, kind in jdbc("describe", sql)] == ["TIME", "ARRAY", "ARRAY", "VARBINARY"]
    assert jdbc("execute", sql)[0][:3] == ["10:20:30", "[1,null]", '["a"]']
