"""Prints the queries of TPC-DS. It runs with the DuckDB release that has an extension for them."""

import duckdb
import duckdb_extensions

duckdb_extensions.import_extension("tpcds")
duckdb.execute("LOAD tpcds")
for number, text in duckdb.execute("SELECT query_nr, query FROM tpcds_queries()").fetchall():
    print(f"-- name: q{number}\n{text.strip()}\n")
