"""`orrery load TABLE URL --query ...`."""

import re

import pytest

from databases.relay import relay_to
from harness.daemon import CommandError

AWKWARD_TEXT = 'a\tb\nc\r\\N \\ "é" 語 😀\b'

# Each type in the source, a literal, the type in Orrery, and the value as Orrery prints it.
COMMON_TYPES = [
    ("smallint", "-32768", "smallint", "-32768"),
    ("integer", "2147483647", "integer", "2147483647"),
    ("bigint", "-9223372036854775807 - 1", "bigint", "-9223372036854775808"),
    ("decimal(7,3)", "-1.234", "numeric(7,3)", "-1.234"),
    ("decimal(38,10)", "9" * 28 + ".0123456789", "numeric(38,10)", "9" * 28 + ".0123456789"),
    ("float(24)", "0.1", "real", "0.1"),
    ("double precision", "0.30000000000000004", "double precision", "0.30000000000000004"),
    ("varchar(30)", f"'{AWKWARD_TEXT}'", "text", AWKWARD_TEXT),
    ("varchar(3)", "'😀😀😀'", "text", "😀😀😀"),
    ("varchar(3)", "''", "text", ""),
    ("varchar(3)", "'\\N'", "text", "\\N"),
    ("date", "'1899-12-31'", "date", "1899-12-31"),
]
POSTGRES_TYPES = [
    ("char(5)", "'ab'", "char(5)", "ab   "),
    ("bpchar", "'ab '", "text", "ab"),
    ("boolean", "true", "boolean", "true"),
    ("double precision", "'NaN'", "double precision", "NaN"),
    ("timestamp", "'2024-02-29 10:20:30.000005'", "timestamp", "2024-02-29 10:20:30.000005"),
    ("timestamptz", "'2024-10-27 02:30:00.5+02'", "timestamptz", "2024-10-27 00:30:00.5+00"),
    ("timestamptz", "'2024-10-27 02:30:00.5+01'", "timestamptz", "2024-10-27 01:30:00.5+00"),
    ("date", "'infinity'", "date", "infinity"),
    ("timestamp", "'-infinity'", "timestamp", "-infinity"),
    ("date", "'0044-03-15 BC'", "date", "0044-03-15 BC"),
    ("time", "'24:00'", "time", "24:00:00"),
    ("time(1)", "'10:20:30.5'", "time(1)", "10:20:30.5"),
    ("timetz", "'10:20:30+02'", "text", "10:20:30+02"),
    ("timestamp(3)", "'2024-02-29 10:20:30.125'", "timestamp(3)", "2024-02-29 10:20:30.125"),
    ("timestamptz(0)", "'2024-02-29 10:20:30Z'", "timestamptz(0)", "2024-02-29 10:20:30+00"),
    ("numeric", "12.5", "numeric(18,1)", "12.5"),
    (
        "uuid",
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
        "uuid",
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    ),
    ("jsonb", "'{\"a\":[1]}'", "jsonb", '{"a": [1]}'),
    ("json", "' [1.50,\n2]'", "json", " [1.50,\n2]"),
    ("jsonb", "'null'", "jsonb", "null"),
    ("varchar(9)[]", "ARRAY['a b', NULL, 'NULL', '']", "text[]", '{"a b",NULL,"NULL",""}'),
    ("timestamptz[]", "'{2024-01-01 01:00+01}'", "timestamptz[]", '{"2024-01-01 00:00:00+00"}'),
    ("numeric[]", "'{1.5}'", "numeric(38,9)[]", "{1.500000000}"),
    ("inet[]", "'{10.0.0.1}'", "text[]", "{10.0.0.1}"),
    ("information_schema.cardinal_number[]", "'{}'", "integer[]", "{}"),
    ("int2vector", "'1 2'", "text", "1 2"),
    ("integer[]", "'{1,2}'", "integer[]", "{1,2}"),
    ("interval", "'1 day 2 hours'", "interval", "1 day 02:00:00"),
    ("bytea", "'\\x00ff'", "bytea", "\\x00ff"),
    ("money", "-1234567.5", "numeric(19,2)", "-1234567.50"),
    ("money", "92233720368547758.07", "numeric(19,2)", "92233720368547758.07"),
    ("bit(3)", "'011'", "text", "011"),
    ("real", "7.038531e-26", "real", "7.038531e-26"),
    ("varchar", "repeat('x', 9000)", "text", "x" * 9000),
]
MARIADB_TYPES = [
    ("char(5)", "'ab'", "text", "ab"),
    ("bit(1)", "1", "boolean", "true"),
    ("tinyint unsigned", "255", "smallint", "255"),
    ("smallint unsigned", "65535", "integer", "65535"),
    ("int unsigned", "4294967295", "bigint", "4294967295"),
    ("bigint unsigned", "18446744073709551615", "numeric(20,0)", "18446744073709551615"),
    ("datetime(6)", "'2024-02-29 10:20:30.000005'", "timestamp", "2024-02-29 10:20:30.000005"),
    ("time(1)", "'-100:20:30.5'", "interval", "-100:20:30.5"),
    ("datetime", "'2024-02-29 10:20:30'", "timestamp(0)", "2024-02-29 10:20:30"),
    ("year", "2024", "integer", "2024"),
    ("enum('low', 'high')", "'high'", "text", "high"),
    ("varbinary(4)", "x'00ff'", "bytea", "\\x00ff"),
    ("varchar(9) CHARACTER SET latin1", "'été'", "text", "été"),
    ("set('b', 'a')", "'a,b'", "text", "b,a"),
    ("year", "0", "integer", "0"),
    ("int(5) zerofill", "42", "bigint", "42"),
    ("decimal(6,2) zerofill", "4.5", "numeric(6,2)", "4.50"),
    ("bit(10)", "b'1000000001'", "bigint", "513"),
    ("bit(64)", "18446744073709551615", "numeric(20,0)", "18446744073709551615"),
    ("float", "1.2345678", "real", "1.2345678"),
    (
        "timestamp(2) NULL",
        "'2024-02-29 10:20:30.25'",
        "timestamptz(2)",
        "2024-02-29 10:20:30.25+00",
    ),
    ("varchar(9)", "concat('a', char(0), 'é')", "text", "a\0é"),
    ("char(9)", "concat(char(0), 'b')", "text", "\0b"),
    ("blob", "repeat(x'ab', 3000)", "bytea", "\\x" + "ab" * 3000),
    ("text", "repeat(concat('é', char(0)), 3000)", "text", "é\0" * 3000),
]


