"""Turns what `Connection.load` is given into a stream of messages that the server accepts."""

import sys
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import pyarrow as pa

_MESSAGE_BYTES = 4 << 20


def load_stream(data: Any, options: Mapping[str, str]) -> pa.RecordBatchReader:
    """The options travel in the schema, because the driver has no other place for them."""
    source = pa.RecordBatchReader.from_stream(_as_arrow(data))
    metadata = {f"orrery.{name}": value for name, value in options.items()}
    parts = (part for batch in source for part in message_sized(batch))
    # The driver sends not even the command until it has a batch.
    empty = pa.RecordBatch.from_pylist([], source.schema)
    schema = source.schema.with_metadata(metadata)
    return pa.RecordBatchReader.from_batches(schema, chain([empty], parts))


def _as_arrow(data: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        has_named_index = any(name is not None for name in data.index.names)
        return pa.Table.from_pandas(data, preserve_index=has_named_index)
    return pa.table(data) if isinstance(data, Mapping) else data


def message_sized(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    part_rows = max(1, batch.num_rows * _MESSAGE_BYTES // max(batch.nbytes, 1))
    for first in range(0, batch.num_rows, part_rows):
        yield batch.slice(first, part_rows)
