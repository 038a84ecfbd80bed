"""Runs the steps into which the server has split a query."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa
from adbc_driver_manager import NotSupportedError
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as f
from pyspark.sql.types import DataType

from orrery.spark.columns import at, numbered, spark_batch, spark_schema, spark_type, unless_lost
from orrery.spark.membership import check_agreement
from orrery.spark.shard import Message, Shard, schema_of

Pins = Sequence[tuple[Shard, str]]
"""Each shard, with the ticket that holds the query's snapshot there."""

_MOST_SPARK_ROWS = 2**31 - 1


def check_splits(shards: Sequence[Shard], splits: Sequence[Message]) -> None:
    for name in sorted(set.intersection(*(set(split["fingerprints"]) for split in splits))):
        check_agreement(
            shards,
            [split["fingerprints"][name] for split in splits],
            f'"{name}"',
            "A change to it is under way, or reached only some shards: run that change again.",
        )
    recipes = [json.dumps(split | {"ticket": None, "fingerprints": None}) for split in splits]
    check_agreement(shards, recipes, "The query's plan", "Run one version of Orrery on all shards.")


def result_frame(spark: SparkSession, pins: Pins, split: Message) -> DataFrame:
    count = len(pins) if split["needs_every_shard"] else 1
    frame = spark.range(0, count, 1, count).mapInArrow(
        partial(_read_partials, pins), spark_schema(schema_of(split["partial_schema"]))
    )
    if "group_count" in split:
        frame = _merged(frame, split)
        if split["final_sources"]:
            frame = numbered(frame.select(*map(at, split["final_sources"])))
        else:
            final_schema = spark_schema(schema_of(split["final_schema"]))
            frame = frame.mapInArrow(partial(_finish, pins), final_schema)
    names = split["column_names"]
    return _sorted_and_limited(frame, split).select(*map(at, range(len(names)))).toDF(*names)


def _read_partials(pins: Pins, positions: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in positions:
        for position in batch.column(0).to_pylist():
            shard, ticket = pins[position]
            yield from map(spark_batch, shard.partial_rows(ticket))


def _finish(pins: Pins, merged: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """A shard computes what follows the merge, so that it means what it does on one server."""
    task = TaskContext.get()
    shard, ticket = pins[task.partitionId() % len(pins) if task else 0]
    for batch in merged:
        yield from map(spark_batch, shard.final_rows(ticket, batch))


def _merged(partials: DataFrame, split: Message) -> DataFrame:
    group_count = split["group_count"]
    types = [spark_type(field.type) for field in schema_of(split["merged_schema"])][group_count:]
    measures = [
        _merge(merge["function"], [at(position) for position in merge["inputs"]], column_type)
        for merge, column_type in zip(split["merges"], types, strict=True)
    ]
    if not measures:
        return partials.distinct()
    return numbered(partials.groupBy(*map(at, range(group_count))).agg(*measures))


def _merge(function: str, inputs: list[Column], result_type: DataType) -> Column:
    value = inputs[0]
    match function:
        case "sum" | "sum_distinct":
            value = value.cast(result_type)
            total = f.try_sum(value) if function == "sum" else f.sum_distinct(value)
            overflow = f.lit(f"A sum over the shards overflows {result_type.simpleString()}.")
            return unless_lost(total, f.count(value) > 0, overflow)
        case "count_distinct":
            return f.count_distinct(value)
        case "list" | "list_distinct":
            texts = f.collect_list(value) if function == "list" else f.collect_set(value)
            return f.nullif(f.array_join(texts, ","), f.lit(""))
        case "pooled_variance":
            return _pooled_variance(*inputs)
        case "arg_min" | "arg_max":
            pairs = f.when(value.isNotNull(), f.struct(inputs[1].alias("k"), value.alias("v")))
            return (f.min(pairs) if function == "arg_min" else f.max(pairs))["v"]
        case "min" | "max" | "bit_and" | "bit_or" | "bit_xor":
            return f.call_function(function, value)
    raise NotSupportedError(f"The shards ask for the merge step {function}. Upgrade this client.")


def _pooled_variance(variance: Column, count: Column, mean: Column) -> Column:
    """Squares distances from the overall mean, so large values with a small spread lose nothing."""
    total = f.nullif(f.sum(count), f.lit(0))
    centre = f.sum(count * mean) / total
    part = f.struct(variance.alias("variance"), count.alias("count"), mean.alias("mean"))
    squares = f.aggregate(
        f.collect_list(f.when(count > 0, part)),
        f.lit(0.0),
        lambda so_far, p: so_far + p["count"] * (p["variance"] + (p["mean"] - centre) ** 2),
    )
    return squares / total


def _sorted_and_limited(frame: DataFrame, split: Message) -> DataFrame:
    if split["order"]:
        frame = frame.orderBy(*map(_sort_key, split["order"]))
    offset, limit = int(split["offset"]), int(split.get("limit", 0))
    if offset + limit > _MOST_SPARK_ROWS:
        raise NotSupportedError(f"Spark's LIMIT and OFFSET add up to at most {_MOST_SPARK_ROWS}.")
    if offset:
        frame = frame.offset(offset)
    return frame.limit(limit) if "limit" in split else frame


def _sort_key(key: Message) -> Column:
    column = at(key["column"])
    if key["descending"]:
        return column.desc_nulls_first() if key["nulls_first"] else column.desc_nulls_last()
    return column.asc_nulls_first() if key["nulls_first"] else column.asc_nulls_last()
