"""One session that goes on after errors, where a script of `orrery sql` would stop."""

import pyarrow  # type: ignore[import-untyped]
from pyarrow import flight

_TYPE_PREFIX = b"type.googleapis.com/arrow.flight.protocol.sql."


def _field(number: int, content: bytes) -> bytes:
    """A protobuf field of less than 16 KiB, whose length is always written in two bytes."""
    return bytes([number << 3 | 2, len(content) & 0x7F | 0x80, len(content) >> 7]) + content


class _Cookies(flight.ClientMiddleware):  # type: ignore[misc]
    def __init__(self, jar: dict[str, str]) -> None:
        self.jar = jar

    def sending_headers(self) -> dict[str, str]:
        return {"cookie": "; ".join(map("=".join, self.jar.items()))}

    def received_headers(self, headers: dict[str, list[str]]) -> None:
        for cookie in headers.get("set-cookie", []):
            name, value = cookie.split("=")
            self.jar[name] = value


class FlightSession(flight.ClientMiddlewareFactory):  # type: ignore[misc]
    def __init__(self, address: str, token: str = "") -> None:
        self.jar = {"orrery-transaction": "none"}
        self.client = flight.connect(f"grpc://{address}", middleware=[self])
        headers = [(b"authorization", f"Bearer {token}".encode())] if token else []
        self.options = flight.FlightCallOptions(headers=headers)

    def start_call(self, info: object) -> _Cookies:
        return _Cookies(self.jar)

    def fetch(self, kind: str, content: bytes = b"") -> pyarrow.Table:
        """The answer to a Flight SQL command, such as CommandGetTables."""
        command = _field(1, _TYPE_PREFIX + kind.encode()) + _field(2, content)
        descriptor = flight.FlightDescriptor.for_command(command)
        info = self.client.get_flight_info(descriptor, self.options)
        return self.client.do_get(info.endpoints[0].ticket, self.options).read_all()

    def table(self, sql: str) -> pyarrow.Table:
        return self.fetch("CommandStatementQuery", _field(1, sql.encode()))

    def execute(self, sql: str) -> list[tuple[object, ...]]:
        """The rows, if any. Raises: pyarrow.ArrowException."""
        table = self.table(sql)
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
