"""Retries, rounding and time zones."""

import random
from datetime import UTC, date, datetime

import orrery
import pytest
from orrery.spark import Cluster, ShardError
from orrery.spark.staging import Digest, StagedRows
from orrery.spark.zones import session_zone
from pyspark.sql import functions as f

SCHEMA = """
CREATE TABLE Product (ProductID bigint PRIMARY KEY);
CREATE TABLE Sales (id bigint, UserID bigint, ProductID bigint REFERENCES Product);
INSERT INTO Product VALUES (1);
"""


def rows_of(shards, sql):
    return sorted(row for shard in shards for row in shard.query(sql))


def ids(shards):
    return sorted(int(number) for (number,) in rows_of(shards, "SELECT id FROM Sales"))


@pytest.fixture
def set_zone(spark):
    yield lambda zone: spark.conf.set("spark.sql.session.timeZone", zone)
    spark.conf.set("spark.sql.session.timeZone", "UTC")


def test_a_frame_that_is_not_deterministic_is_finished_or_refused(spark, shards, cluster):
    cluster.execute(SCHEMA)
    any_user = f.udf(lambda: random.SystemRandom().randrange(10**6), "long")
    frame = spark.range(1000).select("id", any_user().alias("UserID"), f.lit(1).alias("ProductID"))
    shards[1].execute("DELETE FROM Product")
    with pytest.raises(ShardError, match="batch_id='b'"):
        cluster.load("Sales", frame, shard_by="UserID", batch_id="b", strict=True)
    committed = ids(shards)

    next_job = Cluster(spark, [shard.address for shard in shards])
    with pytest.raises(ShardError, match="not deterministic"):
        next_job.load("Sales", frame, batch_id="b")
    assert ids(shards) == committed

    assert cluster.load("Sales", frame, batch_id="b") == 1000 - len(committed)
    assert next_job.load("Sales", frame, batch_id="b") == 0
    assert ids(shards) == list(range(1000))
    assert rows_of(shards, "SELECT * FROM orrery_shard_load") == []


def test_a_corrected_value_finishes_a_batch(spark, shards, cluster):
    cluster.execute(SCHEMA)
    frame = spark.range(30).selectExpr("id", "if(id = 7, 2.7, 2) AS UserID")
    with pytest.raises(ShardError, match=r"UserID.*round"):
        cluster.load("Sales", frame, shard_by="id", batch_id="b")
    corrected = frame.selectExpr("if(id = 7, 3, UserID) AS UserID", "id")
    assert (
        0 < Cluster(spark, [s.address for s in shards]).load("Sales", corrected, batch_id="b") < 30
    )
    assert ids(shards) == list(range(30))


def test_rows_that_spark_recomputes_differently_are_not_committed(
    spark, shards, cluster, monkeypatch
):
    cluster.execute(SCHEMA)
    monkeypatch.setattr(StagedRows, "digests", lambda _: [Digest(10, 0)] * 3)
    with pytest.raises(ShardError, match="different ones"):
        cluster.load("Sales", spark.range(30), shard_by="id")
    assert ids(shards) == []


def test_a_batch_id_belongs_to_its_table(spark, shards, cluster):
    cluster.execute(SCHEMA)
    one, another = spark.range(1), spark.range(1, 30)
    assert cluster.load("Product", one.toDF("ProductID"), batch_id="b") == 1
    assert cluster.load("Sales", one, shard_by="id", batch_id="b") == 1
    assert cluster.load("Sales", another, batch_id="b") == 0
    cluster.execute("TRUNCATE Sales")
    assert cluster.load("Sales", another, batch_id="b") == 29
    cluster.execute("DROP TABLE Sales; CREATE TABLE Sales (id bigint)")
    assert cluster.load("Sales", one, shard_by="id", batch_id="b") == 1
    assert ids(shards) == [0]


@pytest.mark.parametrize(
    ("key_type", "key", "rounded"),
    [("bigint", "2.7D", "3"), ("date", "TIMESTAMP '2024-01-02 03:00'", "2024-01-02")],
)
def test_a_load_rounds_only_when_told_to(spark, shards, cluster, key_type, key, rounded):
    cluster.execute(f"CREATE TABLE t (k {key_type}, v integer)")
    frame = spark.sql(f"SELECT {key} AS k, 2.7 AS v")
    with pytest.raises(Exception, match=r'shard key "k".*round=True'):
        cluster.load("t", frame, shard_by="k")
    assert cluster.load("t", frame, round=True) == 1
    assert rows_of(shards, "SELECT * FROM t") == [(rounded, "3")]


def test_the_zone_is_that_of_the_session(spark, shards, cluster, set_zone):
    set_zone("America/New_York")
    cluster.execute("CREATE TABLE t (id bigint, instant timestamptz, wall timestamp)")
    times = "TIMESTAMP_NTZ '2024-07-01 22:00' AS instant, TIMESTAMP '2024-07-01 22:00' AS wall"
    cluster.load("t", spark.sql(f"SELECT 1 AS id, {times}"), shard_by="id")
    sql = "SELECT instant, wall, instant::date FROM t"
    expected = [datetime(2024, 7, 2, 2, tzinfo=UTC), datetime(2024, 7, 1, 22), date(2024, 7, 1)]
    assert [column[0].as_py() for column in cluster.sql(sql).toArrow()] == expected
    in_tokyo = Cluster(spark, [shard.address for shard in shards], time_zone="Asia/Tokyo")
    assert in_tokyo.sql(sql).first()[2] == date(2024, 7, 2)


@pytest.mark.parametrize("zone", ["+02:00", "GMT-3", "UTC+5:30", "-0330", "Z", "PST", "BST", "CET"])
def test_a_zone_means_what_it_does_in_spark(spark, daemon, set_zone, zone):
    set_zone(zone)
    in_spark = spark.sql("SELECT TIMESTAMP '2024-07-01 12:00:00Z'::string").first()[0]
    sql = "SELECT timestamptz '2024-07-01 12:00:00Z'::timestamp"
    with orrery.connect(daemon.address, time_zone=session_zone(spark)) as connection:
        assert str(connection.execute(sql).fetchone()[0]) == in_spark


def test_a_table_in_another_schema_is_loaded_and_queried(spark, cluster):
    cluster.execute("CREATE SCHEMA web")
    cluster.execute("CREATE TABLE web.visit (id bigint)")
    cluster.execute("CREATE TABLE visit (id bigint)")
    assert cluster.load("web.visit", spark.range(10), shard_by="id", batch_id="b") == 10
    assert cluster.aggregate("web.visit", measures="sum(id)").first()[0] == 45
    assert cluster.aggregate("visit", measures="count(*)").first()[0] == 0
