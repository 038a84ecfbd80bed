"""Unique keys beside other writers, and RETURNING within the memory limit."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.daemon import CommandError

WRITERS = 4
CODES = 6


def test_of_writers_that_race_for_a_key_one_wins(daemon, tmp_path):
    daemon.execute("CREATE TABLE ticket (code integer UNIQUE, writer integer)")

    def claim_all(writer):
        won = []
        for code in range(CODES):
            insert = f"INSERT INTO ticket VALUES ({code}, {writer})"
            path = tmp_path / f"{writer}.csv"
            path.write_text(f"code,writer\n{code},{writer}\n")
            try:
                if writer % 2:
                    daemon.run("load", "ticket", path)
                else:
                    daemon.execute(f"BEGIN; {insert}; COMMIT" if writer else insert)
                won.append((str(code), str(writer)))
            except CommandError as error:
                if "ticket_code_key" not in str(error):
                    raise
        return won

    with ThreadPoolExecutor(WRITERS) as pool:
        wins = sorted(win for won in pool.map(claim_all, range(WRITERS)) for win in won)

    assert len(wins) == CODES
    assert daemon.query("SELECT * FROM ticket ORDER BY code") == wins


def test_returned_rows_may_be_larger_than_memory(start_daemon):
    daemon = start_daemon("--memory-limit", "64MiB")
    daemon.execute("CREATE TABLE t AS SELECT generate_series(1, 2000) AS n")

    returned = daemon.execute("UPDATE t SET n = -n RETURNING repeat('x', 36000) || n")

    assert returned.count("x-") == 2000


def test_a_write_fails_if_its_rows_cannot_be_held(start_daemon):
    daemon = start_daemon("--spill-limit", "1MiB")
    daemon.execute("CREATE TABLE t AS SELECT generate_series(1, 2000) AS n")

    with pytest.raises(CommandError, match="spill"):
        daemon.execute("DELETE FROM t RETURNING repeat('x', 1000) || n")

    assert daemon.query("SELECT count(*) FROM t") == [("2000",)]


def test_notices_go_to_standard_error(daemon):
    done = daemon.run("sql", stdin="DROP TABLE IF EXISTS a, b; VACUUM")

    assert done.stdout == ""
    assert done.stderr.count("Note: ") == 3
