"""Superset with its stock PostgreSQL connector. It is slow to install, so it runs only if asked."""

import json
import os
import secrets
import subprocess
from pathlib import Path

import pytest

from interop.tools import superset_python

JANUARY = 1_704_067_200_000


@pytest.mark.skipif("ORRERY_SUPERSET" not in os.environ, reason="set ORRERY_SUPERSET to run it")
def test_datasets_charts_uploads_and_sql_lab(server, tmp_path):
    settings = tmp_path / "superset_config.py"
    settings.write_text(f"SECRET_KEY = '{secrets.token_hex()}'\nWTF_CSRF_ENABLED = False\n")
    done = subprocess.run(
        [
            superset_python(),
            "-P",
            Path(__file__).parent / "superset_session.py",
            f"postgresql://superset@{server.address}/orrery",
        ],
        env={"SUPERSET_HOME": str(tmp_path), "SUPERSET_CONFIG_PATH": str(settings)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-5000:]
    seen = json.loads(done.stdout.splitlines()[-1])

    assert "public" in seen["schemas"]
    assert {table["value"]: table["type"] for table in seen["tables"]} == {
        **dict.fromkeys(["EveryType", "Office", "Product", "Sales", "goals"], "table"),
        "Named": "view",
    }
    assert [column["name"] for column in seen["sales"]["columns"]][:2] == ["Time", "ProductID"]
    assert {key["referred_table"] for key in seen["sales"]["foreignKeys"]} == {"Office", "Product"}
    assert set(seen["filter"]) == {"NO", None}
    assert seen["series"] == [{"Time": JANUARY, "ProductID": 2, "units": 7}]
    assert list(seen["grains"].values()) == [3, 3, 3, 3, 2, 1, 1]
    assert seen["lab"] == [{"Name": "Rice", "ahead": 0}, {"Name": "Tea", "ahead": -4}]
