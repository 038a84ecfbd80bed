"""A private MariaDB server, reachable only through a socket in its own folder."""

import getpass
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SETTINGS = [
    "--skip-networking",
    "--log-warnings=0",
    "--character-set-server=utf8mb4",
    "--default-time-zone=+00:00",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-log-file-size=16M",
    "--max-allowed-packet=64M",
]


@contextmanager
def mariadb_server() -> Iterator[Path]:
    """Yields the socket. The user root has no password."""
    with tempfile.TemporaryDirectory(prefix="orrery-mariadb-") as folder:
        socket = Path(folder, "socket")
        common = ["--no-defaults", f"--datadir={folder}/data", *SETTINGS]
        install = [
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
            "--skip-name-resolve",
        ]
        subprocess.run(
            ["mariadb-install-db", *common, *install], check=True, stdout=subprocess.DEVNULL
        )
        command = [
            "/usr/sbin/mariadbd",
            *common,
            f"--socket={socket}",
            f"--user={getpass.getuser()}",
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                if not any("ready for connections" in line for line in server.stderr):
                    raise RuntimeError("MariaDB did not start.")
                yield socket
            finally:
                server.kill()


def mariadb_command(socket: Path, database: str) -> list[str]:
    """A client that prints rows with tabs between the fields."""
    options = [f"--socket={socket}", "--user=root", "--default-character-set=utf8mb4"]
    return ["mariadb", "--no-defaults", *options, "--batch", "--skip-column-names", database]


def run_mariadb(socket: Path, sql: str, database: str = "mysql") -> str:
    """Runs a script, and returns its rows."""
    command = mariadb_command(socket, database)
    return subprocess.run(command, input=sql, check=True, stdout=subprocess.PIPE, text=True).stdout
