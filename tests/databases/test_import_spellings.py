"""Foreign keys that equal their referenced keys in the source, but are spelled differently."""

from collections import Counter

import pytest

from databases.follower import Follower
from databases.imports import run_import, stopped

CASELESS = """CREATE COLLATION caseless
    (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"""
# What the type needs, the type, and two spellings each of two values.
KINDS = {
    "citext": (
        "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE DOMAIN code ext.citext;",
        "code",
        ("FR", "fr", "BE", "be"),
    ),
    "collation": (CASELESS, "text COLLATE caseless", ("FR", "fr", "BE", "be")),
    "interval": ("", "interval", ("1 day", "24 hours", "1 mon", "30 days")),
    "jsonb": ("", "jsonb", ("[1.0]", "[1]", "2.50", "2.5")),
}
LANDS = """
CREATE TABLE land (code {0} PRIMARY KEY, name text);
CREATE TABLE town (land {0}, n integer, name text, PRIMARY KEY (land, n),
  FOREIGN KEY (land) REFERENCES land (code));
CREATE TABLE sale (id integer PRIMARY KEY, land {0}, town integer,
  FOREIGN KEY (land, town) REFERENCES town (land, n));
INSERT INTO land VALUES ('{1}', 'France'), ('{3}', 'Belgium');
INSERT INTO town VALUES ('{2}', 1, 'Lyon'), ('{3}', 1, 'Gent'), ('{2}', 2, 'Nice');
INSERT INTO sale VALUES (1, '{1}', 1), (2, '{2}', 1), (3, '{4}', 1), (4, NULL, NULL);
"""
SOLD = [("1", "Lyon", "France"), ("2", "Lyon", "France"), ("3", "Gent", "Belgium")]


def assert_sold(daemon, sold, town_count=3):
    joined = daemon.query("""SELECT id, town.name, land.name FROM sale
        JOIN town ON town.land = sale.land AND n = sale.town JOIN land ON code = town.land""")
    assert Counter(joined) == Counter(sold)
    assert daemon.query("SELECT count(*) FROM land") == [("2",)]
    assert daemon.query("SELECT count(*) FROM town") == [(str(town_count),)]


def check_imports(daemon, source, type_sql, values):
    source.execute(LANDS.format(type_sql, *values))
    run_import(daemon, source, "--strict", "--watermark", "sale.id", "--deletes", "mirror")
    assert_sold(daemon, SOLD)
    unchecked = "SET foreign_key_checks = 0;" if type_sql.startswith("varchar") else ""
    source.execute(f"{unchecked} UPDATE land SET code = '{values[1]}' WHERE name = 'France'")
    run_import(daemon, source, "--strict")
    assert_sold(daemon, SOLD)
    source.execute(f"INSERT INTO sale VALUES (5, '{values[0]}', 2)")
    run_import(daemon, source, "sale", "--strict")
    assert_sold(daemon, [*SOLD, ("5", "Nice", "France")])


@pytest.mark.parametrize("kind", KINDS)
def test_postgres_keys_join(daemon, libpq, kind):
    setup, type_sql, values = KINDS[kind]
    libpq.execute(setup)
    check_imports(daemon, libpq, type_sql, values)


def test_keys_join_through_odbc(daemon, postgres_odbc):
    setup, type_sql, values = KINDS["collation"]
    postgres_odbc.execute(setup)
    check_imports(daemon, postgres_odbc, type_sql, values)


@pytest.mark.parametrize(
    ("collation", "values"),
    [("general_ci", ("FR", "fr", "BE", "bé")), ("bin", ("FR", "FR ", "BE ", "BE"))],
)
def test_mariadb_keys_join(daemon, mariadb, collation, values):
    check_imports(daemon, mariadb, f"varchar(3) COLLATE utf8mb4_{collation}", values)


@pytest.mark.parametrize(
    ("kind", "flags"), [("citext", []), ("interval", ["--time-key", "land.since"])]
)
def test_followed_keys_join(daemon, libpq, kind, flags):
    setup, type_sql, (fr, other_fr, be, other_be) = KINDS[kind]
    libpq.execute(setup + LANDS.format(type_sql, fr, other_fr, be, other_be))
    sold = [*SOLD, ("5", "Mons", "Belgium")]
    with Follower(daemon, libpq, *flags) as follower:
        follower.catch_up()
        libpq.execute(f"""INSERT INTO town VALUES ('{other_be}', 2, 'Mons');
            INSERT INTO sale VALUES (5, '{other_be}', 2)""")
        follower.catch_up()
        assert_sold(daemon, sold, 4)
        assert "again" not in follower.log
        libpq.execute("DELETE FROM town WHERE name = 'Nice'")
        follower.catch_up()
        assert_sold(daemon, sold)
        libpq.execute(f"UPDATE land SET code = '{other_be}' WHERE name = 'Belgium'")
        follower.catch_up()
        assert_sold(daemon, sold)


