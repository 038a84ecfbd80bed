"""Three shards answer the benchmark's queries as one server does, after a shard has been killed."""

import pytest
from orrery.spark import Cluster, ShardUnreachableError

from bench.dataset import Dataset
from bench.workload import Workload
from python.spark.comparing import assert_same_answer
from python.spark.relay import Relay

SHARD_KEYS = {"Events": "UserID", "Sales": "UserID", "Orders": "OrderID", "OrderReturn": "OrderID"}


@pytest.fixture
def relay(shards):
    with Relay(shards[1]) as relay:
        yield relay


@pytest.fixture
def addresses(shards, relay):
    return [shards[0].address, relay.address, shards[2].address]


@pytest.mark.parametrize(
    ("name", "facts"), [("events", "Events"), ("changing", "Sales"), ("orders", "OrderDetail")]
)
def test_a_shard_restarts_in_the_middle_of_a_load(
    name, facts, spark, addresses, relay, daemon, tmp_path
):
    def restart():
        relay.shard.kill()
        relay.shard.start()

    workload = Workload(name)
    dataset = Dataset(workload, rows=60_000, seed=1, cache=tmp_path)
    cluster = Cluster(spark, addresses)
    cluster.execute(workload.schema)
    daemon.execute(workload.schema)
    first_process = relay.shard.process
    for table in workload.tables:
        path = dataset.parquet(table)
        daemon.run("load", table.name, path)
        relay.interruption = restart if table.name == facts else None
        cluster.load(
            table.name, spark.read.parquet(str(path)), shard_by=SHARD_KEYS.get(table.name, "")
        )
    assert relay.shard.process is not first_process

    for sql in [f"SELECT count(*) FROM {facts}", *(query.sql for query in workload.queries())]:
        assert assert_same_answer(cluster.sql(sql), daemon, sql).num_rows > 0


def test_a_shard_stays_down_for_longer_than_spark_tries(spark, addresses, relay):
    cluster = Cluster(spark, addresses, restart_seconds=0)
    cluster.execute("CREATE TABLE Facts (id bigint)")
    relay.interruption = relay.shard.kill
    with pytest.raises(ShardUnreachableError, match=f"(?s){relay.address}.*batch_id='b'"):
        cluster.load("Facts", spark.range(60_000), shard_by="id", batch_id="b")
    relay.shard.start()
    assert relay.shard.query("SELECT count(*) FROM Facts") == [("0",)]
    cluster.load("Facts", spark.range(60_000), batch_id="b")
    assert cluster.sql("SELECT count(*), count(DISTINCT id) FROM Facts").first() == (60_000, 60_000)
