import os
import sys

import pytest
from orrery.spark import Cluster
from pyspark.sql import SparkSession


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two cores, and three tries for a task. $ORRERY_SPARK_MASTER names a cluster instead."""
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.master": os.environ.get("ORRERY_SPARK_MASTER", "local[2,3]"),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session


@pytest.fixture
def shards(start_daemon):
    return [start_daemon() for _ in range(3)]


@pytest.fixture
def cluster(spark, shards):
    with Cluster(spark, [shard.address for shard in shards]) as cluster:
        yield cluster
