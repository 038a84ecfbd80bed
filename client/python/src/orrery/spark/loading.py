"""Sends each shard its rows, from one Spark task and in one commit.

What a task sends depends only on the frame's rows, never on how Spark partitioned them, so one
batch id serves every retry and every rerun.
"""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain

import pyarrow as pa
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as f

from orrery.spark.columns import at, numbered, spark_type, unless_lost
from orrery.spark.shard import Message, Shard, ShardError, ShardUnreachableError, schema_of

_OUTCOME = "position long, row_count long, error string"
_SECONDS_BETWEEN_TRIES = 0.5


@dataclass(frozen=True)
class Load:
    shards: Sequence[Shard]
    table: str
    columns: list[str]
    batch_id: str
    as_of: date | str
    strict: bool
    restart_seconds: float

    def run(self, frame: DataFrame, plan: Message) -> int:
        count = len(self.shards)
        rows = _converted(numbered(frame), schema_of(plan["schema"]), plan.get("key"))
        if "key" in plan:
            position = _position_of(at(plan["key"]), count)
        else:
            position = f.explode(f.sequence(f.lit(0), f.lit(count - 1)))
        routed = rows.withColumn("position", position).repartitionById(count, "position")
        remedy = f"Load again with batch_id={self.batch_id!r} to fill only the others."
        try:
            outcomes = routed.mapInArrow(self._send, _OUTCOME).collect()
        except Exception as error:
            problem = f"Some shards may have committed their rows. {remedy}"
            # An executor's exception reaches the driver only as text.
            if lost := re.search(f"{ShardUnreachableError.__name__}: (On shard .*)", str(error)):
                raise ShardUnreachableError(f"{lost[1]}\n{problem}") from error
            error.add_note(problem)
            raise

        if errors := [outcome.error for outcome in outcomes if outcome.error]:
            done = [self.shards[o.position].address for o in outcomes if not o.error]
            raise ShardError(
                f"{errors[0]}\nShards that have committed their rows: {', '.join(done) or 'none'}. "
                + remedy
            )
        row_counts = [outcome.row_count for outcome in outcomes]
        return int(sum(row_counts) if "key" in plan else max(row_counts, default=0))

    def _send(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Raises what a retry may cure, and returns what it cannot."""
        batches = iter(batches)
        if (first := next(batches, None)) is None:
            return
        shard = self.shards[first["position"][0].as_py()]
        named = (
            batch.drop_columns("position").rename_columns(self.columns)
            for batch in chain([first], batches)
        )
        row_count, problem = 0, ""
        try:
            self._await(shard)
            head = next(named)
            rows = pa.RecordBatchReader.from_batches(head.schema, chain([head], named))
            row_count = shard.load(
                self.table,
                rows,
                batch_id=f"{self.table.lower()}/{self.batch_id}",
                as_of=self.as_of,
                strict=self.strict,
            )
        except ShardUnreachableError:
            raise
        except ShardError as error:
            problem = str(error)
        yield pa.record_batch(
            {"position": [shard.position], "row_count": [row_count], "error": [problem]}
        )

    def _await(self, shard: Shard) -> None:
        deadline = time.monotonic() + self.restart_seconds
        while True:
            try:
                return shard.check_place()
            except ShardUnreachableError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(_SECONDS_BETWEEN_TRIES)


def _converted(frame: DataFrame, schema: pa.Schema, key: int | None) -> DataFrame:
    """Shards cast most columns themselves. The key must have its type before it is hashed."""
    columns = []
    for position, (source, target) in enumerate(zip(frame.schema, schema, strict=True)):
        column, target_type = at(position), spark_type(target.type)
        if isinstance(source.dataType, types.TimestampType) and not isinstance(
            target_type, types.TimestampType | types.StringType
        ):
            # Spark reads a time without a zone as an instant in its session's zone.
            column = column.cast(types.TimestampNTZType())
        if position == key and source.dataType != target_type:
            column = _as_key(column, source.dataType, target_type, target.name)
        columns.append(column.alias(source.name))
    return frame.select(*columns)


def _as_key(column: Column, source: types.DataType, target: types.DataType, name: str) -> Column:
    key = column.try_cast(target)
    if isinstance(source, types.FractionalType) and isinstance(target, types.IntegralType):
        key = f.when(key == column, key)
    problem = f.lit(f'The shard key "{name}" must be {target.simpleString()}, but has the value ')
    return unless_lost(key, column.isNotNull(), f.concat(problem, column.cast("string")))


def _position_of(key: Column, shard_count: int) -> Column:
    """Stored rows lie by this rule, so it never changes. A varchar(n) may drop trailing spaces."""
    text = f.coalesce(f.rtrim(key.cast("string")), f.lit(""))
    return (f.crc32(text.cast("binary")) % shard_count).cast("int")
