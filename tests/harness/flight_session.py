"""One session that goes on after errors, where a script of `orrery sql` would stop."""

from pyarrow import flight  # type: ignore[import-untyped]

_QUERY_TYPE = b"type.googleapis.com/arrow.flight.protocol.sql.CommandStatementQuery"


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
    def __init__(self, address: str) -> None:
        self.jar = {"orrery-transaction": "none"}
        self.client = flight.connect(f"grpc://{address}", middleware=[self])

    def start_call(self, info: object) -> _Cookies:
        return _Cookies(self.jar)

    def execute(self, sql: str) -> list[tuple[object, ...]]:
        """The rows, if any. Raises: pyarrow.ArrowException."""
        command = _field(1, _QUERY_TYPE) + _field(2, _field(1, sql.encode()))
        info = self.client.get_flight_info(flight.FlightDescriptor.for_command(command))
        table = self.client.do_get(info.endpoints[0].ticket).read_all()
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
