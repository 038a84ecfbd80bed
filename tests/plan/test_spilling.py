"""Queries whose rows do not fit in memory. The answers follow from arithmetic."""

import pytest

from harness.daemon import CommandError, Daemon

ROWS = 1_000_000
# Visits every number below ROWS once, out of order.
SHUFFLED = f"(SELECT n * 7919 % {ROWS} AS n FROM generate_series(0, {ROWS - 1}::bigint) n) shuffled"
LABEL = "'a label too long to lie inside a key ' || n"
SORT = f"SELECT n, {LABEL} AS label FROM {SHUFFLED} ORDER BY n, label OFFSET {ROWS - 2}"
SMALL_MEMORY = ("--memory-limit", "32M", "--threads", "2")


def answer_after_spilling(daemon, sql):
    assert "spilled" in daemon.explain(f"ANALYZE {sql}")
    return daemon.query(sql)


def test_sort_spills(start_daemon):
    rows = answer_after_spilling(start_daemon(*SMALL_MEMORY), SORT)
    assert [int(n) for n, _ in rows] == [ROWS - 2, ROWS - 1]
    assert all(label.endswith(f" {n}") for n, label in rows)


def test_aggregate_spills(start_daemon):
    half = ROWS // 2
    sql = f"""SELECT count(*), min(size), max(size), sum(total) FROM (
        SELECT count(DISTINCT n) AS size, sum(n) AS total
        FROM {SHUFFLED} GROUP BY {LABEL} % {half}) groups"""
    (row,) = answer_after_spilling(start_daemon(*SMALL_MEMORY), sql)
    assert [int(value) for value in row] == [half, 2, 2, ROWS * (ROWS - 1) // 2]


def test_aggregate_of_a_table_spills(start_daemon):
    daemon = start_daemon()
    daemon.execute(f"CREATE TABLE numbers AS SELECT n * 1000003 AS n FROM {SHUFFLED}")
    daemon.restart(*SMALL_MEMORY)
    sql = "SELECT count(*), sum(c) FROM (SELECT count(*) c, min(n) FROM numbers GROUP BY n, -n) g"
    assert answer_after_spilling(daemon, sql) == [(str(ROWS), str(ROWS))]


def test_set_operation_spills(start_daemon):
    sql = f"SELECT n FROM {SHUFFLED} EXCEPT SELECT n + 1 FROM {SHUFFLED}"
    assert answer_after_spilling(start_daemon(*SMALL_MEMORY), sql) == [("0",)]


def test_window_spills(start_daemon):
    sql = f"""SELECT count(*) FROM (
        SELECT n, row_number() OVER (PARTITION BY n % 100 ORDER BY n, {LABEL}) AS place
        FROM {SHUFFLED}) ranked WHERE place = n / 100 + 1"""
    daemon = start_daemon("--memory-limit", "64M", "--threads", "2")
    assert answer_after_spilling(daemon, sql) == [(str(ROWS),)]


def test_spilling_stops_at_its_limit_and_frees_its_space(start_daemon):
    daemon = start_daemon(*SMALL_MEMORY, "--spill-limit", "32M")
    with pytest.raises(CommandError, match="--spill-limit"):
        daemon.query(SORT)
    fits = f"SELECT n FROM {SHUFFLED} ORDER BY n OFFSET {ROWS - 1}"
    assert answer_after_spilling(daemon, fits) == [(str(ROWS - 1),)]


def test_a_lookup_indexes_its_keys_on_disk(start_daemon):
    daemon = start_daemon()
    daemon.execute(f"""
        CREATE TABLE part (label text, size integer, n bigint, PRIMARY KEY (label, size))
          WITH (sort_key = 'label, size');
        CREATE TABLE use (label text, size integer, n bigint);
        INSERT INTO part SELECT {LABEL}, n % 2, n FROM {SHUFFLED} WHERE n < {ROWS // 2};
        DELETE FROM part WHERE n % 7 = 0;
        INSERT INTO use SELECT {LABEL}, nullif(n % 3, 2), n FROM {SHUFFLED} WHERE n % 5 = 0""")
    sql = """SELECT count(*), sum(p.n), count(*) FILTER (WHERE p.n <> u.n)
        FROM use u JOIN part p USING (label, size)"""
    matched = [n for n in range(0, ROWS // 2, 5) if n % 7 != 0 and n % 2 == n % 3]

    daemon.restart(*SMALL_MEMORY)
    assert daemon.join_methods(sql) == ["lookup"]
    assert daemon.query(sql) == [(str(len(matched)), str(sum(matched)), "0")]
    daemon.restart(*SMALL_MEMORY, "--spill-limit", "1M")
    with pytest.raises(CommandError, match="--spill-limit"):
        daemon.query(sql)


# A fifth of the keys are one value, and some are NULL.
SIDES = """
CREATE TABLE l AS SELECT n, CASE WHEN n % 50000 = 1 THEN 7 ELSE nullif(n, 5) * 2 END AS k,
  'left row ' || n AS t FROM generate_series(1, 150000) n;
CREATE TABLE r AS SELECT n, CASE WHEN n % 5 = 0 THEN 7 ELSE nullif(n, 9) * 3 END AS k,
  repeat('right row ', n % 9) || n AS t FROM generate_series(1, 200000) n"""
JOINED = "SELECT count(*), sum(l.n), sum(r.n), max(l.t), max(r.t) FROM"
TESTED = "SELECT count(*), count(m), sum(n) FILTER (WHERE m) FROM (SELECT n, {} AS m FROM l) marks"
WINDOWED = (
    "SELECT count(w), min(w), max(w), sum(length(w::text) * n) FROM (SELECT n, {} AS w FROM r) w"
)
SPILLING = [
    *(f"{JOINED} l {kind} JOIN r ON l.k = r.k" for kind in ("", "LEFT", "RIGHT", "FULL")),
    f"{JOINED} l FULL JOIN r ON l.k = r.k AND (l.n + r.n) % 3 = 0",
    f"{JOINED} l JOIN r ON 'left row ' || r.n = l.t",
    "SELECT count(*) FROM l WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k AND r.t > l.t || 'x')",
    "SELECT count(*) FROM r WHERE NOT EXISTS (SELECT 1 FROM l WHERE r.k = l.k AND r.n > l.n)",
    "SELECT max((SELECT t FROM r WHERE r.n + 1 = l.n)) FROM l",
    TESTED.format("k IN (SELECT k FROM r)"),
    TESTED.format("k NOT IN (SELECT k FROM r WHERE k IS NOT NULL)"),
    TESTED.format("(k, n % 2) IN (SELECT k, n % 2 FROM r)"),
    "SELECT count(DISTINCT t), sum(DISTINCT k), count(*) FROM r",
    """WITH g AS (SELECT t, min(n) AS n FROM r GROUP BY t)
         SELECT count(*), max(a.t), sum(b.n) FROM g a JOIN g b ON a.t = b.t || '0'""",
    "SELECT count(DISTINCT t), median(k), mode() WITHIN GROUP (ORDER BY k) FROM r GROUP BY n % 2",
    """SELECT percentile_disc(0.3) WITHIN GROUP (ORDER BY t DESC), median(DISTINCT k),
         percentile_cont(0.9) WITHIN GROUP (ORDER BY k) FILTER (WHERE n < 0),
         md5(string_agg(right(t, 1), '' ORDER BY t)) FROM r""",
    WINDOWED.format("k / sum(k) OVER () + length(max(t) OVER ())"),
    WINDOWED.format("rank() OVER (PARTITION BY n % 2 ORDER BY k, left(t, 30))"),
    WINDOWED.format("lag(t || '!', 3, 'none') OVER (ORDER BY k, n)"),
    WINDOWED.format("sum(k) OVER (ORDER BY t ROWS BETWEEN 200 PRECEDING AND 3 FOLLOWING)"),
    WINDOWED.format("max(t) OVER (ORDER BY k RANGE BETWEEN 30 PRECEDING AND CURRENT ROW)"),
    WINDOWED.format("sum(n) OVER (ORDER BY t)"),
]


@pytest.fixture(scope="module")
def roomy_and_tight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")
    with Daemon(folder / "roomy") as roomy, Daemon(folder / "tight", *SMALL_MEMORY) as tight:
        roomy.execute(SIDES)
        tight.execute(SIDES)
        yield roomy, tight


@pytest.mark.parametrize("sql", SPILLING)
def test_spilling_changes_no_answer(roomy_and_tight, sql):
    roomy, tight = roomy_and_tight
    assert "spilled" not in roomy.explain(f"ANALYZE {sql}")
    assert sorted(answer_after_spilling(tight, sql)) == sorted(roomy.query(sql))
