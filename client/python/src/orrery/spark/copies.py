"""Chooses among the servers of a shard that has replicas."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from adbc_driver_manager import Error

from orrery.servers import Link, Servers, split_addresses
from orrery.spark.shard import Shard, ShardUnreachableError

_Answer = TypeVar("_Answer")


class Copies:
    """`shard.address` lists them."""

    def __init__(self, shard: Shard, read_own_writes: bool) -> None:
        self.shard = shard
        addresses = split_addresses(shard.address)
        self._servers = (
            Servers(addresses, shard.access, read_own_writes) if len(addresses) > 1 else None
        )
        self._written: Link | None = None

    def primary(self, or_replica: bool = False) -> Shard:
        if self._servers is None:
            return self.shard
        with self.shard.naming_errors():
            self._written = self._servers.primary(or_replica)
        return replace(self.shard, address=self._written.address)

    def read(self, call: Callable[[Shard], _Answer]) -> _Answer:
        """Tries one server after another."""
        if self._servers is None:
            return call(self.shard)
        readers = self._servers.readers()
        while True:
            with self.shard.naming_errors():
                address = next(readers).address
            try:
                return call(replace(self.shard, address=address))
            except ShardUnreachableError as error:
                self._servers.note_failure(address, error)

    def note_writes(self) -> None:
        """From now on, reads have all that the last `primary` has committed."""
        if self._servers and self._written:
            with self.shard.naming_errors():
                self._servers.note_changes(self._written)

    def close(self) -> None:
        """Later calls connect again."""
        if self._servers:
            with suppress(Error):
                self._servers.close()
