"""Orrery's columns in Spark's terms."""

import pyarrow as pa
from adbc_driver_manager import NotSupportedError
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as f

_PLAIN_TYPES = {
    pa.bool_(): types.BooleanType(),
    pa.int16(): types.ShortType(),
    pa.int32(): types.IntegerType(),
    pa.int64(): types.LongType(),
    pa.float32(): types.FloatType(),
    pa.float64(): types.DoubleType(),
    pa.string(): types.StringType(),
    pa.binary(): types.BinaryType(),
    pa.time64("us"): types.StringType(),
    pa.date32(): types.DateType(),
    pa.timestamp("us"): types.TimestampNTZType(),
    pa.timestamp("us", "UTC"): types.TimestampType(),
}


def spark_type(arrow_type: pa.DataType) -> types.DataType:
    if pa.types.is_decimal(arrow_type):
        return types.DecimalType(arrow_type.precision, arrow_type.scale)
    if pa.types.is_interval(arrow_type):
        raise NotSupportedError(
            "An interval cannot pass through Spark. Use extract(epoch FROM ...)."
        )
    if pa.types.is_list(arrow_type):
        return types.ArrayType(spark_type(arrow_type.value_type))
    return _PLAIN_TYPES[arrow_type]


def spark_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spark has no time of day, and takes its text, which sorts alike."""
    texts = {pa.time64("us"): pa.string(), pa.list_(pa.time64("us")): pa.list_(pa.string())}
    columns = [c.cast(texts[c.type]) if c.type in texts else c for c in batch.columns]
    return pa.record_batch(columns, names=batch.schema.names)


def spark_schema(schema: pa.Schema) -> types.StructType:
    return types.StructType([types.StructField(c.name, spark_type(c.type)) for c in schema])


def numbered(frame: DataFrame) -> DataFrame:
    """Names the columns as the server does, so that Spark never parses a user's name."""
    return frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))


def at(position: int) -> Column:
    return f.col(f"c{position}")


def unless_lost(result: Column, has_input: Column, error: Column) -> Column:
    """Fails where a `try_` function gave up, as ANSI mode would, whether or not it is on."""
    return f.when(result.isNull() & has_input, f.raise_error(error)).otherwise(result)
