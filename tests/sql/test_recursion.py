"""Recursive queries that never end, or that outgrow memory."""

import pytest

from harness.daemon import CommandError

ENDLESS = "WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) "
SMALL_SERVER = ("--memory-limit", "32M", "--threads", "2")


@pytest.mark.parametrize("query", ["SELECT max(n) FROM up", "SELECT n FROM up WHERE n < 0 LIMIT 1"])
def test_endless_recursion_stops_at_the_deadline(daemon, query):
    with pytest.raises(CommandError, match=r"(?i)deadline|time"):
        daemon.run("--timeout", "0.2", "sql", ENDLESS + query)

    # A clean stop waits for every running query.
    daemon.stop()


def test_rounds_and_a_held_table_spill(start_daemon):
    daemon = start_daemon(*SMALL_SERVER)
    plan = daemon.explain(
        """ANALYZE WITH RECURSIVE down (id, note) AS (
             SELECT 1, '' UNION ALL
             SELECT child, tree.note FROM down JOIN (
               SELECT n AS child, n / 16 AS parent, repeat(n::text, 40) || random() AS note
               FROM generate_series(16, 100000) AS n) AS tree ON parent = id)
           SELECT id, note FROM down"""
    )

    union, *below = plan.splitlines()
    # Below 1 lie 16 to 31, 256 to 511, 4,096 to 8,191, and 65,536 to 100,000.
    assert "5 rounds" in union
    assert f"rows={1 + 16 + 256 + 4096 + 34465} " in union
    assert any("join" in line and "spilled" in line for line in below)


def test_distinct_rows_that_outgrow_memory_fail_alone(start_daemon):
    daemon = start_daemon(*SMALL_SERVER)
    with pytest.raises(CommandError, match="A recursive query"):
        daemon.execute(
            """WITH RECURSIVE wide (n, note) AS (
                 SELECT n, repeat('x', 1000) || n FROM generate_series(1, 1000) AS n
                 UNION SELECT n + 1000, note FROM wide)
               SELECT count(*) FROM wide"""
        )

    assert daemon.query(ENDLESS + "SELECT n FROM up OFFSET 2 LIMIT 1") == [("3",)]
