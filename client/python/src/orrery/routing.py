"""Chooses the server for each statement of a connection that has several."""

import re
from collections.abc import Callable
from contextlib import suppress

from adbc_driver_manager import AdbcStatusCode, Error, OperationalError, ProgrammingError

from orrery.errors import ConflictError, is_unavailable, trailers_of
from orrery.servers import Link, Servers

Attempt = Callable[[Link], None]

_QUERIES = {"select", "with", "values", "table", "show", "explain"}
_CHANGES = {
    *("into", "update", "delete", "create", "refresh", "execute"),
    *("set_config", "pg_cancel_backend", "pg_terminate_backend"),
}
_COMMENT_MARK = re.compile(r"/\*|\*/")
_BLANK = re.compile(r"(?:[\s(]+|--[^\r\n]*)*+")
_ENDING = re.compile(r"(commit|end|rollback|abort)\b(?! to\b| and chain\b)")


def words_of(sql: str) -> list[str]:
    """From the first keyword on, and with those in strings and later comments."""
    position = 0
    while blank := _BLANK.match(sql, position):
        position = blank.end()
        if not sql.startswith("/*", position):
            break
        depth = 0
        for mark in _COMMENT_MARK.finditer(sql, position):
            depth += 1 if mark[0] == "/*" else -1
            if depth == 0:
                position = mark.end()
                break
        else:
            return []
    return re.findall(r"[a-z_]+", sql[position:].lower())


class Router:
    """A query goes to the first server that is up, and anything else once to the primary.

    A transaction or a temporary table holds the connection to its server. If that is lost, every
    statement fails until the user has given them up.
    """

    def __init__(self, servers: Servers) -> None:
        self.servers = servers
        self.link = next(servers.readers())
        self.statement_count = 0
        self._has_transaction = self._has_tables = self._may_have_tables = False
        self._has_lost_home = False

    def run(self, sql: str, attempt: Attempt) -> bool:
        """Returns whether it was a query, which any server could answer again."""
        self.statement_count += 1
        words = words_of(sql)
        first = words[0] if words else ""
        opening = " ".join(word for word in words[:5] if word not in ("work", "transaction"))
        ends = bool(_ENDING.match(opening))
        rolls_back = ends and first in ("rollback", "abort")
        discards = re.match(r"discard (temp|all)", opening) and not self._has_transaction
        is_query = first in _QUERIES and _CHANGES.isdisjoint(words)
        self._may_have_tables |= not is_query and "temp" in sql.lower()

        if self._is_held and not self._has_lost_home:
            try:
                self._run_on(self.link, attempt, first, ends, is_query)
                return False
            except Error as error:
                if not (is_unavailable(error) and (rolls_back or discards)):
                    raise
        if self._has_lost_home:
            self._give_up(ends, rolls_back, bool(discards))
        if is_query or rolls_back:
            self._read(attempt)
            return is_query
        self._run_on(self.servers.primary(or_replica=True), attempt, first, ends, is_query)
        return False

    def may_run_again(self, number: int, error: Error) -> bool:
        """For a query whose rows failed to come. `number` is its `statement_count`: after another
        statement, the session may no longer be the one that it was asked in."""
        return number == self.statement_count and self.servers.is_lost(self.link.address, error)

    @property
    def _is_held(self) -> bool:
        return self._has_transaction or self._has_tables

    def _give_up(self, ends: bool, rolls_back: bool, discards: bool) -> None:
        had_transaction = self._has_transaction
        self._has_transaction &= not ends
        self._has_tables &= not discards
        self._has_lost_home = self._is_held
        if had_transaction and not rolls_back:
            problem = "The transaction was lost with its server. Roll back, and run it again."
        elif self._has_tables and not rolls_back:
            problem = (
                "The session's temporary tables were lost with their server. "
                "Send DISCARD TEMP to go on without them."
            )
        else:
            return
        raise ConflictError(problem, status_code=AdbcStatusCode.INVALID_STATE)

    def _read(self, attempt: Attempt) -> None:
        for link in self.servers.readers():
            self.link = link
            try:
                return attempt(link)
            except Error as error:
                if not self.servers.is_lost(link.address, error):
                    raise

    def _run_on(self, link: Link, attempt: Attempt, first: str, ends: bool, is_query: bool) -> None:
        self.link = link
        try:
            try:
                attempt(link)
            except Error as error:
                # A COMMIT that fails ends its transaction too, unless it could not be parsed.
                if ends and not isinstance(error, ProgrammingError):
                    self._has_transaction = False
                if not is_unavailable(error) and not is_query:
                    with suppress(Error):  # Some rows of parameters may have been committed.
                        self._note_changes()
                raise
            self._has_transaction = first in ("begin", "start") or (
                self._has_transaction and not ends
            )
            if not is_query:
                self._note_changes()
        except Error as error:
            if is_unavailable(error):
                self.servers.note_failure(link.address, error)
                self._has_lost_home = self._is_held
            elif "orrery-primary" in trailers_of(error):
                raise OperationalError(
                    f"No primary was up, so nothing was written. {link.address} says: {error}",
                    status_code=AdbcStatusCode.IO,
                ) from None
            raise

    def _note_changes(self) -> None:
        if self._has_transaction:
            return
        settings = self.servers.note_changes(self.link)
        if self._may_have_tables or self._has_tables or "temp" in settings["search_path"]:
            ((schema,),) = self.link.ask("SELECT pg_my_temp_schema()::bigint")
            self._has_tables, self._may_have_tables = schema != 0, False
