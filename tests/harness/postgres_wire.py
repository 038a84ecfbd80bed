"""PostgreSQL's protocol, a message at a time, for what no driver would send or show."""

import socket
import struct
from collections.abc import Sequence
from typing import Any, Self

PATIENCE_SECONDS = 30
VERSION_3_0 = 3 << 16

Reply = tuple[Any, ...]
"""A message's type, and then its fields."""


def message(kind: str, *fields: bytes | str) -> bytes:
    """A field that is text gets a zero byte."""
    body = b"".join(f.encode() + b"\0" if isinstance(f, str) else f for f in fields)
    return kind.encode() + struct.pack("!i", len(body) + 4) + body


def _counted(code: str, values: Sequence[int]) -> bytes:
    return struct.pack(f"!H{len(values)}{code}", len(values), *values)


def startup(version: int = VERSION_3_0, **parameters: str) -> bytes:
    pairs = {"user": "postgres", **parameters}.items()
    return message("", struct.pack("!i", version), *(text for pair in pairs for text in pair), "")


def query(sql: str) -> bytes:
    return message("Q", sql)


def parse(sql: str, name: str = "", types: Sequence[int] = ()) -> bytes:
    return message("P", name, sql, _counted("I", types))


def bind(
    *values: bytes | None,
    statement: str = "",
    portal: str = "",
    formats: Sequence[int] = (),
    results: Sequence[int] = (),
) -> bytes:
    sized = [struct.pack("!i", -1 if v is None else len(v)) + (v or b"") for v in values]
    count = struct.pack("!H", len(values))
    return message(
        "B", portal, statement, _counted("h", formats), count, *sized, _counted("h", results)
    )


def describe(kind: str, name: str = "") -> bytes:
    return message("D", kind.encode(), name)


def execute(portal: str = "", rows: int = 0) -> bytes:
    return message("E", portal, struct.pack("!i", rows))


def close(kind: str, name: str = "") -> bytes:
    return message("C", kind.encode(), name)


def run(sql: str) -> bytes:
    return parse(sql) + bind() + describe("P") + execute()


SYNC, FLUSH, TERMINATE = message("S"), message("H"), message("X")
TLS_REQUEST, GSS_REQUEST = (message("", struct.pack("!hh", 1234, code)) for code in (5679, 5680))


def cancel_request(process_id: int, secret: int) -> bytes:
    return message("", struct.pack("!hhii", 1234, 5678, process_id, secret))


def _columns(body: bytes) -> list[tuple[str, int, int]]:
    """The name, type and format of each."""
    columns = []
    while body:
        name, _, body = body.partition(b"\0")
        _, _, oid, _, _, code = struct.unpack_from("!IhIhih", body)
        columns.append((name.decode(), oid, code))
        body = body[18:]
    return columns


def _values(body: bytes) -> list[bytes | None]:
    values: list[bytes | None] = []
    while body:
        (size,) = struct.unpack_from("!i", body)
        values.append(None if size < 0 else body[4 : 4 + size])
        body = body[4 + max(size, 0) :]
    return values


def _fields(kind: str, body: bytes) -> Sequence[Any]:
    match kind:
        case "E" | "N":
            return [{chr(field[0]): field[1:].decode() for field in body.split(b"\0") if field}]
        case "C" | "S":
            return body.decode().split("\0")[:-1]
        case "T":
            return _columns(body[2:])
        case "D":
            return _values(body[2:])
        case "t":
            return [oid for (oid,) in struct.iter_unpack("!I", body[2:])]
        case "K" | "R":
            return [number for (number,) in struct.iter_unpack("!i", body)]
        case "Z":
            return [body.decode()]
    return [body] if body else []


class Wire:
    """A connection to a port of this machine, or to the path of a Unix socket."""

    def __init__(self, place: int | str) -> None:
        self.socket = socket.socket(socket.AF_INET if isinstance(place, int) else socket.AF_UNIX)
        self.socket.settimeout(PATIENCE_SECONDS)
        self.socket.connect(("127.0.0.1", place) if isinstance(place, int) else place)
        self._input = self.socket.makefile("rb")
        self.greeting: list[Reply] = []

    @classmethod
    def logged_in(cls, place: int | str, **parameters: str) -> Self:
        wire = cls(place)
        wire.greeting = wire.ask(startup(VERSION_3_0, **parameters))
        assert wire.greeting[-1] == ("Z", "I"), wire.greeting
        return wire

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    @property
    def key(self) -> tuple[int, int]:
        return next((reply[1], reply[2]) for reply in self.greeting if reply[0] == "K")

    def send(self, *messages: bytes) -> None:
        self.socket.sendall(b"".join(messages))

    def read_bytes(self, count: int) -> bytes:
        try:
            return self._input.read(count)
        except ConnectionResetError:
            return b""

    def replies(self, last: str = "Z") -> list[Reply]:
        """Up to one whose type is in `last`, or to the end of the connection."""
        replies: list[Reply] = []
        while (not replies or replies[-1][0] not in last) and (header := self.read_bytes(5)):
            kind, size = chr(header[0]), int.from_bytes(header[1:])
            replies.append((kind, *_fields(kind, self.read_bytes(size - 4))))
        return replies

    def ask(self, *messages: bytes, last: str = "Z") -> list[Reply]:
        self.send(*messages)
        return self.replies(last)

    def rows(self, sql: str) -> list[Reply]:
        """The values as text. It insists on success."""
        replies = self.ask(query(sql))
        assert replies and not errors(replies), replies
        return [tuple(v and v.decode() for v in reply[1:]) for reply in replies if reply[0] == "D"]


def errors(replies: Sequence[Reply]) -> list[str]:
    """Their SQLSTATEs."""
    return [reply[1]["C"] for reply in replies if reply[0] == "E"]
