"""Funnels and sessions need memory for each user where they can, and spill where they cannot."""

ROWS = 600_000


def test_funnels_and_sessions_fit_or_spill(start_daemon):
    daemon = start_daemon("--memory-limit", "64M", "--threads", "2")
    daemon.execute(
        f"""CREATE TABLE e (tick bigint, who integer) WITH (sort_key = 'tick');
        INSERT INTO e SELECT i, i % 1000 FROM generate_series(1, {ROWS}) i"""
    )
    funnel = """SELECT sum(k) FROM (SELECT window_funnel(2000, {time}, true, true, true, true) AS k
      FROM e GROUP BY {user})"""
    sessions = """SELECT max(n) FROM (
      SELECT session_number(999) OVER (PARTITION BY {user} ORDER BY {time}) AS n FROM e)"""
    for sql, time, user, answer, spills in [
        (funnel, "tick", "who", 3000, False),
        (funnel, "-tick", "who", 3000, True),
        (funnel, "-tick", "who / 1000", 4, True),
        (sessions, "tick", "who", ROWS // 1000, False),
        (sessions, "tick * 1000", "who / 1000", ROWS, True),
    ]:
        query = sql.format(time=time, user=user)
        plan = daemon.explain(f"ANALYZE {query}")
        assert ("spilled" in plan) == spills, plan
        assert daemon.query(query) == [(str(answer),)]


def test_windows_whose_texts_outgrow_memory_are_sorted_instead(start_daemon):
    """The long texts lie between the blocks that the pass samples."""
    users, length = 30_000, 2000
    daemon = start_daemon("--memory-limit", "64M", "--threads", "2", "--block-rows", "1024")
    daemon.execute(
        f"""CREATE TABLE e (tick bigint, who integer, note bytea) WITH (sort_key = 'tick');
        INSERT INTO e SELECT i, i % {users}, CAST(CASE WHEN i BETWEEN 2000 AND {1999 + users}
          THEN rpad(CAST(i AS text), {length}, 'x') ELSE '' END AS bytea)
        FROM generate_series(0, {5 * users - 1}) i"""
    )
    rows = "SELECT tick, who, {} OVER (PARTITION BY who ORDER BY tick) AS other FROM e"
    for query in [
        f"SELECT sum(length(other)) FROM ({rows.format('lag(note)')})",
        f"SELECT sum(length(other)) FROM ({rows.format('lag(note)')} OFFSET 1)",
        f"""SELECT sum(n) FROM (SELECT max(length(other)) AS n FROM ({rows.format("lag(note)")})
          GROUP BY who)""",
        """SELECT sum(length(longest)) * min(k) FROM (
          SELECT max(note) AS longest, window_funnel(1, tick, true) AS k FROM e GROUP BY who)""",
    ]:
        assert "Sequence" in daemon.explain(query)
        assert daemon.query(query) == [(str(users * length),)], query


def test_one_long_text_given_to_every_row_stays_within_the_limit(start_daemon):
    daemon = start_daemon("--memory-limit", "64M", "--threads", "2")
    daemon.execute(
        """CREATE TABLE e (tick bigint, who integer, note bytea) WITH (sort_key = 'tick');
        INSERT INTO e SELECT i, 1, CAST(repeat('x', CASE WHEN i = 1 THEN 50000 ELSE 0 END) AS bytea)
        FROM generate_series(1, 16000) i"""
    )
    query = """SELECT sum(length(first)) FROM (
      SELECT first_value(note) OVER (PARTITION BY who ORDER BY tick) AS first FROM e)"""
    assert daemon.query(query) == [(str(50_000 * 16_000),)]
    assert "Sequence" not in daemon.explain(f"ANALYZE {query}")


def test_a_stretch_of_long_texts_is_loaded_and_aggregated_in_a_window(start_daemon):
    """Neither the first block of a run nor most rows tell how long they are."""
    rows, first, last, length = 120_000, 30_000, 65_000, 1600
    daemon = start_daemon("--memory-limit", "64M", "--threads", "4")
    daemon.execute(
        f"""CREATE TABLE e WITH (sort_key = 'who, tick') AS SELECT i AS tick, i % 5 AS who,
          CASE WHEN i BETWEEN {first} AND {last} THEN rpad(i::text, {length}, 'x') END AS note
        FROM generate_series(1, {rows}) i"""
    )
    query = """SELECT sum(length(greatest)) FROM (
      SELECT max(note) OVER (PARTITION BY tick % 5 ORDER BY tick) AS greatest FROM e)"""
    assert daemon.query(query) == [(str((rows - first + 1) * length),)]
