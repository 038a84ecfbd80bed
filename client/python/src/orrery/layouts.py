"""Gives Arrow columns the plain layouts that the driver can send and the server can read."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from orrery.documents import json_array


def plain_schema(schema: pa.Schema) -> pa.Schema:
    fields = [field.with_type(_plain(pa.nulls(0, field.type)).type) for field in schema]
    return pa.schema(fields, schema.metadata)


def plain_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([_plain(column) for column in batch.columns], schema=schema)


def _plain(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _decoded(column.dictionary, column.indices)
    if pa.types.is_run_end_encoded(kind):
        return _plain(pc.run_end_decode(column))
    if pa.types.is_string_view(kind):
        # A slice of views would take all the text of its column along.
        return column.cast(pa.large_string())
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if pa.types.is_binary_view(kind):
        return column.cast(pa.large_binary())
    if isinstance(kind, pa.BaseExtensionType):
        return _from_extension(column)
    if _is_list(kind) and not pa.types.is_nested(kind.value_type):
        return _plain_lists(column)
    if pa.types.is_nested(kind) and not pa.types.is_union(kind):
        return json_array("A nested column", [_document(kind, v) for v in column.to_pylist()])
    return column


def _decoded(dictionary: pa.Array, indices: pa.Array) -> pa.Array:
    """Converts only the entries in use, since each slice of a column has its whole dictionary."""
    if pa.types.is_string_view(dictionary.type):
        used = pc.unique(indices).drop_null()
        entries = pa.array([dictionary[at].as_py() for at in used.to_pylist()], pa.large_string())
        return entries.take(pc.index_in(indices, used))
    return _plain(dictionary.take(indices))


def _is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_field") and not pa.types.is_map(kind)


def _plain_lists(column: pa.Array) -> pa.Array:
    """Takes only the elements in use, which a slice or a view would not."""
    ends = pc.cumulative_sum(pc.list_value_length(column).fill_null(0).cast(pa.int64()))
    offsets = pa.concat_arrays([pa.array([0], pa.int64()), ends])
    return pa.LargeListArray.from_arrays(offsets, _plain(column.flatten()), mask=column.is_null())


def _document(kind: pa.DataType, value: Any) -> Any:
    """PyArrow gives a map as a list of pairs."""
    if value is None:
        return None
    if pa.types.is_map(kind):
        return {key: _document(kind.item_type, item) for key, item in value}
    if pa.types.is_struct(kind):
        return {field.name: _document(field.type, value[field.name]) for field in kind}
    return [_document(kind.value_type, item) for item in value] if _is_list(kind) else value


def _from_extension(column: pa.ExtensionArray) -> pa.Array:
    match column.type.extension_name:
        case "arrow.bool8":
            return column.storage.cast(pa.bool_())
        case "pandas.interval" | "pandas.period":
            values = column.type.to_pandas_dtype().__from_arrow__(column)
            missing = column.is_null().to_numpy(zero_copy_only=False) | values.isna()
            return pa.array([str(value) for value in values], pa.string(), mask=missing)
    return column
