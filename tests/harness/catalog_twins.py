"""The same definitions in Orrery and in PostgreSQL, to compare what tools read of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from harness.daemon import Daemon
from harness.postgres import free_port, postgres_server
from harness.type_samples import ENUM, every_type_table

# Expressions are written as PostgreSQL would write them back, since Orrery keeps them as they are.
DEFINITIONS = f"""
{ENUM};
{every_type_table("every_type", most_rows=2)};
CREATE SCHEMA "Crm";
CREATE TYPE "Crm"."Tier" AS ENUM ('low', 'high');
ALTER TYPE "Crm"."Tier" ADD VALUE 'Low' BEFORE 'high';
CREATE TABLE "Crm"."Customer" (
  "ID" bigint PRIMARY KEY, email text UNIQUE, "order" integer, tier "Crm"."Tier",
  "Boss" bigint REFERENCES "Crm"."Customer");
CREATE TABLE office (country text, number integer, region varchar(20) NOT NULL,
  PRIMARY KEY (number, country), UNIQUE NULLS NOT DISTINCT (region, country));
CREATE TABLE sale (
  sold timestamptz NOT NULL DEFAULT now(), customer bigint REFERENCES "Crm"."Customer", land text,
  office integer, units integer DEFAULT 1 CHECK (units > 0), paid boolean DEFAULT false,
  cap integer, CONSTRAINT "Sold at" FOREIGN KEY (office, land) REFERENCES office,
  CONSTRAINT capped CHECK (units <= cap));
CREATE INDEX sale_by_land ON sale (land, sold);
CREATE UNIQUE INDEX "Lower" ON "Crm"."Customer" (lower(email), "order") WHERE "order" > 0;
CREATE VIEW placed AS SELECT s.units, o.region FROM sale s JOIN office o ON o.number = s.office;
CREATE VIEW "Crm".regions AS SELECT region FROM placed;
COMMENT ON SCHEMA public IS 'For all';
COMMENT ON SCHEMA "Crm" IS 'Who buys';
COMMENT ON TABLE sale IS 'It''s a sale';
COMMENT ON COLUMN sale.units IS 'Whole ones';
COMMENT ON VIEW placed IS 'Where';
COMMENT ON COLUMN placed.region IS 'Of the office';
GRANT SELECT, INSERT ON sale TO north;
GRANT UPDATE (region) ON office TO north;
GRANT SELECT ON placed TO PUBLIC;
CREATE POLICY own ON sale FOR SELECT TO north USING (units > 1);
ALTER TABLE sale ENABLE ROW LEVEL SECURITY;
"""


@dataclass
class Twins:
    """Both are the database `orrery`, which the user `orrery` owns. Tests leave them unchanged."""

    daemon: Daemon
    postgres_port: int

    @property
    def dsns(self) -> tuple[str, str]:
        return self.daemon.dsn, f"host=127.0.0.1 port={self.postgres_port} user=orrery"


@contextmanager
def start_twins() -> Iterator[Twins]:
    """PostgreSQL listens on loopback, since JDBC cannot use a Unix socket."""
    port = free_port()
    with (
        TemporaryDirectory(prefix="orrery-twin-") as folder,
        Daemon(Path(folder)) as daemon,
        postgres_server(f"-h 127.0.0.1 -p {port}") as postgres,
    ):
        twins = Twins(daemon, port)
        with psycopg.connect(postgres, port=port, autocommit=True) as server:
            server.execute("CREATE ROLE orrery SUPERUSER LOGIN; CREATE ROLE north")
            server.execute("CREATE DATABASE orrery OWNER orrery")
        with psycopg.connect(twins.dsns[1]) as database:
            database.execute("DROP SCHEMA public; CREATE SCHEMA public")
            database.execute("GRANT USAGE ON SCHEMA public TO PUBLIC;" + DEFINITIONS)
        daemon.execute(DEFINITIONS)
        yield twins
