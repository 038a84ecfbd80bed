"""Each way in which the planner splits a query, against one server."""

from contextlib import ExitStack

import orrery
import pytest
from orrery.spark import Cluster, ShardError

from harness.daemon import Daemon
from interop.samples import EVERY_TYPE_COLUMNS, EVERY_VALUE
from python.spark.comparing import assert_same_answer

SCHEMA = """
CREATE TABLE Product (ProductID integer PRIMARY KEY, Kind text, Price numeric(8,2));
CREATE TABLE Sales (
  Time timestamp, UserID text, ProductID integer REFERENCES Product, Quantity integer, Weight float8
) WITH (sort_key = 'Time');
CREATE TYPE size AS ENUM ('small', 'medium', 'large');
CREATE VIEW Typed AS SELECT (enum_range(NULL::size))[Quantity % 4] AS size, md5(UserID)::uuid AS id,
  ARRAY[Quantity, ProductID % 2 * 10] AS pair, to_jsonb(Quantity * 5) AS doc,
  Time::time AS clock FROM Sales;
CREATE VIEW Wide AS SELECT UserID, Quantity, ProductID.Kind AS Kind FROM Sales;
INSERT INTO Product SELECT i, 'Kind ' || nullif(i % 4, 0), i * 1.37 FROM generate_series(1, 20) i;
"""
SALES = """
SELECT timestamp '2024-01-01' + i * interval '37 minutes' AS Time,
       'u' || nullif(i * 7 % 101, 0) AS UserID,
       i * 13 % 23 AS ProductID, nullif(i % 9, 0) AS Quantity, 1e9::float8 + i % 17 AS Weight
FROM generate_series(1, 3000) s(i)"""


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """The last shard answers from rollups wherever it can."""
    with ExitStack() as stack:
        yield [
            stack.enter_context(Daemon(tmp_path_factory.mktemp("server"), *flags))
            for flags in ((), (), (), ("--rollup-mode", "forced"))
        ]


@pytest.fixture(scope="module")
def single(servers):
    servers[0].execute(f"{SCHEMA} INSERT INTO Sales {SALES}")
    return servers[0]


@pytest.fixture(scope="module")
def cluster(spark, servers, single):
    with (
        Cluster(spark, [shard.address for shard in servers[1:]]) as cluster,
        orrery.connect(single.address) as connection,
    ):
        cluster.execute(SCHEMA)
        rows = connection.execute("SELECT * FROM Sales").fetch_arrow_table()
        cluster.load("Sales", spark.createDataFrame(rows), shard_by="UserID")
        yield cluster


