from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Self

FilePath = str | PathLike[str]


@dataclass(frozen=True)
class Access:
    """How to talk to a server. It holds PEM text, not paths, so it serves on other machines."""

    token: str | None = field(repr=False)
    tls: bool
    ca: str | None
    certificate: str | None
    key: str | None = field(repr=False)
    time_zone: str | None
    timeout: float | None

    @classmethod
    def read(
        cls,
        token: str | None,
        tls: bool,
        tls_ca: FilePath | None,
        tls_certificate: FilePath | None,
        tls_key: FilePath | None,
        time_zone: str | None,
        timeout: float | None,
    ) -> Self:
        paths = (tls_ca, tls_certificate, tls_key)
        ca, certificate, key = (Path(path).read_text() if path else None for path in paths)
        # A token that was read from a file ends in a line break, which no header may hold.
        token = token.strip() if token else None
        return cls(token, tls or any(paths), ca, certificate, key, time_zone, timeout)

    def uri(self, address: str) -> str:
        return f"{'grpc+tls' if self.tls else 'grpc+tcp'}://{address}"

    def headers(self) -> dict[str, str]:
        headers = {"authorization": f"Bearer {self.token}"} if self.token else {}
        if self.time_zone:
            headers["orrery-time-zone"] = self.time_zone
        return headers
