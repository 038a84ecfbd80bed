"""The native API from grpcurl, which knows it only by reflection."""

import json
import re
import shlex
import subprocess

import pytest

from harness.daemon import ROOT
from interop.samples import MILLION, MILLION_SUM, load_sample_shop
from interop.tools import grpcurl_program

PLAIN = {"format": "RESULT_FORMAT_ROWS"}


def grpcurl(*arguments):
    return subprocess.run([grpcurl_program(), *arguments], capture_output=True, text=True)


def call(daemon, method, request):
    return grpcurl(
        "-plaintext", "-d", json.dumps(request), daemon.address, f"orrery.v1.Orrery/{method}"
    )


def rows_of(done):
    """A value is its one field other than `type`, and NULL has none."""
    assert done.returncode == 0, done.stderr
    responses = json.loads("[" + done.stdout.replace("\n}\n{", "},{") + "]")
    return [
        [
            next((held for kind, held in value.items() if kind != "type"), None)
            for value in row["values"]
        ]
        for response in responses
        for row in response.get("rows", [])
    ]


def test_reflection_describes_every_service(daemon):
    services = grpcurl("-plaintext", daemon.address, "list").stdout.split()
    assert {"orrery.v1.Orrery", "arrow.flight.protocol.FlightService"} <= set(services)
    assert "rpc Aggregate" in grpcurl("-plaintext", daemon.address, "describe").stdout


def test_every_type_arrives_with_its_nulls(server):
    first, second, third = rows_of(
        call(server, "Execute", {"sql": "SELECT * FROM EveryType ORDER BY id", **PLAIN})
    )
    assert first == [
        *("1", True, "32767", "9223372036854775807", 1.5, 0.1, "1234567890.12"),
        *("9" * 29 + "." + "9" * 9, "Grüße, 世界 🪐", "ab'c", "2024-02-29"),
        *("2024-02-29 10:20:30.123456", "2024-02-29 08:20:30.5+00"),
    ]
    assert second == [
        *("2", False, "-32768", "-9223372036854775808", -0.25, -1e300, "-0.01", "-0.000000001"),
        *("", "", "1969-12-31", "1969-12-31 23:59:59", "1969-12-31 23:59:59+00"),
    ]
    assert third == ["3"] + [None] * 12


def test_a_million_rows(daemon):
    done = call(daemon, "Execute", {"sql": f"SELECT i FROM ({MILLION})", **PLAIN})
    assert sum(map(int, re.findall(r'"integer": "(\d+)"', done.stdout))) == MILLION_SUM


def test_a_batch_of_sql_and_an_aggregate(server):
    units = {"function": "SUM", "path": "Quantity", "name": "units"}
    query = {
        "table": "Sales",
        "groups": [{"path": "ProductID.Name"}],
        "measures": [units],
        "order": [{"name": "units"}],
    }
    sql = {
        "sql": "SELECT count(*) FROM Sales WHERE Time < $1",
        "parameters": [{"text": "2024-02-01"}],
    }
    batch = {"queries": [{"aggregate": {"query": query, **PLAIN}}, {"sql": sql | PLAIN}]}
    assert rows_of(call(server, "ExecuteBatch", batch)) == [["Tea", "6"], ["Rice", "7"], ["2"]]


@pytest.mark.parametrize(
    ("sql", "status", "message"),
    [
        ("SELECT Quantiti FROM Sales", "NotFound", "Quantiti"),
        ("SELECT 1 / (Quantity - 7) FROM Sales", "InvalidArgument", "by zero"),
        ("INSERT INTO Product VALUES (1, 'Tea')", "FailedPrecondition", "already"),
    ],
)
def test_an_error_has_its_status(server, sql, status, message):
    done = call(server, "Execute", {"sql": sql})
    assert f"Code: {status}" in done.stderr
    assert message in done.stderr


def test_the_commands_of_the_manual(daemon):
    load_sample_shop(daemon)
    manual = (ROOT / "docs" / "api.md").read_text().replace("127.0.0.1:7654", daemon.address)
    city, revenue = (
        rows_of(grpcurl(*shlex.split(arguments)))
        for arguments in re.findall(r"^grpcurl (.*?Orrery/\w+)$", manual, re.M | re.S)
    )
    assert city == list(map(list, daemon.query("SELECT City FROM Store WHERE StoreID = 1")))
    same = """SELECT date_trunc('month', Time), ProductID.CategoryID.Name,
                sum(Quantity * ProductID.Price)
              FROM Sales WHERE Time >= '2024-01-01' AND Quantity > 1
              GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 3"""
    assert revenue == list(map(list, daemon.query(same)))
    assert len(revenue) == 3
