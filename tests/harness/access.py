"""Certificates and tokens for a daemon that demands them."""

import subprocess
from pathlib import Path

from harness.daemon import BIN


def certificate(folder: Path, name: str, authority: str | None = None) -> list[str | Path]:
    """Makes NAME.crt and NAME.key, and returns the flags that present them."""
    crt, key = folder / f"{name}.crt", folder / f"{name}.key"
    request: list[str | Path] = ["openssl", "req", "-x509", "-noenc", "-newkey", "ec"]
    request += ["-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
    request += ["-out", crt, "-keyout", key]
    if authority:
        request += ["-CA", folder / f"{authority}.crt", "-CAkey", folder / f"{authority}.key"]
    if name == "server":
        request += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(request, check=True, capture_output=True)
    return ["--tls-cert", crt, "--tls-key", key]


def add_token(file: Path, name: str, role: str) -> str:
    command: list[str | Path] = [BIN / "orreryd", "add-token", file, name, role]
    return subprocess.check_output(command, text=True, stderr=subprocess.PIPE).strip()


class Credentials:
    """An authority, a server's certificate, and a token each for reading and for writing."""

    def __init__(self, folder: Path) -> None:
        certificate(folder, "ca")
        self.ca = folder / "ca.crt"
        tokens = folder / "tokens"
        self.reader, self.writer = (add_token(tokens, role, role) for role in ("read", "write"))
        self.token_flags = ["--tokens", tokens]
        self.daemon_flags = [*certificate(folder, "server", "ca"), *self.token_flags]
