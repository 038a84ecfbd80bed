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
