"""The benchmark: Orrery beside DuckDB and ClickHouse."""
