import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any
from weakref import WeakSet

from adbc_driver_manager import AdbcConnection, AdbcDatabase, dbapi

from orrery.access import Access, FilePath
from orrery.cursor import Cursor, LoadMode
from orrery.driver import open_driver
from orrery.errors import classified_errors
from orrery.loading import with_options
from orrery.report import LoadReport
from orrery.routing import Router
from orrery.servers import Link, Servers, split_addresses

DEFAULT_ADDRESS = "127.0.0.1:7654"


class Connection(dbapi.Connection):
    """With `autocommit`, each statement commits by itself unless BEGIN has been executed.

    Without it, the first statement begins a transaction, which lasts until `commit` or `rollback`.
    """

    def __init__(
        self, database: AdbcDatabase, connection: AdbcConnection, router: Router | None = None
    ) -> None:
        self.router = router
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

    def send(self, sql: str, attempt: Callable[[], object]) -> bool:
        """For its cursors. Returns whether another server could be asked the same."""
        if self.router is None:
            attempt()
            return False

        def attempt_on(link: Link) -> None:
            self._conn, self._db = link.driver.adbc_connection, link.driver._db
            attempt()

        return self.router.run(sql, attempt_on)

    def _end(self, statement: str) -> None:
        if self._may_have_begun:
            self._has_begun = False
            self._control(statement)
            self._may_have_begun = False

    def _control(self, statement: str) -> None:
        def attempt() -> None:
            with dbapi.Cursor(self) as cursor, classified_errors():
                cursor.execute(statement)

        self.send(statement, attempt)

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
        if self.router is None:
            super().close()
        else:
            self.router.servers.close()
            self._closed = True


def connect(
    address: str | Sequence[str] = DEFAULT_ADDRESS,
    *,
    token: str | None = None,
    tls: bool = False,
    tls_ca: FilePath | None = None,
    tls_certificate: FilePath | None = None,
    tls_key: FilePath | None = None,
    time_zone: str | None = None,
    timeout: float | None = None,
    autocommit: bool = True,
    read_own_writes: bool = True,
) -> Connection:
    """Connects to `HOST:PORT`, or to a list of a primary and its replicas.

    Any of the PEM files implies `tls`; without `tls_ca` the system's authorities are trusted.
    `timeout` is the deadline of each call to the server, in seconds.
    Without `read_own_writes`, a replica may answer before it has this connection's last commit.
    """
    access = Access.read(token, tls, tls_ca, tls_certificate, tls_key, time_zone, timeout)
    addresses = split_addresses(address)
    if len(addresses) == 1:
        connection = open_connection(addresses[0], access)
    else:
        servers = Servers(addresses, access, read_own_writes)
        try:
            router = Router(servers)
        except BaseException:
            servers.close()
            raise
        driver = router.link.driver
        connection = Connection(driver.adbc_database, driver.adbc_connection, router)
    connection.autocommit = autocommit
    return connection


def open_connection(address: str, access: Access) -> Connection:
    return Connection(*open_driver(address, access, access.timeout))
