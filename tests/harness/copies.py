"""A primary and its replica, for the tests of clients that are given both."""

import socket
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from harness.daemon import CommandError, Daemon
from harness.waiting import meanwhile, wait_until

WHO = "SELECT current_setting('in_hot_standby')"
# It never ends on a primary, and gives 3 on a replica.
ENDLESS_ON_PRIMARY = (
    "SELECT count(*) FROM generate_series(1, "
    "CASE current_setting('in_hot_standby') WHEN 'on' THEN 3 ELSE 1e15::bigint END)"
)


def restart_in_place(daemon: Daemon, *flags: str) -> None:
    """At the same address. Without flags, a replica is promoted."""
    daemon.kill()
    daemon.flags = flags
    daemon.start(daemon.address)


@contextmanager
def left_behind(replica: Daemon) -> Iterator[None]:
    """The replica serves what it has, and follows a port of ours on which nothing listens."""
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        restart_in_place(replica, "--follow", f"127.0.0.1:{nobody.getsockname()[1]}")
        yield


def cancelling_waits(daemon: Daemon) -> AbstractContextManager[None]:
    """Meanwhile, an admin cancels each request that waits, as for a commit."""

    def cancel(done: threading.Event) -> None:
        while not done.wait(0.01):
            for (waiting,) in daemon.query(
                "SELECT query_id FROM system.queries WHERE state = 'waiting'"
            ):
                with suppress(CommandError):  # It has ended by itself.
                    daemon.run("cancel", str(waiting))

    return meanwhile(cancel)


def await_statement(daemon: Daemon, text: str) -> str:
    """The id of one that starts with `text`, once it is running or waiting."""
    running = f"SELECT query_id FROM system.queries WHERE starts_with(query, $${text}$$)"
    return str(wait_until(lambda: daemon.query(f"{running} AND elapsed_ms > 100"))[0][0])


def kill_during(daemon: Daemon, text: str) -> None:
    await_statement(daemon, text)
    daemon.kill()
