from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, Self

import pyarrow as pa
from adbc_driver_manager import AdbcStatement, Error

from orrery.driver import DriverCursor, timeout_options
from orrery.errors import classified_errors
from orrery.loading import ingest_stream, upload_stream
from orrery.names import find_table
from orrery.parameters import checked_rows, is_arrow, parameter_batch
from orrery.rows import Row, rows_of

if TYPE_CHECKING:
    import pandas

    from orrery.connection import Connection

LoadMode = Literal["append", "create", "create_append", "replace"]
_PARTING_SECONDS = 0.1
_COLUMNS = """SELECT lower(column_name) FROM information_schema.columns
              WHERE table_schema = ? AND table_name = ?"""


class Cursor(DriverCursor):
    """Parameters are `?` or `$1`, and their values a sequence or Arrow data.

    The first row that is fetched brings the whole result into memory, in Arrow's form.
    `fetch_record_batch` streams it instead.
    """

    _conn: "Connection"
    _table: pa.Table | None = None
    _rows: Iterator[Row] | None = None
    _fetched_count = 0
    _has_parameters = False
    # Runs the query again, for as long as none of its rows has been given out.
    _ask_again: Callable[[Error], bool] | None = None

    def __init__(self, conn: "Connection", options: Mapping[str, Any] | None = None) -> None:
        super().__init__(conn, options)
        self._options = options or {}
        self._driver = conn.adbc_connection

    @property
    def description(self) -> list[Row] | None:
        """None after a write without RETURNING. A column's type code is its Arrow type."""
        return super().description or None

    @property
    def notices(self) -> list[str]:
        """What the server had to say about the last `execute`, such as that it did nothing."""
        # Only a statement that writes has a count, or anything to say.
        if self._results is None or self.rowcount < 0:
            return []
        metadata = self._results.reader.schema.metadata or {}
        return str(metadata.get(b"orrery.notice", b"").decode()).splitlines()

    @property
    def rownumber(self) -> int | None:
        return None if super().rownumber is None else self._fetched_count

    def execute(self, operation: bytes | str, parameters: Any = None) -> Self:
        self._clear()
        is_stream = is_arrow(parameters)
        if is_stream:
            parameters = upload_stream(parameters)
        elif parameters is not None:
            (row,) = checked_rows([parameters])
            parameters = parameter_batch([row]) if row else None
        router = self._conn.router
        if router and is_stream:
            parameters = parameters.read_all()  # A second attempt needs them too.

        def attempt() -> None:
            super(Cursor, self).execute(operation, parameters)
            if router and "set_config" in str(operation).lower():
                self._whole_result()  # It takes effect only as its row is sent.

        with self._running(parameters):
            if self._send(operation, attempt) and router:
                count = router.statement_count
                self._ask_again = lambda error: (
                    router.may_run_again(count, error) and self._send(operation, attempt)
                )
        return self

    def executemany(self, operation: bytes | str, seq_of_parameters: Any) -> None:
        """Outside a transaction, only a plain INSERT is one commit for all the rows."""
        self._clear()
        if is_arrow(seq_of_parameters):
            runs = [upload_stream(seq_of_parameters)]
        else:
            rows = checked_rows([()] if seq_of_parameters is None else seq_of_parameters)
            runs = [parameter_batch(rows)] if any(rows) else [None] * len(rows)
        row_count = 0
        for parameters in runs:
            with self._running(parameters):
                self._send(operation, partial(super().executemany, operation, parameters))
            row_count += self.rowcount
        self._rowcount = row_count

    def adbc_ingest(
        self, table_name: str, data: Any, mode: LoadMode = "create", **options: Any
    ) -> int:
        """pandas' `to_sql` calls this, so it takes the layouts that `Connection.load` does."""

        def takes_column(name: str) -> bool:
            table = find_table(self, table_name, options.get("db_schema_name"))
            return table is None or (name,) in self.execute(_COLUMNS, table).fetchall()

        self._conn.before_statement()
        with classified_errors():
            rows = ingest_stream(data, takes_column)

        def attempt() -> None:
            self._rowcount = super(Cursor, self).adbc_ingest(table_name, rows, mode, **options)

        place = "pg_temp" if options.get("temporary") else options.get("db_schema_name")
        self._send(f"COPY {place}.{table_name}", attempt)
        return self._rowcount

    def executescript(self, operation: str) -> None:
        self._send(operation, partial(super().executescript, operation))

    def fetch_record_batch(self) -> pa.RecordBatchReader:
        self._ask_again = None
        return super().fetch_record_batch()

    def fetchone(self) -> Row | None:
        return next(iter(self._take(1)), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return self._take(self.arraysize if size is None else size)

    def fetchall(self) -> list[Row]:
        return self._take(None)

    def fetch_arrow_table(self) -> pa.Table:
        """The rows that have not been fetched yet."""
        rest = self._whole_result().slice(self._fetched_count)
        self._fetched_count += rest.num_rows
        self._table, self._rows = rest.schema.empty_table(), iter(())
        return rest

    def fetch_df(self) -> "pandas.DataFrame":
        from orrery.frames import frame_of  # pandas is optional.

        return frame_of(self.fetch_arrow_table())

    def _clear(self) -> None:
        """The base class calls this whenever it drops a result."""
        self._table, self._rows, self._fetched_count = None, None, 0
        self._ask_again = None
        super()._clear()

    def _send(self, operation: bytes | str, attempt: Callable[[], object]) -> bool:
        def attempt_there() -> None:
            if self._conn.router and not self._closed:
                self._follow_connection()
            with classified_errors():
                attempt()

        return self._conn.send(operation if isinstance(operation, str) else "", attempt_there)

    def _follow_connection(self) -> None:
        self._last_query = None  # The server may have restarted since it was prepared.
        if self._driver is not self._conn.adbc_connection:
            self._clear()
            self._stmt.set_options(**timeout_options(_PARTING_SECONDS))
            self._close_statement()
            self._driver = self._conn.adbc_connection
            self._stmt = AdbcStatement(self._driver)
            self._stmt.set_options(**self._options)

    @contextmanager
    def _running(self, parameters: Any) -> Iterator[None]:
        """The driver keeps parameters, and a failure to prepare, until its statement changes."""
        if self._has_parameters and parameters is None:
            self._last_query = None
        self._has_parameters = parameters is not None
        self._rowcount = -1
        self._conn.before_statement()
        try:
            yield
        except BaseException:
            self._last_query = None
            raise
        finally:
            if self.description is None:
                self._conn.after_statement_without_result()

    def _whole_result(self) -> pa.Table:
        if self._table is None:
            try:
                with classified_errors():
                    self._table = super().fetch_arrow_table()
            except Error as error:
                if not (self._ask_again and self._ask_again(error)):
                    raise
                return self._whole_result()
        return self._table

    def _take(self, count: int | None) -> list[Row]:
        if self._rows is None:
            self._rows = rows_of(self._whole_result().slice(self._fetched_count))
        try:
            rows = list(islice(self._rows, count))
        except Exception:
            # A generator that has raised would pass for the end of the rows.
            self._rows = None
            raise
        self._fetched_count += len(rows)
        return rows
