"""One daemon with a token of each role, and a small shop that each test gets afresh."""

from pathlib import Path

import pyarrow  # type: ignore[import-untyped]

from harness.access import add_token
from harness.daemon import Daemon
from harness.flight_session import FlightSession

ROLES = {"ops": "admin", "etl": "write", "bi": "read", "north": "limited", "south": "limited"}

# The notes of the south, and only those, are no numbers.
SHOP = """
CREATE TABLE store (id int PRIMARY KEY, region text, email text);
CREATE TABLE product (id int, since date, name text, price int, PRIMARY KEY (id))
  WITH (time_key = 'since');
CREATE TABLE sales (id int, day date, store int REFERENCES store, product int, amount int,
  note text, tags jsonb, FOREIGN KEY (product, day) REFERENCES product (id, since));
INSERT INTO store VALUES (1, 'north', 'ann@x'), (2, 'south', 'bob@x'), (3, 'north', 'cy@x');
INSERT INTO product VALUES (1, '2020-01-01', 'tea', 2), (1, '2022-01-01', 'tea', 3),
  (2, '2020-01-01', 'jam', 5), (3, '2020-01-01', 'fig', 0);
INSERT INTO sales VALUES (1, '2021-01-01', 1, 1, 10, '1', '{"n": "1"}'),
  (2, '2023-01-01', 3, 1, 20, '2', '{"n": "2"}'),
  (3, '2021-01-01', 2, 3, 0, 'secret', '{"n": "secret"}'),
  (4, '2023-01-01', 1, 2, 40, '4', '{"n": "4"}'),
  (5, '2023-01-01', NULL, 3, 0, 'secret', '{"n": "secret"}');
"""

OWN_SALES = """
GRANT SELECT ON sales TO north;
GRANT SELECT (id, region) ON store TO north;
CREATE POLICY own ON sales TO north USING (sales.store.region = current_user);
"""


class Caller(FlightSession):
    def __init__(self, daemon: Daemon, token: str) -> None:
        super().__init__(daemon.address, token)
        self.token = token
        self.cli = daemon.signed_in(token)

    def run(self, script: str) -> None:
        for sql in filter(str.strip, script.split(";")):
            self.execute(sql)

    def column(self, sql: str) -> list[object]:
        """The first one, sorted, with NULL last."""
        return sorted((row[0] for row in self.execute(sql)), key=lambda v: (v is None, v))

    def error(self, sql: str) -> str:
        try:
            rows = self.execute(sql)
        except pyarrow.ArrowException as error:
            return str(error).split("gRPC client debug")[0]
        raise AssertionError(f"{sql} gave {rows}")

    def notices(self, sql: str) -> str:
        return self.cli.run("sql", sql).stderr

    def plan(self, sql: str) -> str:
        return "\n".join(str(line) for (line,) in self.execute(f"EXPLAIN {sql}"))


class Shop:
    def __init__(self, folder: Path) -> None:
        self.token_file = folder / "tokens"
        self.tokens = {name: add_token(self.token_file, name, role) for name, role in ROLES.items()}
        self.daemon = Daemon(folder, "--tokens", str(self.token_file))

    def caller(self, name: str) -> Caller:
        return Caller(self.daemon, self.tokens[name])

    def reset(self) -> None:
        self.caller("ops").run(
            "BEGIN; DROP SCHEMA IF EXISTS public, hr CASCADE; CREATE SCHEMA public;"
            f"GRANT USAGE ON SCHEMA public TO PUBLIC; {SHOP}; COMMIT"
        )
