import re
import subprocess

import duckdb

from harness.daemon import ROOT

SAMPLE = ROOT / "deploy" / "sample"


def test_quickstart_prints_what_duckdb_finds():
    database = duckdb.connect()
    for path in SAMPLE.glob("*.csv"):
        types = ", types = {Price: 'numeric(8,2)'}" if path.stem == "product" else ""
        database.execute(f"CREATE TABLE {path.stem} AS FROM read_csv($1{types})", [str(path)])
    rows = database.execute((SAMPLE / "revenue.sql").read_text()).fetchall()

    output = subprocess.check_output([ROOT / "deploy" / "quickstart"], text=True)

    printed = [re.findall(r"[\w.]+", line) for line in output.splitlines()]
    expected = [" ".join(map(str, row)).split() for row in rows]
    assert expected
    assert [words for words in printed if words in expected] == expected
