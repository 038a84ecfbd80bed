"""Replicas for tests, and a connection to the primary that a test can cut, hold or corrupt."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import grpc
import psycopg

from harness.daemon import Daemon
from harness.waiting import wait_until


def connect(daemon: Daemon) -> psycopg.Connection:
    """It costs far less than running the command."""
    return psycopg.connect(
        daemon.dsn, password=daemon.token, autocommit=True, sslmode="disable", gssencmode="disable"
    )


def value_of(daemon: Daemon, sql: str) -> str:
    with connect(daemon) as connection:
        [(value,)] = connection.execute(sql)
        return value


def last_commit(daemon: Daemon) -> str:
    return value_of(daemon, "SHOW last_commit")


def catch_up(replica: Daemon, primary: Daemon) -> None:
    """Waits until the replica has what the primary has now."""
    sql = f"SET min_commit = '{last_commit(primary)}'"

    def has_it() -> bool:
        with contextlib.suppress(psycopg.OperationalError), connect(replica) as connection:
            connection.execute(sql)
            return True
        return False

    wait_until(has_it)


def state(replica: Daemon) -> str:
    return value_of(replica, "SELECT state FROM system.replication")


def files_of(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def call(
    address: str, method: str, message: bytes = b"", *headers: tuple[str, str], seconds: float = 60
) -> tuple[list[bytes], grpc.Call]:
    """One gRPC call without stubs. Gives its messages, and the call for its status and trailers."""
    messages = []
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stream = channel.unary_stream(f"/{method}")(message, seconds, headers)
        with contextlib.suppress(grpc.RpcError):
            messages.extend(stream)
    return messages, stream


def trailer(ended: grpc.Call, name: str) -> str:
    return dict(ended.trailing_metadata())[name]


def text_field(text: str) -> bytes:
    """A message whose first field is this short text."""
    return bytes([0x0A, len(text)]) + text.encode()


def is_healthy(daemon: Daemon, service: str = "") -> bool:
    messages, _ = call(daemon.address, "grpc.health.v1.Health/Check", text_field(service))
    return messages == [b"\x08\x01"]


class Wire:
    """Passes connections on to `primary`, wherever that listens at the time."""

    def __init__(self, primary: Daemon) -> None:
        self.primary = primary
        self.sent_bytes = 0
        """Towards the replica."""
        self.limit: int | None = None
        """Once `sent_bytes` has reached it, nothing more is passed on."""
        self.edit: Callable[[bytes], bytes] = lambda data: data
        self._sockets: list[socket.socket] = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._sockets.append(self._listener)
        self.cut()

    def cut(self) -> None:
        while self._sockets:
            with self._sockets.pop() as end, contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.socket()
                # The port of a server that has gone may be another's by now.
                is_up = self.primary.process.poll() is None
                if not is_up or far.connect_ex(("127.0.0.1", self.primary.port)):
                    near.close()
                    far.close()
                    continue
                # Before `cut` can close them: an error here would end all accepting.
                for end in near, far:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += [near, far]
                for ends in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source: socket.socket, target: socket.socket, is_counted: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if is_counted:
                    while self.is_held() and source.fileno() >= 0:
                        time.sleep(0.005)
                    self.sent_bytes += len(data)
                    data = self.edit(data)
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def is_held(self) -> bool:
        return self.limit is not None and self.sent_bytes >= self.limit
