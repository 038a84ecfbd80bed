"""`orrery import` of rows that are deleted, changed or committed late."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from databases.imports import assert_equal, run_import, stopped
from databases.servers import MariaDb

INVOICES = """
CREATE TABLE clerk (id integer PRIMARY KEY, boss integer, FOREIGN KEY (boss) REFERENCES clerk (id));
CREATE TABLE invoice (
  id integer PRIMARY KEY, clerk integer, FOREIGN KEY (clerk) REFERENCES clerk (id));
CREATE TABLE line (
  id integer PRIMARY KEY, invoice integer, FOREIGN KEY (invoice) REFERENCES invoice (id));
INSERT INTO clerk VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, NULL);
INSERT INTO invoice VALUES (1, 5), (2, 2), (3, 4);
INSERT INTO line VALUES (1, 1), (2, 2), (3, 3);
"""
PURGE = """DELETE FROM line WHERE id > 1; DELETE FROM invoice WHERE id > 1;
    UPDATE clerk SET boss = NULL; DELETE FROM clerk WHERE id < 5"""


@pytest.fixture(params=["libpq", "mariadb"])
def source(request):
    return request.getfixturevalue(request.param)


def rows_read(run, table):
    return int(re.search(rf"Loaded (\d+) rows? into {table} ", run.stderr)[1])


def test_deletions_are_mirrored_through_every_level(daemon, source):
    source.execute(INVOICES)
    run_import(daemon, source)
    source.execute(PURGE)
    assert re.search("into invoice .* 0 kept, 2 deleted", run_import(daemon, source).stderr)
    assert_equal(daemon, source, "line", "invoice", "clerk")


def test_what_kept_facts_reference_stays_until_they_go(daemon, source):
    source.execute(INVOICES)
    run_import(daemon, source, "--watermark", "line.id", "--deletes", "keep")
    source.execute("DELETE FROM line WHERE id = 3")
    run_import(daemon, source, "--deletes", "mirror")
    source.execute(PURGE)
    report = run_import(daemon, source, "--deletes", "keep").stderr
    for note in ["line keeps 1 row", "invoice keeps 1 row", "clerk keeps 2 rows"]:
        assert note in report
    assert daemon.query("SELECT id, invoice.clerk.boss.id FROM line ORDER BY 1") == [
        ("1", None),
        ("2", "1"),
    ]
    run_import(daemon, source, "--deletes", "mirror")
    assert_equal(daemon, source, "line", "invoice", "clerk")


def test_an_updated_row_is_there_once(daemon, source):
    keys = {"late": "PRIMARY KEY", "strict": "NOT NULL UNIQUE", "lax": "UNIQUE"}
    for table, key in keys.items():
        source.execute(f"""CREATE TABLE {table} (code integer {key}, day date, units integer);
            INSERT INTO {table} VALUES (1, '2024-01-01', 1), (2, '2024-01-02', 2)""")
    source.execute("INSERT INTO lax VALUES (NULL, '2024-01-01', 3), (NULL, '2024-01-01', 3)")
    run_import(daemon, source, "--watermark", "strict.day", "--watermark", "lax.day")
    for day, flags in [(3, ["--watermark", "late.day"]), (4, []), (5, ["--deletes", "keep"])]:
        for table in keys:
            source.execute(f"""UPDATE {table} SET day = '2024-01-0{day}', units = {day}
                WHERE code = {day % 2 + 1}""")
        run_import(daemon, source, *flags)
        assert_equal(daemon, source, *keys)


@pytest.mark.parametrize(
    "key, watermark", [("PRIMARY KEY", "id"), ("PRIMARY KEY", "sold"), ("", "sold"), ("", "share")]
)
def test_only_the_ranges_that_changed_are_read_again(daemon, source, key, watermark):
    kind, step = "timestamp", "'7' SECOND * seq"
    if isinstance(source, MariaDb):
        kind, step = "datetime", "7 * seq SECOND"
    moment = f"TIMESTAMP '1969-12-31 12:00:00' + INTERVAL {step}"
    source.execute(f"""
        CREATE TABLE sale (id integer {key}, sold {kind}, share decimal(9,2), n int);
        INSERT INTO sale SELECT CAST(seq AS integer) - 5000, {moment},
          (CAST(seq AS integer) - 5000) * 0.75, 0 FROM {source.series(10_000)} WHERE seq <> 77""")
    run_import(daemon, source, "--watermark", f"sale.{watermark}", "--deletes", "mirror")
    assert rows_read(run_import(daemon, source), "sale") == 1
    source.execute("""INSERT INTO sale VALUES (-4923, '1969-12-31 12:01:00', -10.5, 1);
        UPDATE sale SET n = 9 WHERE id IN (-3, 1234); DELETE FROM sale WHERE id IN (-5, 4000);
        INSERT INTO sale VALUES (20000, '1970-01-03', 9000, 1)""")
    assert 5 <= rows_read(run_import(daemon, source), "sale") < 200
    assert_equal(daemon, source, "sale")
    assert rows_read(run_import(daemon, source), "sale") == 1


@pytest.mark.parametrize("answer", ["mirror", "keep"])
def test_rows_that_go_are_asked_about_once(daemon, source, answer):
    keys = {"by_key": "PRIMARY KEY", "by_id": "PRIMARY KEY", "by_value": ""}
    for table, key in keys.items():
        source.execute(f"""CREATE TABLE {table} (id integer {key}, day integer);
            INSERT INTO {table} SELECT seq, seq FROM {source.series(4)}""")
    marks = ["by_key.day", "by_id.id", "by_value.day"]
    run_import(daemon, source, *(f"--watermark={mark}" for mark in marks))
    for table in keys:
        source.execute(f"DELETE FROM {table} WHERE id IN (1, 4); INSERT INTO {table} VALUES (5, 2)")
    stop = stopped(
        daemon, source, "--full", match="2 rows of by_id and 2 rows of by_key and 2 rows"
    )
    assert daemon.query("SELECT max(id) FROM by_key") == [("4",)]
    stop.follow(f"--deletes {answer}")
    for table in keys:
        source.execute(f"DELETE FROM {table} WHERE id = 2; INSERT INTO {table} VALUES (0, 2)")
    run_import(daemon, source)
    for table in keys:
        ids = daemon.query(f"SELECT string_agg(id::text, '' ORDER BY id) FROM {table}")
        assert ids == [("035" if answer == "mirror" else "012345",)]


def test_an_answer_is_for_the_table_in_question(daemon, libpq):
    libpq.execute("CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 1 AS id")
    run_import(daemon, libpq, "--watermark=a.id", "--watermark=b.id", "--deletes=a=keep")
    libpq.execute("TRUNCATE a, b")
    stopped(daemon, libpq, match="1 row of b ").follow("mirror")
    assert daemon.query("SELECT count(*), (SELECT count(*) FROM b) FROM a") == [("1", "0")]


def test_infinite_and_missing_times_are_compared_too(daemon, libpq):
    libpq.execute("""CREATE TABLE log (at timestamptz, n integer); INSERT INTO log VALUES
        ('-infinity', 1), ('infinity', 2), (NULL, 3), ('2024-01-01', 4), ('9999-01-01', 5)""")
    run_import(daemon, libpq, "--watermark", "log.at", "--deletes", "mirror")
    libpq.execute("UPDATE log SET n = n * 10")
    run_import(daemon, libpq, "--time-zone", "Asia/Kolkata")
    assert_equal(daemon, libpq, "(SELECT n FROM log) AS log")


def test_rows_that_went_from_the_copy_come_back(daemon, libpq):
    libpq.execute(INVOICES)
    run_import(daemon, libpq, "--watermark", "line.id")
    daemon.execute("DELETE FROM line WHERE id = 1")
    run_import(daemon, libpq)
    assert_equal(daemon, libpq, "line")


def test_a_view_that_was_named_once_is_kept_current(daemon, libpq):
    libpq.execute(INVOICES + "CREATE VIEW total AS SELECT count(*) FROM line")
    run_import(daemon, libpq, "total")
    libpq.execute(PURGE)
    run_import(daemon, libpq)
    assert_equal(daemon, libpq, "total")


@pytest.mark.parametrize("answer", ["mirror", "keep"])
def test_details_are_repaired_beside_their_parents(daemon, libpq, answer):
    libpq.execute("""CREATE TABLE sale (id int PRIMARY KEY, n int);
        CREATE TABLE part (
          sale int REFERENCES sale ON DELETE CASCADE, k int, PRIMARY KEY (sale, k));
        INSERT INTO sale SELECT generate_series(1, 5), 0;
        INSERT INTO part SELECT id, 1 FROM sale""")
    daemon.execute("""CREATE TABLE sale (id int PRIMARY KEY, n int) WITH (sort_key = 'id');
        CREATE TABLE part (sale int REFERENCES sale, k int) WITH (parent = 'sale')""")
    run_import(daemon, libpq, "--watermark=sale.id", "--watermark=part.sale", "--deletes=mirror")
    libpq.execute("""UPDATE sale SET n = 1 WHERE id = 2; DELETE FROM sale WHERE id = 3;
        INSERT INTO part VALUES (4, 2)""")
    run_import(daemon, libpq, f"--deletes=part={answer}")
    sql = "SELECT string_agg(concat(sale, k, sale.n), ' ' ORDER BY sale, k) FROM part"
    assert daemon.query(sql) == [(f"110 211 {'310 ' * (answer == 'keep')}410 420 510",)]


def test_imports_into_one_schema_take_turns(daemon, libpq):
    libpq.execute(INVOICES)
    with ThreadPoolExecutor() as pool:
        for change in ["UPDATE line SET id = id + 10", PURGE]:
            flags = ["--into=shop", "--watermark=line.id", "--deletes=mirror"]
            for run in [pool.submit(run_import, daemon, libpq, *flags) for _ in range(3)]:
                run.result()
            assert sorted(daemon.query("TABLE shop.line")) == sorted(libpq.texts("TABLE line"))
            libpq.execute(change)


def test_rows_of_any_type_are_known_by_their_values(daemon, libpq):
    libpq.execute("""CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE log AS
        SELECT id, json '{"a":  1}' AS plain, jsonb '1.50' AS parsed, interval '1 day' AS span,
          ARRAY[0.1::float8] AS shares, 'glad'::mood AS mood, 'NaN'::real AS odd, NULL::text AS note
        FROM generate_series(1, 3) AS id""")
    run_import(daemon, libpq, "--watermark=log.id")
    run_import(daemon, libpq, "--full")
    before = sorted(libpq.texts("TABLE log"))
    libpq.execute("DELETE FROM log WHERE id = 1")
    assert "log keeps 1 row" in run_import(daemon, libpq, "--deletes=keep", "--full").stderr
    assert sorted(daemon.query("TABLE log")) == before
    libpq.execute("ALTER TABLE log ALTER plain TYPE jsonb, ALTER mood TYPE text")
    run_import(daemon, libpq)
    assert daemon.query("SELECT plain, mood FROM log") == [('{"a": 1}', "glad")] * 3
