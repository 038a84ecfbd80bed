import uuid
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import date
from typing import Any
from weakref import WeakSet

import adbc_driver_flightsql
from adbc_driver_flightsql import DatabaseOptions
from adbc_driver_manager import AdbcConnection, AdbcDatabase, dbapi

from orrery.access import Access, FilePath
from orrery.cursor import Cursor, LoadMode
from orrery.errors import classified_errors
from orrery.loading import with_options
from orrery.proxies import driver_address
from orrery.report import LoadReport

DEFAULT_ADDRESS = "127.0.0.1:7654"
# A row never spans messages, and may take 64 MiB.
_MAX_MESSAGE_BYTES = 65 << 20


class Connection(dbapi.Connection):
    """With `autocommit`, each statement commits by itself unless BEGIN has been executed.

    Without it, the first statement begins a transaction, which lasts until `commit` or `rollback`.
    """

    def __init__(self, database: AdbcDatabase, connection: AdbcConnection) -> None:
        self._open_cursors: WeakSet[Cursor] = WeakSet()
        self._commits_each = True
        # A cookie in the driver names the transaction. All that is known here is what has been run.
        self._has_begun = self._may_have_begun = False
        # The driver's own transactions leave it unusable after a commit has failed.
        super().__init__(database, connection, autocommit=True)

    @property
    def autocommit(self) -> bool:
        return self._commits_each

    @autocommit.setter
    def autocommit(self, value: bool) -> None:
        """Turning it on commits what is open."""
        if value and not self._commits_each:
            self.commit()
        self._commits_each = value

    def commit(self) -> None:
        self._end("COMMIT")

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def before_statement(self) -> None:
        """For its cursors. BEGIN does nothing within a transaction that SQL has left open."""
        if not self._commits_each and not self._has_begun:
            self._control("BEGIN")
            self._has_begun = self._may_have_begun = True

    def after_statement_without_result(self) -> None:
        """For its cursors. It may have been BEGIN, COMMIT or ROLLBACK."""
        self._has_begun, self._may_have_begun = False, True

    def _end(self, statement: str) -> None:
        if self._may_have_begun:
            self._has_begun = False
            self._control(statement)
            self._may_have_begun = False

    def _control(self, statement: str) -> None:
        with dbapi.Cursor(self) as cursor, classified_errors():
            cursor.execute(statement)

    def cursor(self, *, adbc_stmt_kwargs: Mapping[str, Any] | None = None) -> Cursor:
        cursor = Cursor(self, adbc_stmt_kwargs)
        self._open_cursors.add(cursor)
        return cursor

    def execute(
        self,
        operation: bytes | str,
        parameters: Any = None,
        *,
        adbc_stmt_kwargs: Mapping[str, Any] | None = None,
    ) -> Cursor:
        """Runs one statement on a new cursor."""
        return self.cursor(adbc_stmt_kwargs=adbc_stmt_kwargs).execute(operation, parameters)

    def load(
        self,
        table: str,
        data: Any,
        *,
        schema: str | None = None,
        mode: LoadMode = "append",
        strict: bool = False,
        round: bool = False,
        batch_id: str = "",
        as_of: date | str = "",
        replace_where: str = "",
    ) -> LoadReport:
        """Loads all the rows or none, matching columns by name, and returns how many there were.

        `table` may be `schema.name` if no `schema` is given.
        `data` is a data frame, a dict of columns, or anything that exports an Arrow stream.
        The options are those of `orrery load`. A `batch_id` that was loaded before gives 0.
        """
        options = {
            "strict": str(strict),
            "round": str(round),
            "report": uuid.uuid4().hex,
            "batch_id": batch_id,
            "as_of": str(as_of),
            "replace_where": replace_where,
        }
        with self.cursor() as cursor:
            cursor.adbc_ingest(table, with_options(data, options), mode, db_schema_name=schema)
            return LoadReport.fetch(cursor, options["report"])

    def close(self) -> None:
        for cursor in self._open_cursors:
            cursor.close()
        with suppress(dbapi.Error):  # A server that is away rolls back by itself.
            self.rollback()
        self._may_have_begun = False
        super().close()


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    token: str | None = None,
    tls: bool = False,
    tls_ca: FilePath | None = None,
    tls_certificate: FilePath | None = None,
    tls_key: FilePath | None = None,
    time_zone: str | None = None,
    timeout: float | None = None,
    autocommit: bool = True,
) -> Connection:
    """Connects to `HOST:PORT`.

    Any of the PEM files implies `tls`; without `tls_ca` the system's authorities are trusted.
    `timeout` is the deadline of each call to the server, in seconds.
    """
    access = Access.read(token, tls, tls_ca, tls_certificate, tls_key, time_zone, timeout)
    connection = open_connection(address, access)
    connection.autocommit = autocommit
    return connection


def open_connection(address: str, access: Access) -> Connection:
    dialed = driver_address(address, access.tls)
    options = {
        DatabaseOptions.AUTHORITY.value: None if dialed == address else address,
        DatabaseOptions.WITH_COOKIE_MIDDLEWARE.value: "true",
        DatabaseOptions.WITH_MAX_MSG_SIZE.value: _MAX_MESSAGE_BYTES,
        DatabaseOptions.TLS_ROOT_CERTS.value: access.ca,
        DatabaseOptions.MTLS_CERT_CHAIN.value: access.certificate,
        DatabaseOptions.MTLS_PRIVATE_KEY.value: access.key,
        DatabaseOptions.TIMEOUT_QUERY.value: access.timeout,
        DatabaseOptions.TIMEOUT_FETCH.value: access.timeout,
        DatabaseOptions.TIMEOUT_UPDATE.value: access.timeout,
    }
    for name, value in access.headers().items():
        options[DatabaseOptions.RPC_CALL_HEADER_PREFIX.value + name] = value
    given = {name: str(value) for name, value in options.items() if value is not None}

    with ExitStack() as on_failure:
        database = adbc_driver_flightsql.connect(access.uri(dialed), given)
        on_failure.callback(database.close)
        connection = Connection(database, AdbcConnection(database))
        on_failure.pop_all()
    return connection
