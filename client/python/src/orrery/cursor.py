from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, ProgrammingError, dbapi

from orrery.errors import classified_errors
from orrery.rows import Row, rows_of

if TYPE_CHECKING:
    import pandas


class Cursor(dbapi.Cursor):
    """Parameters are `?` or `$1`, and their values a sequence or Arrow data.

    The first row that is fetched brings the whole result into memory, in Arrow's form.
    `fetch_record_batch` streams it instead.
    """

    _rows: Iterator[Row] | None = None

    @property
    def description(self) -> list[Row] | None:
        """None after a statement that writes. A column's type code is its Arrow type."""
        return super().description or None

    def execute(self, operation: bytes | str, parameters: Any = None) -> Self:
        _refuse_names(parameters)
        self._rows = None
        with classified_errors():
            return super().execute(operation, parameters)

    def executemany(self, operation: bytes | str, seq_of_parameters: Any) -> None:
        """A plain INSERT is one commit for all the rows; other statements commit each."""
        if isinstance(seq_of_parameters, list | tuple | Iterator):
            seq_of_parameters = list(seq_of_parameters)
            for parameters in seq_of_parameters:
                _refuse_names(parameters)
        self._rows = None
        with classified_errors():
            super().executemany(operation, seq_of_parameters)

    def fetchone(self) -> Row | None:
        return next(self._remaining_rows(), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return list(islice(self._remaining_rows(), self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        return list(self._remaining_rows())

    def fetch_arrow_table(self) -> pa.Table:
        with classified_errors():
            return super().fetch_arrow_table()

    def fetch_df(self) -> "pandas.DataFrame":
        frame: pandas.DataFrame = self.fetch_arrow_table().to_pandas()
        return frame

    def _remaining_rows(self) -> Iterator[Row]:
        if self._rows is None:
            self._rows = rows_of(self.fetch_arrow_table())
        return self._rows


def _refuse_names(parameters: Any) -> None:
    if isinstance(parameters, Mapping):
        raise ProgrammingError(
            "Parameters have positions, not names. Write ? or $1, and pass a sequence.",
            status_code=AdbcStatusCode.INVALID_ARGUMENT,
        )
