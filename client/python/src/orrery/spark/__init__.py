"""Several Orrery servers as the shards of one database, with Apache Spark in between."""

from orrery.spark.cluster import Cluster
from orrery.spark.shard import ShardError, ShardUnreachableError

__all__ = ["Cluster", "ShardError", "ShardUnreachableError"]