def load(daemon, url, query, *flags):
    return daemon.run("load", "copy", url, "--query", query, *flags)


def copy_types(daemon, source, types):
    """Each value that comes out wrong, and each column with the wrong type."""
    columns = ", ".join(f"c{i} {declared}" for i, (declared, *_) in enumerate(types))
    values = ", ".join(literal for _, literal, *_ in types)
    source.execute(f"CREATE TABLE sample (id integer, {columns})")
    source.execute(f"INSERT INTO sample VALUES (1, {values}); INSERT INTO sample (id) VALUES (2)")
    definition = load(daemon, source.url(), "SELECT * FROM sample", "--create").stdout
    filled, empty = daemon.query("SELECT * FROM copy ORDER BY id")
    assert set(empty) == {"2", None}
    found_types = [line.strip(" ,").split(" ", 1)[1] for line in definition.splitlines()[2:-1]]
    return [
        (declared, kind, value)
        for (declared, *_), kind, value in zip(types, found_types, filled[1:], strict=True)
    ]


def expected_types(types):
    return [(declared, kind, value) for declared, _, kind, value in types]


@pytest.mark.parametrize("long_value", ["", "é😀" * 5000], ids=["short", "long"])
def test_common_types_keep_their_values(daemon, source, long_value):
    types = COMMON_TYPES + ([("text", f"'{long_value}'", "text", long_value)] if long_value else [])
    assert copy_types(daemon, source, types) == expected_types(types)


@pytest.mark.parametrize("route", ["libpq", "postgres_odbc"])
def test_postgres_types_keep_their_values_whatever_the_settings(daemon, request, route):
    source = request.getfixturevalue(route)
    for setting in ("timezone = 'Europe/Paris'", "datestyle = 'German'", "extra_float_digits = 0"):
        source.execute(f"ALTER DATABASE {source.name} SET {setting}")
    # The ODBC driver garbles a negative scale, so the values choose the type.
    hundreds = ("numeric(3,-2)", "12300", "numeric(5,0)" if route == "libpq" else "bigint", "12300")
    # Nor does it tell the length of a string of bits.
    bit = ("bit(1)", "'1'", *(("boolean", "true") if route == "libpq" else ("text", "1")))
    types = [*POSTGRES_TYPES, hundreds, bit]
    assert copy_types(daemon, source, types) == expected_types(types)


@pytest.mark.parametrize("types", [MARIADB_TYPES, MARIADB_TYPES[:-2]], ids=["long", "short"])
def test_mariadb_types_keep_their_values(daemon, mariadb, types):
    assert copy_types(daemon, mariadb, types) == expected_types(types)


