"""Values of every type, as PostgreSQL reads them. Any driver can hold the first two of each."""

ENUM = "CREATE TYPE mood AS ENUM ('so-so', 'a \"b\", c', 'NULL')"
FLOAT_ENDS = ["0", "-0", "NaN", "Infinity", "-Infinity", "0.0001", "0.00001", "123456", "1234567"]
TIME_ENDS = ["infinity", "-infinity", "2000-01-01", "1970-01-01", "4713-01-01 BC", "0001-12-31 BC"]
TIMESTAMPS = ["2024-02-29 10:20:30.123", "1969-12-31 23:59:59", "1999-12-31 23:59:59.999999"]
TEXTS = ["Grüße, 世界 🪐", "a\tb\nc\r\\d \"e\" 'f' {g}", "", " ", "NULL", "\\N", "\\.", "\b\v\f|"]
DOCUMENTS = ['{"b": [1, 2.5, null], "a": "é\\n"}', '{"a": {}}', "[]", '"text"', "null", "1.50"]

SAMPLES: dict[str, list[str]] = {
    "boolean": ["true", "false"],
    "smallint": ["32767", "-32768", "0"],
    "integer": ["2147483647", "-2147483648", "0"],
    "bigint": ["9223372036854775807", "-9223372036854775808", "0"],
    "real": ["1.5", "-0.25", "0.1", "3.4028235e38", "1e-45", *FLOAT_ENDS],
    "double precision": ["0.1", "-1e300", "5e-324", "1e15", "999999999999999", *FLOAT_ENDS],
    "numeric(12,2)": ["1234567890.12", "-0.01", "0", "10000", "1.10", "9999.99"],
    "numeric(38,9)": ["1e20", "-0.000000001", f"{'9' * 29}.{'9' * 9}", "0.0001", "0.00001"],
    "numeric(5,0)": ["10000", "-7", "0"],
    "text": TEXTS,
    "varchar(5)": ["ab'c", "ééééé", ""],
    "char(4)": ["ab", "éé c", ""],
    "bytea": ["\\x00ff5c01", "\\x41", "\\x"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "00000000-0000-0000-0000-000000000001"],
    "date": ["2024-02-29", "1969-12-31", "12345-06-07", *TIME_ENDS],
    "time": ["10:20:30.123456", "00:00", "24:00", "23:59:59.5"],
    "timestamp": [*TIMESTAMPS, "294000-12-31 23:59:59", *TIME_ENDS],
    "timestamp(2)": ["2024-02-29 10:20:30.125", "1969-12-31 23:59:59.5"],
    "timestamptz": [
        *TIMESTAMPS,
        "2024-10-27 00:30Z",
        "2024-10-27 01:30Z",
        "1800-01-01",
        *TIME_ENDS,
    ],
    "interval": ["3 days 04:05:06.5", "-00:00:01", "0", "1 year 2 mons", "-1 mon 2 days -25:00"],
    "json": DOCUMENTS,
    "jsonb": DOCUMENTS,
    "mood": ["so-so", 'a "b", c', "NULL"],
}


def literal(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


def array_text(elements: list[str | None]) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "{" + ",".join("NULL" if text is None else quoted(text) for text in elements) + "}"


def every_type_table(name: str, most_rows: int | None = None) -> str:
    """SQL for a table with an `id`, a column of each type and one of its array; last come NULLs."""
    columns: dict[str, list[str]] = {}
    for type_name, samples in SAMPLES.items():
        values = samples[:most_rows]
        columns[type_name] = values
        columns[f"{type_name}[]"] = [array_text([*values, None]), "{}"]
    names = (f"c{number} {type_name}" for number, type_name in enumerate(columns))
    rows = (
        f"({row}, {', '.join(literal(v[row] if row < len(v) else None) for v in columns.values())})"
        for row in range(max(map(len, columns.values())) + 1)
    )
    return (
        f"CREATE TABLE {name} (id integer PRIMARY KEY, {', '.join(names)});"
        f"INSERT INTO {name} VALUES {', '.join(rows)}"
    )
