"""Turns Arrow results into pandas frames that hold every value exactly."""

from contextlib import suppress

import pandas
import pyarrow as pa

from orrery.rows import check_years, needs_objects, values_of, with_finite_times

_NULLABLE = {
    pa.bool_(): pandas.BooleanDtype(),
    pa.int16(): pandas.Int16Dtype(),
    pa.int32(): pandas.Int32Dtype(),
    pa.int64(): pandas.Int64Dtype(),
}


def frame_of(table: pa.Table) -> pandas.DataFrame:
    frame = pandas.DataFrame(dict(enumerate(map(_series_of, table.schema, table.columns))))
    frame.columns = table.column_names
    return frame


def _series_of(field: pa.Field, column: pa.ChunkedArray) -> pandas.Series:
    if needs_objects(field):
        return pandas.Series(values_of(field, column.combine_chunks()), dtype=object)
    if pa.types.is_decimal(field.type) and field.type.scale == 0:
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
        if column.type != pa.int64():
            integers = [None if value is None else int(value) for value in column.to_pylist()]
            return pandas.Series(integers, dtype=object)
    elif pa.types.is_date(field.type) or pa.types.is_timestamp(field.type):
        column = with_finite_times(column.combine_chunks())
        if pa.types.is_date(field.type):
            check_years(field.name, column)
    return column.to_pandas(types_mapper=_NULLABLE.get if column.null_count else None)