def test_a_result_larger_than_the_sample_arrives_whole(daemon, source):
    count = 150_001
    name = "cast(concat('n', seq) AS char(9))"
    query = f"SELECT seq AS id, {name} AS name FROM {source.series(count)} -- all\n;"
    load(daemon, source.url(), query, "--create")
    assert daemon.query("SELECT count(DISTINCT id), sum(id) FROM copy WHERE name = 'n' || id") == [
        (str(count), str(count * (count + 1) // 2))
    ]


def test_an_empty_result_makes_an_empty_table(daemon, source):
    load(daemon, source.url(), f"SELECT seq FROM {source.series(3)} WHERE seq > 3", "--create")
    assert daemon.query("SELECT count(seq) FROM copy") == [("0",)]


def test_a_value_that_does_not_fit_is_named_or_set_aside(daemon, source):
    daemon.execute("CREATE TABLE copy (price numeric(5,1))")
    query = f"SELECT cast(seq * 0.25 AS decimal(6,2)) + 0.25 AS price FROM {source.series(3)}"
    with pytest.raises(CommandError, match=r'row 2, column price: "0.75" has decimal places'):
        load(daemon, source.url(), query)
    load(daemon, source.url(), query, "--max-errors", "1")
    assert daemon.query("SELECT * FROM copy ORDER BY 1") == [("0.5",), ("1.0",)]


def test_many_floats_keep_their_values(daemon, source):
    source.execute(f"""CREATE TABLE sample (id integer, part float(24));
        INSERT INTO sample SELECT seq, seq / 8.0 FROM {source.series(10_000)}""")
    load(daemon, source.url(), "SELECT * FROM sample", "--create")
    assert daemon.query("SELECT count(*) FROM copy WHERE part * 8 = id") == [("10000",)]


@pytest.mark.parametrize("ending", ["LIMIT 2", "LIMIT 1, 2 -- few", "FETCH FIRST 2 ROWS ONLY"])
def test_mariadb_creates_from_a_query_with_its_own_limit(daemon, mariadb, ending):
    load(daemon, mariadb.url(), f"SELECT seq FROM seq_1_to_9 ORDER BY 1 {ending}", "--create")
    assert daemon.query("SELECT count(*) FROM copy") == [("2",)]


@pytest.mark.parametrize(
    ("route", "declared", "value", "keeper"),
    [
        ("libpq", "numeric(5,1)", "NaN", "double precision"),
        ("postgres_odbc", "numeric(5,1)", "NaN", "double precision"),
        ("mariadb", "date", "0000-00-00", "text"),
        ("mariadb", "datetime", "2024-00-10 10:20:30", "text"),
        ("mariadb", "timestamp", "0000-00-00 00:00:00+00", "text"),
    ],
)
def test_an_invalid_value_has_two_ways_on(daemon, request, route, declared, value, keeper):
    source = request.getfixturevalue(route)
    source.execute(f"CREATE TABLE sample (odd {declared} NULL)")
    source.execute(f"INSERT INTO sample VALUES ('{value.removesuffix('+00')}')")
    remedies = f"--invalid-as-null .* make the column {keeper}"
    with pytest.raises(CommandError, match=f'column odd: "{re.escape(value)}" .*{remedies}'):
        load(daemon, source.url(), "SELECT * FROM sample", "--create")
    load(daemon, source.url(), "SELECT * FROM sample", "--create", "--invalid-as-null")
    daemon.execute(f"ALTER TABLE copy ALTER odd TYPE {keeper}")
    load(daemon, source.url(), "SELECT * FROM sample")
    assert daemon.query("SELECT * FROM copy ORDER BY 1") == [(value,), (None,)]


def test_a_dropped_connection_loads_nothing(daemon, source):
    daemon.execute("CREATE TABLE copy (name text)")
    query = f"SELECT cast(concat('n', seq, '!') AS char(9)) AS name FROM {source.series(400_000)}"
    with relay_to(source.socket) as relay:
        relay.drop_at(b"n300000!")
        with pytest.raises(CommandError, match=r"connection to .* was lost"):
            load(daemon, source.url(relay.path), query)
    assert daemon.query("SELECT count(*) FROM copy") == [("0",)]


@pytest.mark.parametrize("route", ["libpq", "postgres_odbc"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("pg_terminate_backend(pg_backend_pid())", "terminating connection"),
        ("1 / (seq - seq) = 1", "division by zero"),
    ],
)
def test_a_failure_after_many_rows_loads_nothing(daemon, request, route, fault, message):
    source = request.getfixturevalue(route)
    daemon.execute("CREATE TABLE copy (flag boolean)")
    query = f"SELECT CASE WHEN seq = 45000 THEN {fault} END AS flag FROM {source.series(50_000)}"
    with pytest.raises(CommandError, match=message):
        load(daemon, source.url(), query)
    assert daemon.query("SELECT count(*) FROM copy") == [("0",)]


def test_the_source_is_never_changed(daemon, source):
    source.execute("CREATE TABLE sample (id integer); INSERT INTO sample VALUES (1)")
    daemon.execute("CREATE TABLE copy (id integer)")
    with pytest.raises(CommandError):
        load(daemon, source.url(), "DELETE FROM sample RETURNING id")
    assert source.query("SELECT * FROM sample") == [("1",)]


@pytest.mark.parametrize("route", ["libpq", "postgres_odbc"])
def test_postgres_is_read_only_even_for_what_a_rollback_would_not_undo(daemon, request, route):
    source = request.getfixturevalue(route)
    source.execute("CREATE SEQUENCE counter")
    with pytest.raises(CommandError, match="read-only transaction"):
        load(daemon, source.url(), "SELECT nextval('counter')", "--create")


def test_mariadb_is_read_only_even_for_what_a_rollback_would_not_undo(daemon, mariadb):
    mariadb.execute("CREATE SEQUENCE counter; CREATE TABLE log ENGINE MyISAM AS SELECT 1 AS id")
    daemon.execute("CREATE TABLE copy (id bigint)")
    for query in ["SELECT nextval(counter) AS id", "DELETE FROM log RETURNING id"]:
        with pytest.raises(CommandError):
            load(daemon, mariadb.url(), query)
    assert mariadb.query("SELECT id, nextval(counter) FROM log") == [("1", "1")]


def test_mistakes_are_named(daemon, source, tmp_path):
    with pytest.raises(CommandError, match="nowhere"):
        load(daemon, source.url(), "SELECT * FROM nowhere", "--create")
    with pytest.raises(CommandError, match="--query"):
        daemon.run("load", "copy", source.url(), "--create")
    with pytest.raises(CommandError, match="--query needs a database"):
        load(daemon, tmp_path / "rows.csv", "SELECT 1", "--create")


def test_postgres_takes_its_password_from_the_environment(daemon, libpq, monkeypatch):
    libpq.execute("CREATE ROLE reader LOGIN PASSWORD 'sesame'")
    rules = libpq.socket.parent / "data" / "pg_hba.conf"
    rules.write_text("local all reader scram-sha-256\n" + rules.read_text())
    libpq.execute("SELECT pg_reload_conf()")
    with pytest.raises(CommandError, match="PGPASSWORD"):
        load(daemon, libpq.url(user="reader"), "SELECT 1 AS id", "--create")
    monkeypatch.setenv("PGPASSWORD", "sesame")
    load(daemon, libpq.url(user="reader"), "SELECT 1 AS id", "--create")
    assert daemon.query("SELECT * FROM copy") == [("1",)]


def test_odbc_takes_a_data_source_and_a_password_from_the_environment(
    daemon, mariadb, monkeypatch, tmp_path
):
    mariadb.execute("CREATE USER reader@localhost IDENTIFIED BY 'se;sa}me'")
    (tmp_path / "odbc.ini").write_text(
        f"[shop]\nDriver=MariaDB Unicode\nSocket={mariadb.socket}\nUser=reader\n"
    )
    monkeypatch.setenv("ODBCINI", str(tmp_path / "odbc.ini"))
    with pytest.raises(CommandError, match="Access denied"):
        load(daemon, "odbc:shop", "SELECT 1 AS id", "--create")
    monkeypatch.setenv("ORRERY_ODBC_PASSWORD", "se;sa}me")
    load(daemon, "odbc:shop", "SELECT 1 AS id", "--create")
    assert daemon.query("SELECT * FROM copy") == [("1",)]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://postgres:sesame@/postgres?host={folder}", "nowhere"),
        ("postgresql://postgres@/absent?host={folder}&password=sesame", "absent"),
        ("postgresql://postgres:%sesame@/postgres?host={folder}", "malformed"),
        ("postgresql://postgres:open@sesame@/postgres?host={folder}", "malformed"),
        ("postgresql://postgres:open/sesame@/postgres?host={folder}", "malformed"),
        ("mysql://root:sesame@/shop", "odbc:DSN"),
        (
            "odbc:Driver=PostgreSQL Unicode;Server={folder};UID=postgres;PWD=sesame;"
            "Database=postgres",
            "nowhere",
        ),
        ("odbc:Driver=Absent;PWD={{open;sesame}}", "Absent"),
        ("odbc:Driver=Absent;PWD=open;sesame", "malformed"),
    ],
)
def test_a_password_is_never_printed(daemon, libpq, url, message):
    with pytest.raises(CommandError, match=message) as failure:
        load(daemon, url.format(folder=libpq.socket.parent), "SELECT * FROM nowhere", "--create")
    assert "sesame" not in str(failure.value)
