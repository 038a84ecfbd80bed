"""Each driver does the same with Orrery and with PostgreSQL, and must see the same."""

import psycopg
import pytest

from harness.twins import twin_databases
from harness.type_samples import ENUM, every_type_table

SCHEMA = f"""
{ENUM}; {every_type_table("every", most_rows=2)};
CREATE TABLE echo (LIKE every);
CREATE TABLE office (country text, number integer, PRIMARY KEY (country, number));
CREATE TABLE sale (
  land text, office integer, price numeric(8,2) NOT NULL,
  FOREIGN KEY (land, office) REFERENCES office);
CREATE VIEW total AS SELECT land, count(*) AS sales FROM sale GROUP BY land;
INSERT INTO office VALUES ('NO', 1), ('SE', 1);
INSERT INTO sale SELECT CASE WHEN i % 3 = 0 THEN 'NO' ELSE 'SE' END, 1, i / 4.0
  FROM generate_series(1, 250) s(i)
"""


@pytest.fixture(scope="session")
def both_servers(postgres, tmp_path_factory):
    with twin_databases(postgres, tmp_path_factory.mktemp("drivers"), SCHEMA) as servers:
        yield servers


@pytest.fixture
def compare(both_servers):
    """Takes a function of a libpq connection string, which may fill the table `echo`."""

    def run(use, echoed_rows):
        outcomes = []
        for server in both_servers:
            with psycopg.connect(server, autocommit=True) as connection:
                connection.execute("TRUNCATE echo")
                seen = use(server)
                result = connection.execute("SELECT * FROM echo ORDER BY id").pgresult
            assert result.ntuples == echoed_rows
            fields = range(result.nfields)
            echo = [[result.get_value(row, c) for c in fields] for row in range(echoed_rows)]
            outcomes.append((seen, echo))
        (ours, our_echo), (theirs, their_echo) = outcomes
        assert ours == theirs != []
        assert our_echo == their_echo

    return run
