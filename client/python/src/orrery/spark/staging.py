"""Computes a frame once, and tells whether two computations gave a shard the same rows."""

import uuid
from dataclasses import dataclass
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as f

from orrery.spark.columns import at, numbered, spark_type, unless_lost
from orrery.spark.shard import Message, schema_of


class Digest(NamedTuple):
    """Of a set of rows, whatever their order."""

    row_count: int = 0
    hash_sum: int = 0

    def plus(self, batch: pa.RecordBatch) -> "Digest":
        hash_sum = pc.sum(batch["hash"].cast(pa.decimal128(38)), min_count=0).as_py()
        return Digest(self.row_count + batch.num_rows, self.hash_sum + int(hash_sum))

    def __str__(self) -> str:
        return f"{self.row_count}:{self.hash_sum}"


@dataclass(frozen=True)
class StagedRows:
    """The rows of `source` on the executors' disks, each with its `hash`."""

    source: DataFrame
    rows: DataFrame
    key: int | None
    shard_count: int

    @classmethod
    def of(cls, source: DataFrame, plan: Message, shard_count: int, *, round: bool) -> Self:
        key = plan.get("key")
        rows = _converted(numbered(source), schema_of(plan["schema"]), key, round)
        by_name = sorted(range(len(source.columns)), key=lambda n: source.columns[n].lower())
        # Spark's hash passes over a NULL, and so would not tell which column has it.
        hashed = rows.withColumn(
            "hash", f.xxhash64(*(part for n in by_name for part in (at(n).isNull(), at(n))))
        )
        # Equal plans share their stored rows, though what they read may have changed.
        unique = hashed.where(f.lit(uuid.uuid4().hex).isNotNull())
        return cls(source, unique.persist(StorageLevel.DISK_ONLY), key, shard_count)

    def digests(self) -> list[Digest]:
        """Of each shard's rows."""
        totals = self._placed().groupBy("position")
        sums = totals.agg(f.count("*"), f.sum(f.col("hash").cast("decimal(28)"))).collect()
        found = {position: Digest(count, int(total)) for position, count, total in sums}
        return [found.get(position, Digest()) for position in range(self.shard_count)]

    def routed(self, positions: list[int]) -> DataFrame:
        """A partition for each shard, which is empty unless the shard is at one of `positions`."""
        wanted = self._placed().where(f.col("position").isin(positions))
        return wanted.repartitionById(self.shard_count, "position")

    def discard(self) -> None:
        self.rows.unpersist()

    def _placed(self) -> DataFrame:
        if self.key is None:
            position = f.explode(f.sequence(f.lit(0), f.lit(self.shard_count - 1)))
        else:
            position = _position_of(at(self.key), self.shard_count)
        return self.rows.withColumn("position", position)


def _converted(frame: DataFrame, schema: pa.Schema, key: int | None, round: bool) -> DataFrame:
    """Shards cast most columns themselves. The key must have its type before it is hashed."""
    columns = []
    for position, (source, target) in enumerate(zip(frame.schema, schema, strict=True)):
        is_interval = pa.types.is_interval(target.type)
        column = at(position)
        target_type = types.StringType() if is_interval else spark_type(target.type)
        if isinstance(source.dataType, types.TimestampType) and not isinstance(
            target_type, types.TimestampType | types.StringType
        ):
            # Spark reads a time without a zone as an instant in its session's zone.
            column = column.cast(types.TimestampNTZType())
        if position == key and source.dataType != target_type:
            column = _as_key(column, source.dataType, target_type, target.name, round)
        columns.append(column.alias(source.name))
    return frame.select(*columns)


def _as_key(
    column: Column, source: types.DataType, target: types.DataType, name: str, round: bool
) -> Column:
    key, remedy = column.try_cast(target), ""
    if isinstance(source, types.FractionalType) and isinstance(target, types.IntegralType):
        # As on a server, a half goes away from zero in a numeric, and to even in a float.
        whole = f.round(column) if isinstance(source, types.DecimalType) else f.bround(column)
        key = whole.try_cast(target) if round else f.when(key == column, key)
        remedy = "" if round else ". round=True rounds a fraction."
    elif isinstance(target, types.DateType) and not round:
        exact = column.try_cast(types.TimestampNTZType())
        key = f.when(key.cast(types.TimestampNTZType()) == exact, key)
        remedy = ". round=True drops a time of day."
    problem = f.lit(f'The shard key "{name}" must be {target.simpleString()}, but has the value ')
    error = f.concat(problem, column.cast("string"), f.lit(remedy))
    return unless_lost(key, column.isNotNull(), error)


def _position_of(key: Column, shard_count: int) -> Column:
    """Stored rows lie by this rule, so it never changes. A varchar(n) may drop trailing spaces."""
    text = f.coalesce(f.rtrim(key.cast("string")), f.lit(""))
    return (f.crc32(text.cast("binary")) % shard_count).cast("int")
