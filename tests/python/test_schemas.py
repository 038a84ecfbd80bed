"""Schemas and sessions, through Flight SQL."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import adbc_driver_flightsql.dbapi
import orrery
import pyarrow as pa
import pytest
import sqlalchemy as sa

from harness.daemon import Daemon
from harness.waiting import wait_until

TWO_SCHEMAS = """
    CREATE SCHEMA crm;
    CREATE TABLE crm.customer (id integer PRIMARY KEY, name text);
    CREATE TABLE customer (code text PRIMARY KEY);
    CREATE TABLE sale (buyer integer REFERENCES crm.customer, till text REFERENCES customer);
"""
TEMPORARY = "CREATE TEMP TABLE secret AS SELECT 'unheard of' AS word"


def value(connection, sql, *parameters):
    return connection.execute(sql, parameters).fetchone()[0]


def data_files(folder):
    return {path.name for path in folder.iterdir() if path.suffix in (".segment", ".keys")}


def test_loads_and_catalogs_know_schemas(daemon):
    daemon.execute(TWO_SCHEMAS)
    with orrery.connect(daemon.address) as connection:
        report = connection.load("crm.customer", {"id": [1]})
        assert list(report.tables) == ["crm.customer"]
        connection.load("customer", {"id": [2]}, schema="crm")
        connection.load("crm.visit", {"n": [1]}, mode="create")
        connection.load("web.visit", {"n": [2]}, mode="create")
        connection.execute("SET search_path = crm")
        connection.load("customer", {"id": [3]})
        assert value(connection, "SELECT sum(id) FROM crm.customer") == 6

        (catalog,) = connection.adbc_get_objects(depth="tables").read_all().to_pylist()
        assert {
            schema["db_schema_name"]: [table["table_name"] for table in schema["db_schema_tables"]]
            for schema in catalog["catalog_db_schemas"]
        } == {"crm": ["customer", "visit"], "public": ["customer", "sale", "web.visit"]}
        assert connection.adbc_get_table_schema("customer").names == ["id", "name"]


def test_sqlalchemy_reflects_keys_across_schemas_and_comments(daemon):
    daemon.execute(TWO_SCHEMAS)
    engine = sa.create_engine(f"orrery://{daemon.address}")
    tables = sa.MetaData()
    sale = sa.Table("sale", tables, autoload_with=engine)
    assert {key.target_fullname for key in sale.foreign_keys} == {
        "crm.customer.id",
        "customer.code",
    }
    assert tables.tables["crm.customer"].primary_key.columns.keys() == ["id"]

    column = sa.Column("n", sa.Integer, comment="It's n")
    visit = sa.Table("visit", tables, column, schema="crm", comment="Visits")
    visit.create(engine)
    with engine.begin() as connection:
        connection.execute(visit.insert(), [{"n": n} for n in range(1000)])
        connection.exec_driver_sql(TEMPORARY)
        assert sa.inspect(connection).get_temp_table_names() == ["secret"]
        assert sa.inspect(connection).get_table_names() == ["customer", "sale"]
    again = sa.Table("visit", sa.MetaData(), schema="crm", autoload_with=engine)
    assert (again.comment, again.c.n.comment) == ("Visits", "It's n")
    assert daemon.query("SELECT count(*) FROM crm.visit") == [("1000",)]
    engine.dispose()


def test_set_wins_over_the_connections_zone_and_outlasts_a_restart(daemon):
    with orrery.connect(daemon.address, time_zone="Europe/Oslo") as connection:
        assert value(connection, "SELECT set_config(?, ?, false)", "timezone", "Asia/Tokyo")
        connection.execute(TEMPORARY)
        connection.execute("DROP TABLE secret")
        restart_in_place(daemon, connection)
        assert value(connection, "SHOW timezone") == "Asia/Tokyo"
        connection.execute("RESET timezone")
        assert value(connection, "SHOW timezone") == "Europe/Oslo"


def restart_in_place(daemon, connection):
    daemon.kill()
    daemon.start(daemon.address)

    def answers():
        try:
            connection.execute("SET jit = off")
        except orrery.OperationalError:
            return False
        return True

    wait_until(answers)


def test_a_crash_loses_temporary_tables_and_says_so(daemon, tmp_path):
    daemon.execute("CREATE TABLE secret (word text)")
    before = data_files(daemon.data)
    with orrery.connect(daemon.address) as connection:
        connection.execute(TEMPORARY)
        connection.cursor().adbc_ingest("more", pa.table({"n": [1]}), temporary=True)
        assert value(connection, "SELECT word FROM secret, more") == "unheard of"
        daemon.run("check")
        daemon.run("backup", tmp_path / "copy" / "data")
        assert not any(
            b"unheard" in path.read_bytes() for path in (tmp_path / "copy/data").iterdir()
        )
        with Daemon(tmp_path / "copy") as copy:
            assert copy.query("SELECT table_name, row_count FROM system.tables") == [
                ("secret", "0")
            ]

        restart_in_place(daemon, connection)
        assert data_files(daemon.data) == before
        with pytest.raises(orrery.ConflictError, match="temporary tables are gone"):
            connection.execute("DELETE FROM secret")
        connection.execute("DISCARD TEMP")
        assert value(connection, "SELECT count(*) FROM secret") == 0


def test_temporary_tables_go_when_their_client_closes_or_dies(daemon):
    with orrery.connect(daemon.address) as connection:
        connection.execute(TEMPORARY)
        assert data_files(daemon.data)
    wait_until(lambda: not data_files(daemon.data))

    with subprocess.Popen(daemon.command("sql"), stdin=subprocess.PIPE) as client:
        client.stdin.write(f"{TEMPORARY};\n".encode())
        client.stdin.flush()
        wait_until(lambda: data_files(daemon.data))
        client.kill()
    wait_until(lambda: not data_files(daemon.data))


@pytest.mark.parametrize("sql", [TEMPORARY, "SET search_path = crm"])
def test_a_client_without_cookies_is_refused_what_it_would_lose(daemon, sql):
    with (
        adbc_driver_flightsql.dbapi.connect(f"grpc://{daemon.address}", autocommit=True) as plain,
        plain.cursor() as cursor,
        pytest.raises(orrery.NotSupportedError, match="keeps no session"),
    ):
        cursor.execute(sql)


@pytest.mark.parametrize(
    ("first", "second", "error"),
    [
        ("CREATE TABLE crm.t (n integer)", "DROP SCHEMA crm", "holds"),
        ("DROP SCHEMA crm", "CREATE TABLE crm.t (n integer)", "no schema"),
        ("ALTER SCHEMA crm RENAME TO x", "ALTER TABLE t SET SCHEMA crm", "no schema"),
        ("ALTER SCHEMA public RENAME TO x", "INSERT INTO t VALUES (1)", "no table"),
        ("CREATE SCHEMA x", "CREATE SCHEMA X", "already exists"),
    ],
)
def test_a_writer_waits_for_a_change_of_its_schema(daemon, first, second, error):
    daemon.execute("CREATE SCHEMA crm; CREATE TABLE t (n integer)")
    waiting = "SELECT count(*) FROM system.queries WHERE state = 'waiting'"
    with orrery.connect(daemon.address, autocommit=False) as holder, ThreadPoolExecutor() as pool:
        holder.execute(first)
        later = pool.submit(daemon.execute, second)
        wait_until(lambda: daemon.query(waiting) == [("1",)])
        holder.commit()
        assert error in str(later.exception())
