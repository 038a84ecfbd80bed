"""Each snapshot of a replica is one of the primary's, whatever is written, killed or cut.

For more: ORRERY_REPLICA_SEEDS=50 pytest tests/replicas/test_random_failures.py
"""

import os
import random

import pytest

from harness.waiting import wait_until
from replicas.following import Wire, catch_up, connect

SEEDS = int(os.environ.get("ORRERY_REPLICA_SEEDS", "2"))
STEPS = 80
SCHEMA = """
CREATE TABLE step (n integer PRIMARY KEY);
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE region (name text PRIMARY KEY, mood mood);
CREATE TABLE store (id bigint PRIMARY KEY, region text REFERENCES region, note text);
CREATE TABLE price (id integer PRIMARY KEY, day date NOT NULL, amount numeric(8,2), label text)
  WITH (time_key = 'day');
CREATE TABLE sale (
  id bigint PRIMARY KEY, store bigint REFERENCES store, day date, tag text,
  price integer, FOREIGN KEY (price, day) REFERENCES price (id, day)
) WITH (sort_key = 'id');
CREATE TABLE line (sale bigint REFERENCES sale, units integer) WITH (parent = 'sale')
"""
READINGS = [
    "SELECT * FROM region",
    "SELECT * FROM store",
    "SELECT id, valid_from, valid_to::text, amount, label FROM price_history",
    "SELECT * FROM price",
    "SELECT *, store.note, store.region.mood, price.amount FROM sale",
    "SELECT *, sale.tag FROM line",
    "SELECT table_name, column_name, data_type FROM information_schema.columns "
    "WHERE table_schema = 'public'",
    "SELECT * FROM system.comments",
]


def read(connection):
    """The number of the last step, and all that the same snapshot holds."""
    with connection.transaction():
        [(step,)] = connection.execute("SELECT coalesce(max(n), 0) FROM step")
        return step, [sorted(map(repr, connection.execute(sql, prepare=False))) for sql in READINGS]


def expect_no_errors(replica):
    """After one, it reads everything anew, which would hide a fault in applying a commit."""
    assert "Z error " not in replica.log.read_text()


def random_write(dice, step):
    first = dice.randrange(300)
    span = f"BETWEEN {first} AND {first + dice.randrange(150)}"
    some = f"generate_series({first}, {first + dice.randrange(60)}) s(i)"
    day = f"date '2024-01-01' + (i * {step}) % 20"
    table = dice.choice(["region", "store", "price", "sale"])
    column = dice.choice([f"text DEFAULT 'd{step}'", "integer DEFAULT 7", "text"])
    return dice.choice(
        [
            f"INSERT INTO region (name, mood) SELECT 'r' || i, 'low' FROM {some} "
            "ON CONFLICT (name) DO UPDATE SET mood = 'high'",
            f"INSERT INTO store (id, region, note) SELECT i, 'r' || i * 7 % 300, "
            f"'n{step}' || i % 9 FROM {some} ON CONFLICT (id) DO UPDATE SET note = excluded.note",
            *[
                f"INSERT INTO price (id, day, amount, label) SELECT i % 70, {day}, {step}, "
                f"'l{step}' FROM {some} ON CONFLICT DO NOTHING",
                f"INSERT INTO sale (id, store, day, tag, price) SELECT i, i * {step} % 400, "
                f"{day}, 't{step}', i % 80 FROM {some} ON CONFLICT DO NOTHING",
            ]
            * 2,
            f"INSERT INTO line SELECT id, {step} FROM sale WHERE id {span}",
            f"UPDATE store SET note = 'u{step}' || id WHERE id {span}",
            f"UPDATE sale SET tag = NULL WHERE id {span}",
            f"DELETE FROM region WHERE name < 'r{first}'",
            f"DELETE FROM store WHERE id {span}",
            f"DELETE FROM price WHERE id % 5 = {step % 5}",
            f"DELETE FROM sale WHERE id {span}",
            "TRUNCATE line",
            f"ALTER TABLE {table} ADD COLUMN IF NOT EXISTS extra {column}",
            f"ALTER TABLE {table} DROP COLUMN IF EXISTS extra",
            f"ALTER TABLE line ALTER units TYPE {dice.choice(['bigint', 'numeric(12,1)'])}",
            f"ALTER TYPE mood ADD VALUE IF NOT EXISTS 'm{step}' BEFORE 'high'",
            f"COMMENT ON TABLE {table} IS 'c{step}'",
            f"DROP TABLE IF EXISTS other; CREATE TABLE other AS SELECT 'x{step}' AS c{step}",
            f"DROP VIEW IF EXISTS seen; CREATE VIEW seen AS SELECT 1 AS c{step}",
            "CREATE TEMPORARY TABLE IF NOT EXISTS mine AS SELECT note FROM store",
        ]
    )


@pytest.mark.parametrize("seed", range(1, SEEDS + 1))
def test_each_snapshot_of_the_replica_is_one_of_the_primarys(start_daemon, seed):
    dice = random.Random(seed)
    primary = start_daemon("--block-rows", "32")
    primary.execute(SCHEMA)
    with Wire(primary) as wire:
        replica = start_daemon("--follow", wire.address)
        catch_up(replica, primary)
        writer, reader = (connect(each) for each in (primary, replica))
        truth = dict([read(writer)])
        seen = [0]
        for step in range(1, STEPS + 1):
            with writer.transaction():
                for _ in range(dice.randint(1, 3)):
                    writer.execute(random_write(dice, step), prepare=False)
                writer.execute(f"INSERT INTO step VALUES ({step})")
            event = dice.randrange(40)
            if event < 4:
                primary.run("compact")  # It also renumbers the keys that have been freed.
            elif event < 6:
                wire.cut()
            elif event < 8:
                wire.limit = wire.sent_bytes + dice.randrange(3000)
            elif event == 8:
                primary.kill()
                primary.start()
                writer = connect(primary)
            elif event == 9:
                replica.kill()
                expect_no_errors(replica)
                wire.limit = None
                replica.start()
                reader = connect(replica)
            elif event < 22:
                wire.limit = None
            if step % 8 == 0:
                wire.limit = None
                catch_up(replica, primary)
            truth.update([read(writer)])
            number, contents = read(reader)
            assert contents == truth[number], f"step {number}, seen at {step}"
            seen.append(number)

        assert seen == sorted(seen)
        assert len(set(seen)) > STEPS / 10
        wire.limit = None
        primary.run("compact")
        catch_up(replica, primary)
        assert read(reader) == read(writer)
        expect_no_errors(replica)
        replica.run("check")
        writer.execute("DISCARD TEMP")

        def numbered(daemon):
            return {path.name for path in daemon.data.glob("0*")}

        wait_until(lambda: numbered(replica) == numbered(primary))
        replica.restart("--threads", "2")
        with connect(replica) as promoted:
            assert read(promoted) == read(writer)
