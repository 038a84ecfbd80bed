"""Runs the recipes of docs/behaviour.md, and compares each result with the table under it."""

import re

from harness.daemon import ROOT
from harness.sql_file import cell


def test_the_recipes(daemon):
    page = (ROOT / "docs" / "behaviour.md").read_text()
    (setup, _), *recipes = re.findall(r"(?s)```sql\n(.*?)```\n\n((?:\|[^\n]*\n)*)", page)
    daemon.execute(setup)
    assert len(recipes) >= 8
    for sql, table in recipes:
        shown = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
        assert [[cell(value) for value in row] for row in daemon.query(sql)] == shown, sql
