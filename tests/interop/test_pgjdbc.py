"""PostgreSQL's own JDBC driver, in a zone other than UTC, gives what it gives for PostgreSQL."""

import pytest

from interop.jdbc_shell import java_in
from interop.tools import pgjdbc_driver

METADATA = [
    ("getCatalogs",),
    ("getSchemas", "", "Crm"),
    ("getTables", "", "public", "%", "TABLE,VIEW,INDEX"),
    ("getTables", "orrery", "Crm", "", "TABLE"),
    ("getColumns", "", "public", "%", "%"),
    ("getColumns", "", "Crm", "Customer", ""),
    ("getPrimaryKeys", "", "public", "office"),
    ("getImportedKeys", "", "public", "sale"),
    ("getExportedKeys", "", "Crm", "Customer"),
    ("getCrossReference", "", "public", "office", "", "public", "sale"),
    ("getBestRowIdentifier", "", "public", "office", "0", "true"),
    ("getTablePrivileges", "", "public", "sale"),
    ("getColumnPrivileges", "", "Crm", "Customer", "%"),
    ("getSQLKeywords",),
    ("getMaxTableNameLength",),
    ("getDatabaseMajorVersion",),
]
NOTHING = [("getFunctions", "", "public", "%"), ("getProcedures", "", "public", "%")]
NOTHING += [("getFunctionColumns", "", "public", "%", "%"), ("getUDTs", "", "public", "no%", "")]


@pytest.fixture(scope="module")
def shell():
    with java_in("America/St_Johns", pgjdbc_driver()) as call:
        yield call


@pytest.fixture(scope="module")
def both(shell, catalog_twins):
    """Makes a call for Orrery and then for PostgreSQL. A threshold of -1 makes values binary."""

    def call(*fields, threshold=5):
        answers = []
        for port in (catalog_twins.daemon.port, catalog_twins.postgres_port):
            url = f"jdbc:postgresql://127.0.0.1:{port}/orrery?user=orrery"
            shell("connect", f"{url}&prepareThreshold={threshold}")
            answers.append(shell(*fields))
            shell("close", "")
        return answers

    return call


@pytest.mark.parametrize("call", METADATA, ids=" ".join)
def test_metadata_is_that_of_postgres(both, call):
    ours, theirs = both("metadata", *call)
    if call == ("getCatalogs",):
        theirs = [row for row in theirs if row == ["orrery"]]
    assert theirs
    assert ours == theirs


def test_indexes_are_those_of_postgres_but_take_no_pages(both):
    for table in (("public", "office"), ("public", "sale"), ("Crm", "Customer")):
        ours, theirs = both("metadata", "getIndexInfo", "", *table, "false", "true")
        assert theirs
        assert [row[:10] + row[12:] for row in ours] == [row[:10] + row[12:] for row in theirs]


@pytest.mark.parametrize("call", NOTHING, ids=" ".join)
def test_there_are_no_routines(both, call):
    assert both("metadata", *call) == [[], []]


def test_types_are_some_of_those_of_postgres(both):
    ours, theirs = ({row[0]: row for row in rows} for rows in both("metadata", "getTypeInfo"))
    assert {"int4", "_text", "timestamptz", "mood"} <= ours.keys()
    assert ours == {name: theirs[name] for name in ours}


def test_a_tool_that_folds_names_finds_them(both):
    ours, theirs = both("metadata", "getPrimaryKeys", "", "crm", "customer")
    assert (ours, theirs) == ([["orrery", "Crm", "Customer", "ID", "1", "Customer_pkey"]], [])


def test_a_result_knows_its_tables(both):
    sql = 'SELECT e.*, o.region, c."ID", c.tier, 1 FROM every_type e, office o, "Crm"."Customer" c'
    ours, theirs = both("origins", sql)
    assert ours == theirs


@pytest.mark.parametrize("threshold", [0, -1], ids=["text", "binary"])
def test_every_type_comes_and_goes(both, threshold):
    ours, theirs = both("echo", "SELECT * FROM every_type ORDER BY id", threshold=threshold)
    assert len(theirs) > 250
    # A bpchar without a length, as the driver names it, keeps no trailing spaces.
    padded = theirs.index(["bpchar[]"]) + 1
    del ours[padded], theirs[padded]
    assert ours == theirs


@pytest.mark.parametrize("threshold", [0, -1], ids=["text", "binary"])
def test_times_are_right_in_the_zone_of_java(shell, catalog_twins, threshold):
    url = f"jdbc:postgresql://127.0.0.1:{catalog_twins.daemon.port}/orrery?prepareThreshold={threshold}"
    shell("connect", url)
    noon = "2024-07-03 12:00:00.5"
    sql = "SELECT ?::date AS d, ?::timestamp AS t, ?::timestamptz AT TIME ZONE 'UTC' AS z"
    parameters = ["Date:1970-01-02", f"Timestamp:{noon}", f"Timestamp:{noon}"]
    assert shell("prepared", sql, *parameters) == [["1970-01-02", noon, "2024-07-03 14:30:00.5"]]
    assert shell("prepared", "SELECT '2024-07-03 14:30:00.5Z'::timestamptz") == [[noon]]
    shell("close", "")
