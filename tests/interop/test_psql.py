"""psql's commands print what they print for PostgreSQL."""

import re
import subprocess

import pytest

from harness.postgres import programs

RELATIONS = ["every_type", "office", "sale", '"Crm"."Customer"', "office_pkey", '"Crm"."Lower"']
LISTS = r"""\d \dt \dv \di \dm \ds \dE \dT \dT+ \df \df+ \da \dD \dp \ddp \dd \dP \dX \dy
            \dRp \dRs \des \dew \det \drds \dc \do \dl"""
COMMANDS = [
    *(rf"\d {name}" for name in [*RELATIONS, "placed"]),
    *(rf"\d+ {name}" for name in RELATIONS),
    *LISTS.split(),
    r"\dt *.office",
    r'\d "Crm".*r',
    r'\dT+ "Crm".*',
    r"\df int4in",
    r'\dn+ "Crm"|public',
    r"\l orrery",
    r"\dA btree",
    r'\dO "POSIX"',
    r"\dconfig integer_datetimes",
]


def psql(dsn, *commands):
    arguments = [argument for command in commands for argument in ("-c", command)]
    command = [programs() / "psql", "-X", "-A", "-v", "ON_ERROR_STOP=1", dsn, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_the_output_is_that_of_postgres(catalog_twins, command):
    # -A leaves out the keys under a table.
    ours, theirs = (psql(dsn, r"\a", command) for dsn in catalog_twins.dsns)
    assert ours == theirs


def test_what_only_orrery_can_say(catalog_twins):
    dsn = catalog_twins.daemon.dsn
    assert re.search(r"\|sale\|table\|orrery\|permanent\|heap\|\d+ \w+\|It's a", psql(dsn, r"\dt+"))
    assert "orrery|Superuser, Bypass RLS|{}" in psql(dsn, r"\du")
    assert re.search(r"orrery\|orrery\|UTF8\|C\|C\|.*\|\d+ \w+\|pg_default", psql(dsn, r"\l+"))
    assert "system|orrery" in psql(dsn, r"\dn")
    assert "SELECT s.units, o.region FROM sale s JOIN" in psql(dsn, r"\a", r"\d+ placed")
    assert "VIEW public.placed AS\n SELECT s.units" in psql(dsn, r"\sv placed")
    assert "pg_catalog|integer|" in psql(dsn, r"\dT int4")
    assert "(0 rows)" in psql(dsn, r"\dx")


@pytest.mark.parametrize("pattern", ["crm.customer", "Crm.Customer", '"Crm"."Customer"', "*.cus*"])
def test_a_name_is_found_whether_psql_folds_it_or_not(catalog_twins, pattern):
    assert 'Table "Crm.Customer"' in psql(catalog_twins.daemon.dsn, rf"\d {pattern}")
