"""A limited token's answers and errors are an admin's once the hidden rows and columns are gone."""

import os
import re
from random import Random

import psycopg
import pyarrow
import pytest

from differential.changes import Changes
from differential.dialect import for_orrery
from differential.pair import Pair
from differential.queries import contents, random_query
from differential.source import equality
from differential.star import random_star
from harness.access import add_token
from harness.answers import unordered_difference
from harness.flight_session import FlightSession

SEEDS = int(os.environ.get("ORRERY_ACCESS_SEEDS", "2"))
QUERIES = 120


def random_test(random, table, alias):
    """Leaves out about a third of the rows, by a column of the table or of one that it leads to."""
    links = [link for link in table.links if link.declared and len(link.columns) == 1]
    if table.time_key:
        # Whole keys, since deleting a version would change when the one before it ends.
        return f"md5({alias}.id::text) > '5'"
    if links and random.random() < 0.6:
        link = random.choice(links)
        return random_test(random, link.target, f"{alias}.{link.columns[0].name}")
    number, text = (f"{alias}.{column.name}" for column in table.attributes[:2])
    tests = [f"coalesce({number} % 3, 1) <> 0", f"md5(coalesce({text}, 'a')) < 'b'"]
    return random.choice([*tests, f"({number} IS NULL OR {number} > -3 OR {text} > 'm')"])


def random_policy(random, table):
    condition = random_test(random, table, table.name) if random.random() < 0.8 else "true"
    if parent := table.parent:
        match = equality(table.name, parent.columns, "p", parent.target.key)
        condition += f" AND EXISTS (SELECT FROM {parent.target.name} p WHERE {match})"
    return condition


def with_traps(random, sql):
    """Puts in front of some conditions one that fails on any hidden row."""

    def trap(found):
        return found[0] + f"{found[1]}.trap::integer = 1 AND " * (random.random() < 0.5)

    return re.sub(r" (?:ON|WHERE) (?=[^.]*?\b(t\d+)\.)", trap, sql)


def outcome(session, sql):
    """The rows, or the error's text."""
    try:
        table = session.table(sql)
    except pyarrow.ArrowException as error:
        return str(error).split("gRPC client debug")[0]
    columns = [
        (column if pyarrow.types.is_floating(column.type) else as_text(column)).to_pylist()
        for column in table.columns
    ]
    return list(zip(*columns, strict=True))


def as_text(column):
    if pyarrow.types.is_timestamp(column.type) or pyarrow.types.is_date32(column.type):
        column = column.cast(pyarrow.int32() if column.type.bit_width == 32 else pyarrow.int64())
    return pyarrow.array([None if value is None else str(value) for value in column.to_pylist()])


@pytest.mark.parametrize("seed", range(1, SEEDS + 2))
def test_agrees_with_a_copy_of_what_is_visible(start_daemon, postgres, tmp_path, seed):
    random = Random(seed)
    file = tmp_path / "tokens"
    tokens = [add_token(file, role, role) for role in ("admin", "limited")]
    flags = ["--tokens", str(file), "--block-rows", random.choice(["3", "16", "1024"])]
    forces_rollups = seed % 3 == 0
    daemon = start_daemon(*flags, *["--rollup-mode", "frozen"] * forces_rollups)
    admin, limited = (FlightSession(daemon.address, token) for token in tokens)
    star = random_star(random, random.choice([30, 120, 400]))
    with psycopg.connect(postgres) as connection:
        changes = Changes(random, Pair(daemon.signed_in(tokens[0]), connection))
        changes.pair.execute(";".join(table.definition for table in star))
        for table in star:
            for _ in range(2 if table.time_key else 1):
                changes.load(table)

    removals = []
    admin.execute("BEGIN")
    for table in star:
        name, condition = table.name, random_policy(random, table)
        hidden = random.choice(table.attributes[2:])
        admin.execute(f"ALTER TABLE {name} ADD trap text DEFAULT 'secret'")
        if hidden not in table.sort_key:
            table.columns.remove(hidden)
            table.attributes.remove(hidden)
            removals.append(f"ALTER TABLE {name} DROP {hidden.name}")
        shown = ", ".join(column.name for column in table.columns)
        admin.execute(f"GRANT SELECT ({shown}, trap) ON {name} TO limited")
        if condition != "true":
            admin.execute(f"CREATE POLICY p ON {name} USING ({condition})")
            removals.append(f"DELETE FROM {name} WHERE trap = 'secret'")
        target = f"{name}_history {name}" if table.time_key else name
        seen = condition.replace(" p WHERE ", " p WHERE p.trap = '1' AND ")
        admin.execute(f"UPDATE {target} SET trap = '1' WHERE {seen}")
    admin.execute("COMMIT")

    queries = [contents(table).sql for table in star] + [f"TABLE {table.name}" for table in star]
    queries += [for_orrery(random_query(random, star).sql) for _ in range(QUERIES)]
    queries = [with_traps(random, sql) for sql in queries]
    outcomes = [outcome(limited, sql) for sql in queries]
    if forces_rollups:
        assert admin.execute("SELECT count(*) FROM system.rollups WHERE use_count > 0")[0][0] > 5
    for sql in removals:
        admin.execute(sql)

    for sql, actual in zip(queries, outcomes, strict=True):
        expected = outcome(admin, sql)
        if isinstance(expected, str) or isinstance(actual, str):
            assert actual == expected, sql
        else:
            assert unordered_difference(expected, actual) is None, sql
    assert sum(isinstance(rows, list) and bool(rows) for rows in outcomes) > QUERIES / 3
