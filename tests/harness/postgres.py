"""A private PostgreSQL server, reachable only through a socket in its own folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SETTINGS = (
    "-c listen_addresses='' -c fsync=off -c jit=off -c timezone=UTC -c autovacuum=off"
    " -c wal_level=logical"
)


def programs() -> Path:
    return max(Path("/usr/lib/postgresql").glob("*/bin"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def postgres_server(options: str = "") -> Iterator[str]:
    """Yields a libpq connection string. Text sorts by bytes, as in Orrery."""
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="orrery-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(programs() / program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--locale=C", "-E", "UTF8", "-U", "postgres")
        run("pg_ctl", "start", "--wait", "--log=log", "-o", f"-k {folder} {SETTINGS} {options}")
        try:
            yield f"host={folder} port=5432 user=postgres dbname=postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
