"""`orrery import` of the types that only PostgreSQL has."""

import pytest

from databases.imports import run_import, stopped
from harness.daemon import CommandError

KEY = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
VISITS = f"""
CREATE TABLE guest (id uuid PRIMARY KEY, country char(3));
CREATE TABLE visit (
  guest uuid REFERENCES guest, seen timestamp(3), stay interval, detail jsonb, pages integer[]);
INSERT INTO guest VALUES ('{KEY}', 'NO');
INSERT INTO visit
  VALUES ('{KEY}', '2024-01-01 09:00:00.5', '-1 day 2 hours', '{{"a":1.50}}', '{{1}}');
"""
LATER = f"INSERT INTO visit VALUES ('{KEY}', '2024-01-02', '25 hours', '[]', '{{}}')"
JOINED = """SELECT id::text, country::text, seen::text, stay::text, detail::text, pages::text
    FROM visit JOIN guest ON guest = id ORDER BY seen"""


@pytest.fixture(params=["libpq", "postgres_odbc"])
def source(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    "tables",
    [
        "",
        """CREATE TABLE guest (id text PRIMARY KEY, country text);
           CREATE TABLE visit (
             guest text REFERENCES guest, seen timestamp, stay text, detail text, pages text)""",
    ],
    ids=["proposed", "text"],
)
def test_tables_keep_refreshing(daemon, source, tables):
    source.execute(VISITS)
    daemon.execute(tables)
    daemon.run("import", source.url(), "--watermark", "visit.seen")
    source.execute(LATER)
    daemon.run("import", source.url())
    assert daemon.query(JOINED) == source.query(JOINED)


def test_an_array_of_two_dimensions_needs_jsonb(daemon, source):
    source.execute("CREATE TABLE board (cells int[]); INSERT INTO board VALUES ('{{1,2},{3,4}}')")
    with pytest.raises(CommandError, match=r"column cells: .*one dimension. Use jsonb"):
        daemon.run("import", source.url())
    daemon.execute("CREATE TABLE board (cells jsonb)")
    daemon.run("import", source.url())
    assert daemon.query("SELECT * FROM board") == [("[[1, 2], [3, 4]]",)]


def test_enums_keep_their_order_and_gain_labels(daemon, source):
    source.execute("""CREATE TYPE "Mood" AS ENUM ('sad', ' so''so', 'glad');
        CREATE TABLE face (mood "Mood" PRIMARY KEY, near "Mood"[]);
        INSERT INTO face VALUES ('glad', '{sad}'), ('sad', '{NULL}'), (' so''so', '{}')""")
    script = daemon.run("import", source.url(), "--dry-run").stdout
    assert script.startswith("CREATE TYPE Mood AS ENUM ('sad', ' so''so', 'glad');")
    daemon.run("import", source.url(), "--dimension", "face")
    source.execute("""ALTER TYPE "Mood" ADD VALUE 'worst' BEFORE 'sad'""")
    source.execute("""ALTER TYPE "Mood" ADD VALUE 'calm' BEFORE 'glad'""")
    source.execute("""INSERT INTO face VALUES ('worst', '{calm}'), ('calm', '{worst,NULL}');
        CREATE TABLE photo (mood "Mood" REFERENCES face); INSERT INTO photo VALUES ('calm')""")
    daemon.run("import", source.url())
    ordered = """SELECT face.mood::text, near::text, coalesce(photo.mood::text, '-')
        FROM face LEFT JOIN photo ON face.mood = photo.mood ORDER BY face.mood"""
    assert daemon.query(ordered) == source.query(ordered)


def test_an_enum_in_another_order_is_refused_unless_its_column_is_text(daemon, libpq):
    libpq.execute("""CREATE TYPE size AS ENUM ('s', 'm');
        CREATE TABLE shirt (size size); INSERT INTO shirt VALUES ('m')""")
    daemon.execute("CREATE TYPE size AS ENUM ('m', 's')")
    with pytest.raises(CommandError, match="labels in another order"):
        daemon.run("import", libpq.url())
    daemon.execute("CREATE TABLE shirt (size text)")
    daemon.run("import", libpq.url())
    assert daemon.query("SELECT * FROM shirt") == [("m",)]


def test_an_interval_in_a_key_becomes_text(daemon, libpq):
    libpq.execute("""CREATE TABLE term (span interval PRIMARY KEY);
        CREATE TABLE loan (span interval REFERENCES term);
        INSERT INTO term VALUES ('1 year'); INSERT INTO loan VALUES ('12 months')""")
    daemon.run("import", libpq.url(), "--strict")
    assert daemon.query("SELECT * FROM loan JOIN term USING (span)") == [("1 year",)]


def test_a_numeric_without_a_precision_gets_the_digits_that_it_needs(daemon, libpq):
    libpq.execute("""CREATE TABLE rate (n integer, part numeric, parts numeric[], debt numeric);
        INSERT INTO rate VALUES (1, 1 / 3.0, '{1e-12}', 1.5)""")
    run_import(daemon, libpq)
    third = ("0." + "3" * 20, "{0.000000000001}")
    assert daemon.query("SELECT * FROM rate") == [("1", *third, "1.500000000")]
    libpq.execute("INSERT INTO rate (n, debt) VALUES (2, -1e35)")
    run_import(daemon, libpq)
    assert daemon.query("SELECT debt FROM rate ORDER BY n") == [("1.50",), (f"-{10**35}.00",)]
    libpq.execute("INSERT INTO rate (n, debt) VALUES (3, 1e50)")
    stopped(daemon, libpq, match="rate.debt has values with 51 digits before").follow("--round")
    assert daemon.query("SELECT debt FROM rate ORDER BY n") == [("1.5",), ("-1e+35",), ("1e+50",)]
    daemon.execute("ALTER TABLE rate ALTER debt TYPE text USING debt::text")
    run_import(daemon, libpq)
    assert daemon.query("SELECT debt FROM rate WHERE n = 3") == [(str(10**50),)]


def test_a_wide_mariadb_decimal_gets_the_digits_that_it_needs(daemon, mariadb):
    mariadb.execute("CREATE TABLE rate (part decimal(65,30)); INSERT INTO rate VALUES (1.5e-11)")
    run_import(daemon, mariadb)
    assert daemon.query("SELECT * FROM rate") == [("0.000000000015",)]


def test_invisible_columns_are_copied(daemon, mariadb):
    mariadb.execute("""CREATE TABLE land (id integer INVISIBLE DEFAULT 7 PRIMARY KEY, name text);
        CREATE TABLE sale (land integer INVISIBLE DEFAULT 7 REFERENCES land (id), units integer);
        INSERT INTO land VALUES ('France'); INSERT INTO sale VALUES (2)""")
    assert "PRIMARY KEY" in run_import(daemon, mariadb).stdout
    assert daemon.query("SELECT * FROM sale JOIN land ON land = id") == [("7", "2", "7", "France")]
