"""Prints the queries of TPC-DS. It runs with the DuckDB release that has an extension for them."""

import re

import duckdb
import duckdb_extensions

# Without more sort keys, these have more than one right answer.
TIE_BREAKERS = {18: ", 5, 6", 44: ", 2, 3", 65: ", 3, 4, 5, 6", 71: ", 4"}
# DuckDB divides in doubles. So it ranks equal quotients apart, and rounds 23/40 down to 0.57.
ROUNDINGS = {
    49: (r"ORDER BY (\w+_ratio)", r"ORDER BY round(\1, 12)"),
    78: (r",2\) ratio", ",9) ratio"),
}

duckdb_extensions.import_extension("tpcds")
duckdb.execute("LOAD tpcds")
for number, text in duckdb.execute("SELECT query_nr, query FROM tpcds_queries()").fetchall():
    completed = re.sub(
        r"\s*(LIMIT \d+\s*)?;$", TIE_BREAKERS.get(number, "") + r"\g<0>", text.strip()
    )
    if number in ROUNDINGS:
        completed = re.sub(*ROUNDINGS[number], completed)
    print(f"-- name: q{number}\n{completed}\n")
