"""Prints the queries of TPC-DS. It runs with the DuckDB release that has an extension for them."""

import re

import duckdb
import duckdb_extensions

# Without more sort keys, these have more than one right answer.
TIE_BREAKERS = {65: ", 3, 4, 5, 6", 71: ", 4"}
# DuckDB divides in doubles, so at two places it rounds a quotient such as 23/40 down.
FINER_ROUNDING = {78: (",2) ratio", ",9) ratio")}

duckdb_extensions.import_extension("tpcds")
duckdb.execute("LOAD tpcds")
for number, text in duckdb.execute("SELECT query_nr, query FROM tpcds_queries()").fetchall():
    completed = re.sub(
        r"\s*(LIMIT \d+\s*)?;$", TIE_BREAKERS.get(number, "") + r"\g<0>", text.strip()
    )
    if number in FINER_ROUNDING:
        completed = completed.replace(*FINER_ROUNDING[number])
    print(f"-- name: q{number}\n{completed}\n")
