"""Finds which of a primary and its replicas is up, and which is the primary."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from adbc_driver_flightsql import ConnectionOptions
from adbc_driver_manager import AdbcStatusCode, Error, OperationalError, ProgrammingError, dbapi

from orrery.access import Access
from orrery.driver import DriverCursor, open_driver, timeout_options
from orrery.errors import is_unavailable

_PROBE_SECONDS = 3
# The driver asks what the server supports, and goes on without an answer.
_GREETING_SECONDS = 0.25
# A machine that vanishes closes no connection, so after a pause it is asked first.
_FRESH_SECONDS = 1
_AVOIDED_SECONDS = 5
_MIN_COMMIT = ConnectionOptions.RPC_CALL_HEADER_PREFIX.value + "orrery-min-commit"
_UNANSWERED = {AdbcStatusCode.TIMEOUT, AdbcStatusCode.CANCELLED}
_SERVERS_OWN = {"last_commit", "in_hot_standby", "transaction_read_only", "database_id"}


def split_addresses(addresses: str | Sequence[str]) -> list[str]:
    listed = addresses.split(",") if isinstance(addresses, str) else addresses
    split = [address.strip() for address in listed]
    if not split or not all(split):
        raise ProgrammingError(
            f"The list of servers {addresses!r} has an empty address. Write HOST:PORT,HOST:PORT.",
            status_code=AdbcStatusCode.INVALID_ARGUMENT,
        )
    return split


class Link:
    """A session on one server."""

    def __init__(self, address: str, access: Access) -> None:
        self.address = address
        self.driver = dbapi.Connection(
            *open_driver(address, access, _GREETING_SECONDS), autocommit=True
        )
        self.driver.adbc_connection.set_options(**timeout_options(access.timeout))
        self.defaults: Mapping[str, str] = {}
        self.is_primary = False
        self.fresh_until = 0.0
        self.has_commit = ""

    def ask(self, sql: str, parameters: Sequence[str] = (), commit: str = "") -> list[Any]:
        """For small questions, which a server that is well answers at once."""
        options = timeout_options(_PROBE_SECONDS) | ({_MIN_COMMIT: commit} if commit else {})
        with DriverCursor(self.driver, options) as cursor:
            columns = cursor.execute(sql, parameters).fetch_arrow_table().to_pydict()
        return list(zip(*columns.values(), strict=True))

    def settings(self, commit: str = "") -> dict[str, str]:
        return {name: value for name, value, *_ in self.ask("SHOW ALL", commit=commit)}

    def close(self) -> bool:
        """False while a cursor still uses it."""
        try:
            self.driver.close()
        except RuntimeError:
            return False
        return True


class Servers:
    """Each server's session gets the same settings, and is at least at `own_commit`."""

    def __init__(self, addresses: Sequence[str], access: Access, read_own_writes: bool) -> None:
        self._addresses = list(addresses)
        self._access = access
        self._read_own_writes = read_own_writes
        self._links: dict[str, Link] = {}
        self._retired: list[Link] = []
        self._avoided_until = dict.fromkeys(addresses, 0.0)
        self._primary = ""
        self._database_id = ""
        self._own_commit = ""
        self._settings: Mapping[str, str] = {}
        self._problems: list[str] = []

    def readers(self) -> Iterator[Link]:
        """Those that are up, best first. Asking for one more than there are raises."""
        self._problems = []
        for address in self._in_order():
            link = self._links.get(address)
            if not (
                link and link.fresh_until > time.monotonic() and link.has_commit == self._own_commit
            ):
                link = self._probe(address)
            if link:
                yield link
        raise self._unavailable("No server can answer.")

    def primary(self, or_replica: bool = False) -> Link:
        self._problems = []
        replicas = []
        for address in sorted(self._in_order(), key=lambda other: other != self._primary):
            if link := self._probe(address):
                if link.is_primary:
                    return link
                replicas.append(link)
                self._problems.append(f"The server at {address} is a replica.")
        if replicas and or_replica:
            return replicas[0]
        raise self._unavailable("No primary is up, so nothing was sent.")

    def is_lost(self, address: str, error: Error) -> bool:
        """Whether a read failed because its server has gone."""
        if is_unavailable(error):
            self.note_failure(address, error)
            return True
        # An admin may cancel a call, and so does gRPC itself as a server shuts down.
        return error.status_code == AdbcStatusCode.CANCELLED and not self._probe(address)

    def note_failure(self, address: str, error: Exception) -> None:
        """A new link is made next time, since the driver waits ever longer to reconnect."""
        self._problems.append(f"The server at {address} is not available: {error}")
        self._avoided_until[address] = time.monotonic() + _AVOIDED_SECONDS
        if link := self._links.get(address):
            link.driver.adbc_connection.set_options(**timeout_options(0.001))
            self._retire(address)

    def note_changes(self, link: Link) -> Mapping[str, str]:
        """After a statement that may have written or changed settings. Returns all settings."""
        now = link.settings()
        if self._read_own_writes and link.is_primary:
            self._own_commit = link.has_commit = now["last_commit"]
        changed = {
            name: value
            for name, value in now.items()
            if name not in _SERVERS_OWN and value != link.defaults.get(name)
        }
        if changed != self._settings:
            self._settings = changed
            for address in self._links.keys() - {link.address}:
                self._retire(address)
        return now

    def close(self) -> None:
        for address in list(self._links):
            self._retire(address)
        self._close_retired()

    def _in_order(self) -> list[str]:
        now = time.monotonic()
        return sorted(self._addresses, key=lambda address: self._avoided_until[address] > now)

    def _probe(self, address: str) -> Link | None:
        try:
            link = self._links.get(address) or Link(address, self._access)
            self._links[address] = link
            settings = link.settings(self._own_commit)
            self._check_database(address, settings.get("database_id", ""))
            if not link.defaults:
                for name, value in self._settings.items():
                    link.ask("SELECT set_config(?, ?, false)", [name, value])
                link.defaults = settings
        except Error as error:
            if is_unavailable(error) or error.status_code in _UNANSWERED:
                self.note_failure(address, error)
                return None
            if error.status_code == AdbcStatusCode.NOT_FOUND:
                self._own_commit = ""  # A failover has lost it, which is said once.
            raise
        link.is_primary = settings["in_hot_standby"] == "off"
        link.fresh_until = time.monotonic() + _FRESH_SECONDS
        link.has_commit = self._own_commit
        self._avoided_until[address] = 0
        if link.is_primary:
            self._primary = address
        return link

    def _check_database(self, address: str, database_id: str) -> None:
        self._database_id = self._database_id or database_id
        if database_id != self._database_id:
            raise ProgrammingError(
                f"The server at {address} holds another database than the others. "
                "List only a primary and its replicas.",
                status_code=AdbcStatusCode.INVALID_ARGUMENT,
            )

    def _retire(self, address: str) -> None:
        self._retired.append(self._links.pop(address))
        self._close_retired()

    def _close_retired(self) -> None:
        retired, self._retired = self._retired, []
        for link in retired:
            with suppress(Error):
                if not link.close():
                    self._retired.append(link)

    def _unavailable(self, problem: str) -> OperationalError:
        return OperationalError(
            "\n".join([problem, *self._problems]), status_code=AdbcStatusCode.IO
        )
