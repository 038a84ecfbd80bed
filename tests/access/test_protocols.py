import base64
import json
import time

import pyarrow
import pytest
from pyarrow import flight

from access.shop import OWN_SALES
from harness.daemon import CommandError


def test_flight_metadata(admin, north):
    admin.run(f"{OWN_SALES}; CREATE SCHEMA hr")
    with_schemas = b"\x28\x01"
    tables = north.fetch("CommandGetTables", with_schemas).to_pylist()
    columns = {
        table["table_name"]: pyarrow.ipc.read_schema(pyarrow.py_buffer(table["table_schema"])).names
        for table in tables
    }
    assert columns.keys() == {"sales", "store"}
    assert columns["store"] == ["id", "region"]
    assert "hr" not in north.fetch("CommandGetDbSchemas")["db_schema_name"].to_pylist()
    keys = north.fetch("CommandGetImportedKeys", b"\x1a\x05sales")
    assert keys["pk_table_name"].to_pylist() == ["store"]


def test_upkeep_stays_with_admins(north, tmp_path):
    for command in (["compact"], ["check"], ["backup", tmp_path / "copy"]):
        with pytest.raises(CommandError, match="admin role"):
            north.cli.run(*command)


def split(caller, sql, now=None):
    body = {"sql": sql, "now_micros": int((now or time.time()) * 1e6)}
    action = flight.Action("orrery.Split", json.dumps(body).encode())
    (result,) = caller.client.do_action(action, caller.options)
    return json.loads(result.body.to_pybytes())["split"]


def partials(caller, recipe):
    ticket = flight.Ticket(base64.b64decode(recipe["ticket"]))
    return caller.client.do_get(ticket, caller.options).read_all().column(0).to_pylist()


def test_shard_calls(admin, north):
    admin.run("""CREATE TABLE orrery_shard AS
                SELECT 'c' AS cluster_id, 0 AS position, 2 AS shard_count;
              CREATE TABLE orrery_shard_key (table_id bigint, column_id bigint);
              CREATE VIEW secret AS SELECT 1;
              CREATE TABLE visit (id int, store int REFERENCES store)""")
    load = {"load": {"table": "visit", "shard_by": "id", "columns": ["id"]}}
    list(
        admin.client.do_action(
            flight.Action("orrery.PlanLoad", json.dumps(load).encode()), admin.options
        )
    )
    admin.run("""INSERT INTO visit VALUES (1, 1), (2, 2), (3, 3);
              CREATE VIEW busy AS SELECT store FROM visit GROUP BY 1 HAVING count(*) > 5;
              GRANT SELECT ON visit, busy TO north; GRANT SELECT (id) ON store TO north;
              CREATE POLICY own ON visit USING (store.region = current_user)""")
    recipe = split(north, "SELECT sum(id) FROM visit")
    assert partials(north, recipe) == [4]
    assert recipe["fingerprints"].keys() == {"visit", "store"}
    admin.run("UPDATE store SET email = 'other'")
    assert split(north, "SELECT sum(id) FROM visit")["fingerprints"] == recipe["fingerprints"]

    assert split(admin, "SELECT * FROM busy")["group_count"] == 1
    for sql, now, message in (
        ("TABLE busy", None, "shard"),
        ("TABLE sales", None, "no table"),
        ("SELECT 1", 1, "clock"),
    ):
        with pytest.raises(pyarrow.ArrowException, match=message):
            split(north, sql, now)
    admin.run("REVOKE SELECT ON visit FROM north")
    with pytest.raises(pyarrow.ArrowException, match="shard") as refusal:
        split(north, "TABLE busy")
    assert "visit" not in str(refusal.value)
    with pytest.raises(pyarrow.ArrowException, match="no table"):
        partials(north, recipe)
