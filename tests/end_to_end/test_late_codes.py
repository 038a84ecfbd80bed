"""Text that looks unique to a load gets its codes later, if it turns out to repeat."""

import psycopg

from harness.waiting import wait_until

# More than a load takes on trust, and so many that none repeats before it gives up.
USERS = 100_000
TABLE = "CREATE TABLE e (tick integer, who text, url text) WITH (sort_key = 'tick')"
GAPS = "SELECT sum(tick - prior) FROM (SELECT tick, lag(tick) OVER w AS prior FROM e WINDOW w AS "
GAPS += "(PARTITION BY who ORDER BY tick))"


def append(daemon, first, end, who=f"'u' || nullif(i % {USERS}, 7)", rows_each=USERS * 10):
    daemon.execute(
        "".join(
            f"""INSERT INTO e SELECT i, {who}, '/' || i
              FROM generate_series({start}, {min(start + rows_each, end) - 1}) i;"""
            for start in range(first, end, rows_each)
        )
    )


def has_codes(daemon, column="who"):
    plan = daemon.explain(
        f"""ANALYZE SELECT max(n) FROM (
          SELECT row_number() OVER (PARTITION BY {column} ORDER BY tick) AS n FROM e)"""
    )
    return "states in an array" in plan


def check_rounds(daemon, rounds):
    wrong = f"who IS DISTINCT FROM 'u' || nullif(tick % {USERS}, 7) OR url <> '/' || tick"
    assert daemon.query(f"SELECT count(*) FROM e WHERE {wrong}") == [("0",)]
    assert daemon.query("SELECT count(*) FROM e WHERE who = 'u99999'") == [(str(rounds),)]
    assert daemon.query(GAPS) == [(str((rounds - 1) * USERS * USERS),)]
    daemon.run("check")


def test_users_in_rotation_get_codes_unasked_and_urls_do_not(start_daemon):
    daemon = start_daemon("--threads", "4")
    daemon.execute(TABLE)
    append(daemon, 0, 3 * USERS)
    wait_until(lambda: has_codes(daemon))
    assert not has_codes(daemon, "url")
    daemon.kill()
    daemon.start()
    assert has_codes(daemon)
    check_rounds(daemon, 3)


def test_small_appends_get_codes_once_their_users_repeat(start_daemon):
    daemon = start_daemon("--threads", "2")
    daemon.execute(TABLE)
    append(daemon, 0, 4 * USERS, rows_each=10_000)
    wait_until(lambda: has_codes(daemon))
    check_rounds(daemon, 4)


def test_compaction_gives_codes_where_they_pay_and_fit(start_daemon):
    daemon = start_daemon("--no-maintenance", "--memory-limit", "48M", "--threads", "2")
    daemon.execute(TABLE)
    append(daemon, 0, 2 * USERS, rows_each=20_000)
    daemon.restart("--no-maintenance", "--memory-limit", "1G")
    daemon.run("compact")
    assert not has_codes(daemon), "two rows for each user are too few"

    daemon.restart("--no-maintenance", "--memory-limit", "48M", "--threads", "2")
    append(daemon, 2 * USERS, 3 * USERS)
    daemon.run("compact")
    daemon.restart("--no-maintenance", "--memory-limit", "1G")
    assert not has_codes(daemon), "there was no room"
    daemon.run("compact")
    assert has_codes(daemon)
    check_rounds(daemon, 3)

    append(daemon, 3 * USERS, 3 * USERS + 20_000, who="'new' || i")
    assert has_codes(daemon), "a burst of new users is taken on trust"
    daemon.restart()
    append(daemon, 4 * USERS, 4 * USERS + 2000, who="'later' || i")
    daemon.execute("DELETE FROM e WHERE who LIKE 'new%'")
    assert not has_codes(daemon)
    daemon.run("compact")
    assert has_codes(daemon), "texts are freed and added at once"
    assert daemon.query("SELECT count(DISTINCT who) FROM e") == [(str(USERS - 1 + 2000),)]
    daemon.run("check")


def test_attached_rows_and_an_open_transaction_follow(start_daemon):
    daemon = start_daemon("--no-maintenance", "--threads", "4")
    daemon.execute(
        f"""CREATE TABLE e (tick integer PRIMARY KEY, who varchar(9)) WITH (sort_key = 'tick');
        CREATE TABLE part (tick integer REFERENCES e, owner char(9)) WITH (parent = 'e');
        INSERT INTO e SELECT i, 'u' || i % {USERS} FROM generate_series(1, {3 * USERS}) i;
        INSERT INTO part SELECT i, 'u' || i % {USERS} FROM generate_series(1, {3 * USERS}) i"""
    )
    encodings = "SELECT encoding FROM system.columns WHERE column_name IN ('who', 'owner')"
    assert not has_codes(daemon) and any("symbols" in row[0] for row in daemon.query(encodings))
    with psycopg.connect(daemon.dsn) as reader:
        users = "SELECT count(DISTINCT who) FROM e"
        assert reader.execute(users).fetchall() == [(USERS,)]
        daemon.run("compact")
        assert reader.execute(users).fetchall() == [(USERS,)]
        reader.execute("UPDATE e SET who = 'other' WHERE tick = 99999")
    assert has_codes(daemon) and not any("symbols" in row[0] for row in daemon.query(encodings))
    others = "SELECT tick FROM e JOIN part USING (tick) WHERE who::text <> owner::text"
    assert daemon.query(others) == [("99999",)]
    daemon.run("check")