def test_aggregate_takes_paths_measures_and_a_filter(cluster, single):
    frame = cluster.aggregate(
        "Sales",
        group_by={"the.kind": "ProductID.Kind"},
        measures={"units": "sum(Quantity)", "users": "count(DISTINCT UserID)"},
        where="Quantity > 2 -- A comment",
    )
    same = """SELECT ProductID.Kind AS "the.kind", sum(Quantity) AS units,
                count(DISTINCT UserID) AS users
              FROM Sales WHERE Quantity > 2 GROUP BY 1"""
    assert_same_answer(frame, single, same)
    total = cluster.aggregate("Wide", measures={"n": "count(*)"})
    assert_same_answer(total, single, "SELECT count(*) AS n FROM Wide")


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT ProductID.Kind, avg(Quantity), avg(ProductID.Price), avg(Weight), sum(Weight),
             sum(Quantity * ProductID.Price) / count(*), min(UserID), max(Time),
             bool_or(Quantity > 7) FROM Sales GROUP BY 1""",
        """SELECT Quantity, stddev(Quantity), var_pop(ProductID), var_samp(Weight - 1e9)
           FROM Sales GROUP BY 1""",
        """SELECT Quantity, count(DISTINCT ProductID),
             count(DISTINCT Time::date) FILTER (WHERE ProductID > 9),
             avg(DISTINCT ProductID.Price), count(*) FROM Sales GROUP BY 1""",
        "SELECT count(*), sum(Quantity), avg(Weight), count(DISTINCT Time) FROM Sales WHERE false",
        "SELECT count(DISTINCT ProductID) FROM Sales WHERE Quantity > 100",
        """SELECT Quantity, count(DISTINCT (ProductID, Weight)), any_value(ProductID),
             arg_min(UserID, ProductID), arg_max(Weight, Time) FROM Sales GROUP BY 1""",
        """SELECT Kind, Quantity, grouping(Kind, Quantity), count(DISTINCT UserID),
             count(DISTINCT Quantity) FROM Wide GROUP BY ROLLUP (Kind, Quantity)""",
        """SELECT ProductID, sum(Quantity) AS units FROM Sales GROUP BY 1 HAVING count(*) > 130
           ORDER BY avg(Quantity) DESC, 1 LIMIT 5 OFFSET 2""",
        "SELECT UserID, percentile_cont(0.5) WITHIN GROUP (ORDER BY Weight) FROM Sales GROUP BY 1",
        "SELECT n, count(*) FROM (SELECT count(*) AS n FROM Sales GROUP BY UserID) GROUP BY n",
        """SELECT steps, count(*), max(times[steps]) FROM (
             SELECT window_funnel('3 days', Time, Quantity = 1, ProductID.Price > 20) AS steps,
               window_funnel_times('3 days', Time, Quantity = 1, ProductID.Price > 20) AS times
             FROM Sales GROUP BY UserID) GROUP BY 1""",
        """SELECT UserID, Time, session_number('3 days') OVER (PARTITION BY UserID ORDER BY Time)
           FROM Sales WHERE Quantity > 2 ORDER BY 1, 2, 3""",
        "SELECT DISTINCT Kind FROM Wide ORDER BY 1",
        """SELECT size, pair::text, min(id), max(clock)::text, count(DISTINCT id) FROM Typed
           GROUP BY size, pair ORDER BY size, pair""",
        "SELECT doc, size, id FROM Typed ORDER BY doc, size DESC, id LIMIT 400",
        "SELECT * FROM Sales ORDER BY Quantity DESC, Time LIMIT 7",
        "SELECT Kind, count(*) FROM Product GROUP BY 1",
    ],
)
def test_a_query_means_what_it_does_on_one_server(cluster, single, sql):
    assert assert_same_answer(cluster.sql(sql), single, sql).num_rows > 0


def test_a_materialized_view_serves_each_shards_part(cluster, single, servers):
    view = """SELECT ProductID.Kind, Quantity, avg(ProductID.Price) AS price,
        count(DISTINCT UserID) AS users FROM Sales GROUP BY 1, 2"""
    cluster.execute(f"CREATE MATERIALIZED VIEW Kinds AS {view}; REFRESH MATERIALIZED VIEW Kinds")
    assert_same_answer(cluster.sql("TABLE Kinds"), single, view)
    for shard in servers[1:3]:
        assert shard.query("SELECT use_count > 0 FROM system.rollups") == [("true",)]
    cluster.execute("DROP MATERIALIZED VIEW Kinds")


def test_text_fills_the_types_that_spark_lacks(spark, cluster):
    cluster.execute("CREATE TABLE Odd (n int, took interval, at time, doc jsonb, tags text[])")
    rows = spark.createDataFrame(
        [(1, "90 min", "10:20", '{"a":1}', ["x"])],
        "n int, took string, at string, doc string, tags array<string>",
    )
    cluster.load("Odd", rows, shard_by="n")
    (row,) = cluster.sql("SELECT took::text, at, doc, tags FROM Odd").collect()
    assert tuple(row) == ("01:30:00", "10:20:00.000000", '{"a": 1}', ["x"])


def test_every_type_passes_through(spark, cluster):
    cluster.execute(f"CREATE TABLE EveryType {EVERY_TYPE_COLUMNS}")
    assert cluster.load("EveryType", spark.createDataFrame(EVERY_VALUE), shard_by="id") == 3
    assert cluster.sql("SELECT * FROM EveryType ORDER BY id").toArrow() == EVERY_VALUE


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT string_agg(UserID, ',') FROM Sales", "cannot be merged"),
        ("SELECT doc, count(*) FROM Typed GROUP BY 1", "cannot be matched across shards"),
        ("SELECT window_funnel('1 day', Time, Quantity = 1) FROM Sales", "cannot be merged"),
        ("SELECT max(size) FROM Typed", "cannot be merged"),
        ("SELECT count(*) FROM Sales a JOIN Sales b ON a.Time = b.Time", "both split"),
        ("SELECT rank() OVER (ORDER BY Time) FROM Sales", "several shards"),
        ("SELECT count(*) FROM (SELECT * FROM Sales LIMIT 5)", "LIMIT"),
        ("SELECT count(*) FROM Product LEFT JOIN Sales USING (ProductID)", "several shards"),
        (
            "SELECT * FROM Product WHERE ProductID IN (SELECT ProductID FROM Sales)",
            "several shards",
        ),
        (
            "SELECT * FROM Sales WHERE Quantity > (SELECT avg(Quantity) FROM Sales)",
            "several shards",
        ),
        ("SELECT Quantiti FROM Sales", "Quantiti"),
    ],
)
def test_what_shards_would_get_wrong_is_refused(cluster, sql, message):
    with pytest.raises(ShardError, match=message):
        cluster.sql(sql)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("INSERT INTO Sales (UserID) VALUES ('u1')", "every shard"),
        ("UPDATE Sales SET UserID = 'u1'", "shard key"),
        ("CREATE TABLE Copy AS SELECT * FROM Sales", "own part"),
        ("SELECT 1", "returns rows"),
    ],
)
def test_a_write_that_would_misplace_rows_is_refused(cluster, sql, message):
    with pytest.raises(ShardError, match=message):
        cluster.execute(sql)
