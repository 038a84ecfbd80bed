"""Uses Superset's REST API as its pages do. Runs in Superset's own environment.

Takes a database's URI, and prints what Superset answers as JSON.
"""

import io
import json
import sys
from typing import Any

from flask_migrate import upgrade
from superset.app import create_app

ADMIN = {"username": "admin", "password": "admin"}
AMOUNT = {"expressionType": "SQL", "sqlExpression": 'SUM("Quantity")', "label": "units"}


class Browser:
    def __init__(self) -> None:
        app = create_app()
        with app.app_context():
            upgrade()
            security = app.appbuilder.sm
            app.appbuilder.add_permissions(update_perms=True)
            security.sync_role_definitions()
            role = security.find_role("Admin")
            security.add_user("admin", "A", "B", "a@example.com", role, password=ADMIN["password"])
        self.client = app.test_client()
        self.client.post("/login/", data=ADMIN)

    def call(self, method: str, path: str, **request: Any) -> Any:
        response = self.client.open(f"/api/v1/{path}", method=method, **request)
        assert response.status_code < 300, f"{path}: {response.text}"
        return response.json

    def chart(self, dataset: int, **query: Any) -> Any:
        request = {"datasource": {"id": dataset, "type": "table"}, "queries": [query]}
        return self.call("POST", "chart/data", json=request)["result"][0]["data"]


def by_time(grain: str) -> dict[str, str]:
    return {"columnType": "BASE_AXIS", "sqlExpression": "Time", "label": "Time", "timeGrain": grain}


def explore(uri: str) -> dict[str, Any]:
    browser = Browser()
    connection = {"database_name": "shop", "sqlalchemy_uri": uri}
    browser.call("POST", "database/test_connection/", json=connection)
    number = browser.call("POST", "database/", json={**connection, "allow_file_upload": True})["id"]
    database = f"database/{number}"
    sales = {"database": number, "schema": "public", "table_name": "Sales"}
    dataset = browser.call("POST", "dataset/", json=sales)["id"]
    upload = {"type": "csv", "schema": "public", "table_name": "goals"}
    goals = (io.BytesIO(b"product,goal\n1,10\n2,7\n"), "goals.csv")
    browser.call("POST", f"{database}/upload/", data={**upload, "file": goals})
    sql = (
        "SELECT ProductID.Name, sum(Quantity) - min(goal) AS ahead "
        "FROM Sales JOIN goals ON product = ProductID GROUP BY 1 ORDER BY 1"
    )
    return {
        "schemas": browser.call("GET", f"{database}/schemas/")["result"],
        "tables": browser.call("GET", f"{database}/tables/?q=(schema_name:public)")["result"],
        "sales": browser.call("GET", f"{database}/table_metadata/?name=Sales&schema=public"),
        "filter": browser.call("GET", f"datasource/table/{dataset}/column/Land/values/")["result"],
        "series": browser.chart(
            dataset,
            columns=[by_time("P1M"), "ProductID"],
            metrics=[AMOUNT],
            series_columns=["ProductID"],
            series_limit=1,
            series_limit_metric=AMOUNT,
            filters=[{"col": "Time", "op": "TEMPORAL_RANGE", "val": "2024-01-01 : 2025-01-01"}],
            orderby=[[AMOUNT, False]],
        ),
        "grains": {
            grain: len(browser.chart(dataset, columns=[by_time(grain)], metrics=[AMOUNT]))
            for grain in ("PT5S", "PT30M", "PT1H", "P1D", "P1W", "P3M", "P1Y")
        },
        "lab": browser.call(
            "POST", "sqllab/execute/", json={"database_id": number, "schema": "public", "sql": sql}
        )["data"],
    }


if __name__ == "__main__":
    print(json.dumps(explore(sys.argv[1])))