def test_followed_lines_and_other_keys_join(daemon, libpq):
    libpq.execute("""CREATE EXTENSION citext;
        CREATE TABLE bill (code citext PRIMARY KEY, alias citext UNIQUE,
          after citext REFERENCES bill, debt numeric);
        CREATE TABLE line (bill citext REFERENCES bill ON DELETE CASCADE, n integer,
          PRIMARY KEY (bill, n));
        CREATE TABLE call (alias citext REFERENCES bill (alias));
        ALTER TABLE call REPLICA IDENTITY FULL;
        INSERT INTO bill VALUES ('A', 'X', NULL), ('B', 'Y', 'a');
        INSERT INTO line VALUES ('a', 1), ('b', 1); INSERT INTO call VALUES ('x'), ('X')""")
    daemon.execute("""CREATE TABLE bill (code text PRIMARY KEY, alias text, after text,
          debt numeric(38,9)) WITH (sort_key = 'code');
        CREATE TABLE line (bill text REFERENCES bill, n integer) WITH (parent = 'bill')""")
    joins = """SELECT (SELECT count(*) FROM line JOIN bill ON bill = code),
        (SELECT count(*) FROM call JOIN bill USING (alias)), (SELECT count(*) FROM call),
        (SELECT count(*) FROM bill a JOIN bill b ON a.after = b.code),
        (SELECT count(*) FROM bill WHERE debt > 0)"""
    with Follower(daemon, libpq) as follower:
        for change in [
            "INSERT INTO line VALUES ('a', 2); INSERT INTO call VALUES ('y')",
            "UPDATE bill SET alias = 'y' WHERE code = 'B'",
            "DELETE FROM call WHERE alias::text = 'x'",
            "UPDATE bill SET code = 'a' WHERE code = 'A'",
            "UPDATE bill SET debt = 1e-15",
            "DELETE FROM call; DELETE FROM bill WHERE code = 'B'",
        ]:
            follower.catch_up()
            libpq.execute(change)
            follower.catch_up()
            assert daemon.query(joins) == libpq.query(joins), change


def test_a_key_that_is_added_while_following_joins(daemon, libpq):
    libpq.execute("""CREATE EXTENSION citext; CREATE TABLE land (code citext PRIMARY KEY);
        CREATE TABLE sale (id integer PRIMARY KEY, land citext);
        INSERT INTO land VALUES ('FR'); INSERT INTO sale VALUES (1, 'fr')""")
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        libpq.execute("ALTER TABLE sale ADD FOREIGN KEY (land) REFERENCES land")
        follower.catch_up()
        assert daemon.query("SELECT id FROM sale JOIN land ON land = code") == [("1",)]


def test_a_column_cannot_take_two_spellings(daemon, libpq):
    libpq.execute("""CREATE EXTENSION citext; CREATE TABLE land (code citext PRIMARY KEY);
        CREATE TABLE flag (code citext PRIMARY KEY);
        CREATE TABLE sale (code citext REFERENCES land REFERENCES flag);
        INSERT INTO land VALUES ('FR'); INSERT INTO flag VALUES ('Fr');
        INSERT INTO sale VALUES ('fr')""")
    stopped(daemon, libpq, match="sale.code references rows that spell it in different ways")
    libpq.execute("UPDATE flag SET code = 'FR'")
    run_import(daemon, libpq)
    assert daemon.query("SELECT * FROM sale NATURAL JOIN land NATURAL JOIN flag") == [("FR",)]


def test_two_rows_do_not_become_one(daemon, libpq):
    libpq.execute(f"""{CASELESS} CREATE TABLE land (code text COLLATE caseless PRIMARY KEY);
        CREATE TABLE flag (code text PRIMARY KEY REFERENCES land);
        INSERT INTO land VALUES ('FR'); INSERT INTO flag VALUES ('Fr'), ('fr')""")
    stopped(daemon, libpq, "--dimension", "flag", match="Keys of flag differ only in how code")
    libpq.execute("DELETE FROM flag WHERE code = 'fr'")
    run_import(daemon, libpq, "--dimension", "flag")
    assert daemon.query("SELECT * FROM flag NATURAL JOIN land") == [("FR",)]
