"""Calls to one shard, from the driver or an executor. proto/flight/shard.proto describes them."""

import json
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, Error
from pyarrow import flight

from orrery.access import Access
from orrery.connection import Connection, open_connection
from orrery.errors import is_unavailable
from orrery.loading import message_sized
from orrery.proxies import flight_options

Message = dict[str, Any]
_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")

_MOST_CALLS_AT_ONCE = 64


class ShardError(Exception):
    """A shard refused or failed. The message names it."""


class ShardUnreachableError(ShardError):
    """A shard is down, or went down during the call, which may or may not have taken effect."""


@dataclass(frozen=True)
class Shard:
    """One server of a shard. A ticket is good only on the server that gave it."""

    address: str
    position: int
    shard_count: int
    access: Access
    cluster_id: str = ""

    def __str__(self) -> str:
        return f"shard {self.position + 1} of {self.shard_count} ({self.address})"

    @property
    def place(self) -> Message:
        return {
            "cluster_id": self.cluster_id,
            "position": self.position,
            "shard_count": self.shard_count,
        }

    def error(self, problem: str, kind: type[ShardError] = ShardError) -> ShardError:
        return kind(f"On {self}: {problem}")

    def check_place(self, response: Message | None = None) -> None:
        """Asks the server, unless one of its responses is at hand."""
        place = (response or self.ask("Place")).get("place")
        if place is None:
            raise self.error(
                "The server is not a shard. Check the address, or restore the shard's backup. "
                "A new cluster needs servers without tables."
            )
        if place["cluster_id"] != self.cluster_id:
            raise self.error("The server belongs to another cluster.")
        if place != self.place:
            raise self.error(
                f"The server is shard {place['position'] + 1} of {place['shard_count']}. "
                "List every shard once, in the order in which the cluster was formed."
            )

    def ask(self, action: str, **request: Any) -> Message:
        body = json.dumps(request, ensure_ascii=False).encode()
        with self._client() as (client, options):
            (result,) = client.do_action((f"orrery.{action}", body), options)
        response: Message = json.loads(result.body.to_pybytes())
        return response

    def partial_rows(self, ticket: str) -> Iterator[pa.RecordBatch]:
        with self._client() as (client, options):
            for chunk in client.do_get(flight.Ticket(b64decode(ticket)), options):
                yield chunk.data

    def final_rows(self, ticket: str, merged: pa.RecordBatch) -> list[pa.RecordBatch]:
        command = flight.FlightDescriptor.for_command(b64decode(ticket))
        with self._client() as (client, options):
            writer, reader = client.do_exchange(command, options)
            with writer:
                writer.begin(merged.schema)
                for part in message_sized(merged):
                    writer.write_batch(part)
                writer.done_writing()
                return [chunk.data for chunk in reader]

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with self.naming_errors(), open_connection(self.address, self.access) as connection:
            yield connection

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if error.status_code == AdbcStatusCode.CANCELLED:
                self._require_up()
            is_lost = is_unavailable(error)
            raise self.error(str(error), ShardUnreachableError if is_lost else ShardError) from None

    def _require_up(self) -> None:
        """An admin may cancel a call, and so does gRPC itself as a server shuts down."""
        self.ask("Place")

    @contextmanager
    def _client(self) -> Iterator[tuple[flight.FlightClient, flight.FlightCallOptions]]:
        access = self.access
        headers = [(name.encode(), value.encode()) for name, value in access.headers().items()]
        try:
            with flight.FlightClient(
                access.uri(self.address),
                tls_root_certs=access.ca,
                cert_chain=access.certificate,
                private_key=access.key,
                generic_options=flight_options(self.address, access.tls),
            ) as client:
                yield client, flight.FlightCallOptions(timeout=access.timeout, headers=headers)
        except pa.ArrowException as error:
            if isinstance(error, flight.FlightCancelledError):
                self._require_up()
            is_lost = isinstance(error, flight.FlightUnavailableError)
            problem = str(error).partition(". gRPC client debug context")[0]
            raise self.error(problem, ShardUnreachableError if is_lost else ShardError) from None


def side_by_side(call: Callable[[_Item], _Answer], items: Iterable[_Item]) -> list[_Answer]:
    """Waits for every call, and then raises the first one's error, if any."""
    with ThreadPoolExecutor(_MOST_CALLS_AT_ONCE) as pool:
        calls = [pool.submit(call, item) for item in items]
    return [finished.result() for finished in calls]


def schema_of(field: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(b64decode(field)))
