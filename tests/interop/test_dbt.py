"""dbt-postgres builds the project in dbt_shop, on four threads."""

import os
import shutil
import subprocess
from pathlib import Path

from interop.tools import dbt_program


def build(project, daemon):
    environment = {**os.environ, "ORRERY_PORT": str(daemon.port), "DO_NOT_TRACK": "1"}
    done = subprocess.run(
        [dbt_program(), "build"], cwd=project, env=environment, capture_output=True, text=True
    )
    assert "PASS=16 WARN=0 ERROR=0 SKIP=0" in done.stdout, done.stdout + done.stderr


def lines(daemon, sql):
    return [" ".join(value or "-" for value in row) for row in daemon.query(sql)]


def test_second_build_takes_in_changed_seeds(daemon, tmp_path):
    project = shutil.copytree(Path(__file__).parent / "dbt_shop", tmp_path / "shop")
    build(project, daemon)
    assert lines(daemon, "SELECT * FROM shop.best_month") == ["2024-01-01"]
    relations = lines(daemon, "SHOW TABLES")

    products = project / "seeds" / "product.csv"
    products.write_text(products.read_text().replace("4.50,2024-01-01", "5.00,2024-03-01"))
    with (project / "seeds" / "sale.csv").open("a") as sales:
        sales.write("4,2024-03-09,2,10,false\n")
    build(project, daemon)

    assert lines(daemon, "SHOW TABLES") == relations
    assert lines(daemon, "SELECT * FROM shop.best_month") == ["2024-03-01"]
    assert lines(daemon, "SELECT * FROM shop.monthly ORDER BY 1") == [
        "2024-01-01 19.00",
        "2024-02-01 5.00",
        "2024-03-01 22.50",
    ]
    # The first sale keeps the old price, and the earlier rows lack the new column.
    assert lines(daemon, "SELECT id, amount, name FROM shop.ledger ORDER BY 1") == [
        "1 9.00 -",
        "2 9.00 -",
        "3 5.00 Tea",
        "4 22.50 Rice, brown",
    ]
    assert lines(daemon, "SELECT * FROM shop.units_sold ORDER BY 1") == ["1 3", "2 14"]
    assert lines(daemon, "SELECT id, price, dbt_valid_to FROM shop.prices ORDER BY 1, 2") == [
        "1 4.50 2024-03-01 08:00:00",
        "1 5.00 -",
        "2 2.25 -",
    ]
    assert lines(daemon, "SELECT col_description('shop.sales'::regclass, 1)") == [
        "The receipt's number."
    ]
