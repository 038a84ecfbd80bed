"""Membership, loads and snapshots."""

import zlib

import pytest
from orrery.spark import Cluster, ShardError, ShardUnreachableError
from pyspark.errors import PythonException

from harness.access import Credentials

SCHEMA = """
CREATE TABLE Product (ProductID bigint PRIMARY KEY, Name text);
CREATE TABLE Sales (id bigint, ProductID bigint REFERENCES Product);
INSERT INTO Product VALUES (1, 'Tea');
"""


def sales(spark, partitions=2):
    return spark.range(0, 300, 1, partitions).selectExpr("id", "1 AS ProductID")


def counts(shards):
    return [int(shard.query("SELECT count(*) FROM Sales")[0][0]) for shard in shards]


def test_a_wrong_list_of_shards_names_the_shard(spark, shards, cluster, start_daemon):
    cluster.execute(SCHEMA)
    a, b, c = (shard.address for shard in shards)
    blank, foreign = start_daemon().address, start_daemon().address
    Cluster(spark, [foreign])
    for addresses, message in [
        ([a, c, b], f"{c}.*is shard 3 of 3"),
        ([a, b], f"{a}.*is shard 1 of 3"),
        ([a, b, blank], f"{blank}.*not a shard"),
        ([a, b, foreign], f"{foreign}.*another cluster"),
    ]:
        with pytest.raises(ShardError, match=message):
            Cluster(spark, addresses)
    with pytest.raises(ValueError, match=f"{a} is listed twice"):
        Cluster(spark, [a, a, c])
    Cluster(spark, [a, b, c]).execute("DROP TABLE Sales")


def test_a_shard_that_is_down_gives_no_partial_answer(spark, shards, cluster):
    cluster.execute(SCHEMA)
    cluster.load("Sales", sales(spark), shard_by="id")
    earlier = cluster.aggregate("Sales", measures="count(*)")
    shards[1].kill()
    with pytest.raises(ShardUnreachableError, match=shards[1].address):
        cluster.aggregate("Sales", measures="count(*)")
    with pytest.raises(ShardUnreachableError, match=shards[1].address):
        cluster.execute("DROP TABLE Sales")
    with pytest.raises(PythonException, match=shards[1].address):
        earlier.collect()
    shards[1].start(shards[1].address)
    assert cluster.aggregate("Sales", measures="count(*)").first()[0] == 300


def test_a_dimension_that_differs_names_the_shard(spark, shards, cluster):
    cluster.execute(SCHEMA)
    cluster.load("Sales", sales(spark), shard_by="id")
    shards[2].execute("UPDATE Product SET Name = 'Rice'")
    with pytest.raises(ShardError, match=f'{shards[2].address}.*"product" differs'):
        cluster.aggregate("Sales", group_by="ProductID.Name")
    assert cluster.load("Product", spark.sql("SELECT 1 AS ProductID, 'Salt' AS Name")) == 1
    assert cluster.aggregate("Sales", group_by="ProductID.Name").collect() == [("Salt",)]


def test_a_rerun_adds_nothing_and_a_frame_keeps_its_snapshot(spark, shards, cluster):
    cluster.execute(SCHEMA)
    assert cluster.load("Sales", sales(spark), shard_by="id", batch_id="monday") == 300
    assert cluster.load("Sales", sales(spark, partitions=5), batch_id="monday") == 0
    # Stored rows lie by this rule, so these numbers may never change.
    assert counts(shards) == [
        sum(zlib.crc32(b"%d" % i) % 3 == n for i in range(300)) for n in range(3)
    ]
    earlier = cluster.aggregate("Sales", measures="count(*)")
    cluster.execute("DELETE FROM Sales WHERE id >= 100")
    assert earlier.first()[0] == 300
    assert cluster.aggregate("Sales", measures="count(*)").first()[0] == 100


def test_a_load_that_one_shard_refuses_is_completed_by_its_batch_id(spark, shards, cluster):
    cluster.execute(SCHEMA)
    shards[1].execute("DELETE FROM Product")
    with pytest.raises(ShardError, match=f"(?s){shards[1].address}.*not present.*batch_id='b'"):
        cluster.load("Sales", sales(spark), shard_by="id", batch_id="b", strict=True)
    assert [count > 0 for count in counts(shards)] == [True, False, True]
    assert cluster.load("Sales", sales(spark), batch_id="b") == counts(shards)[1]
    assert sum(counts(shards)) == 300


def test_the_shard_key_is_recorded(spark, cluster):
    cluster.execute(SCHEMA)
    with pytest.raises(ShardError, match="needs shard_by"):
        cluster.load("Sales", sales(spark))
    assert cluster.load("Sales", sales(spark).limit(0), shard_by="id") == 0
    with pytest.raises(ShardError, match='split by "id", not by "ProductID"'):
        cluster.load("Sales", sales(spark), shard_by="ProductID")
    with pytest.raises(ShardError, match="lack its shard key"):
        cluster.load("Sales", sales(spark).drop("id"))
    with pytest.raises(ShardError, match="dimension"):
        cluster.load("Product", sales(spark).drop("id"), shard_by="ProductID")


def test_tokens_and_tls(spark, start_daemon, tmp_path):
    credentials = Credentials(tmp_path)
    addresses = [start_daemon(*credentials.daemon_flags).address for _ in range(2)]
    writer = Cluster(spark, addresses, token=credentials.writer, tls_ca=credentials.ca)
    writer.execute(SCHEMA)
    writer.load("Sales", sales(spark), shard_by="id")
    reader = Cluster(spark, addresses, token=credentials.reader, tls_ca=credentials.ca)
    assert reader.aggregate("Sales", measures="avg(id)").first()[0] == 149.5
    with pytest.raises(ShardError, match="role"):
        reader.load("Sales", sales(spark))
    with pytest.raises(ShardError, match=f"{addresses[0]}.*token"):
        Cluster(spark, addresses, token="wrong", tls_ca=credentials.ca)
    with pytest.raises(ShardUnreachableError, match=addresses[0]):
        Cluster(spark, addresses, token=credentials.reader)
