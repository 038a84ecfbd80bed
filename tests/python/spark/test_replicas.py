import pytest
from orrery.spark import Cluster, ShardUnreachableError

from harness.copies import restart_in_place

TOTAL = "SELECT sum(id) FROM facts"


def test_a_query_moves_to_another_server_but_a_pinned_frame_does_not(spark, start_daemon, copies):
    primary, replica = copies
    primary.execute("DROP TABLE t")
    with Cluster(spark, [[replica.address, primary.address], start_daemon().address]) as cluster:
        cluster.execute("CREATE TABLE facts (id bigint)")
        cluster.load("facts", spark.range(10), shard_by="id")
        pinned = cluster.sql(TOTAL)
        assert pinned.first()[0] == 45
        replica.kill()
        with pytest.raises(Exception, match=f"ShardUnreachableError: .*{replica.address}"):
            pinned.selectExpr("*", "1").collect()
        assert cluster.sql(TOTAL).first()[0] == 45

        primary.kill()
        restart_in_place(replica, *replica.flags)
        assert cluster.sql(TOTAL).first()[0] == 45
        with pytest.raises(ShardUnreachableError, match=r"shard 1 of 2.*No primary is up"):
            cluster.execute("DELETE FROM facts")

        restart_in_place(replica)
        cluster.load("facts", spark.range(10, 20))
        assert cluster.sql(TOTAL).first()[0] == 190
