"""Opens the ADBC driver on one server."""

from contextlib import ExitStack, suppress

import adbc_driver_flightsql
from adbc_driver_flightsql import DatabaseOptions
from adbc_driver_manager import AdbcConnection, AdbcDatabase, Error, dbapi

from orrery.access import Access
from orrery.proxies import driver_address

# A row never spans messages, and may take 64 MiB.
_MAX_MESSAGE_BYTES = 65 << 20


class DriverCursor(dbapi.Cursor):
    """The driver's cursor, which closes even if its server has gone."""

    def close(self) -> None:
        self._clear()
        self._close_statement()
        self._closed = True

    def _close_statement(self) -> None:
        if not self._closed:
            with suppress(Error):  # A server that is away forgets it by itself.
                self._stmt.close()


def timeout_options(seconds: float | None) -> dict[str, str]:
    """For a database, a connection or a statement."""
    kinds = (
        DatabaseOptions.TIMEOUT_QUERY,
        DatabaseOptions.TIMEOUT_FETCH,
        DatabaseOptions.TIMEOUT_UPDATE,
    )
    return {kind.value: str(seconds or 0) for kind in kinds}


def open_driver(
    address: str, access: Access, timeout: float | None
) -> tuple[AdbcDatabase, AdbcConnection]:
    dialed = driver_address(address, access.tls)
    options = {
        DatabaseOptions.AUTHORITY.value: None if dialed == address else address,
        DatabaseOptions.WITH_COOKIE_MIDDLEWARE.value: "true",
        DatabaseOptions.WITH_MAX_MSG_SIZE.value: _MAX_MESSAGE_BYTES,
        DatabaseOptions.TLS_ROOT_CERTS.value: access.ca,
        DatabaseOptions.MTLS_CERT_CHAIN.value: access.certificate,
        DatabaseOptions.MTLS_PRIVATE_KEY.value: access.key,
        **timeout_options(timeout),
    }
    for name, value in access.headers().items():
        options[DatabaseOptions.RPC_CALL_HEADER_PREFIX.value + name] = value
    given = {name: str(value) for name, value in options.items() if value is not None}

    with ExitStack() as on_failure:
        database = adbc_driver_flightsql.connect(access.uri(dialed), given)
        on_failure.callback(database.close)
        connection = AdbcConnection(database)
        on_failure.pop_all()
    return database, connection
