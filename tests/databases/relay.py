"""Stands between Orrery and a test's database, to act when certain bytes go by."""

import select
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path


class Relay:
    def __init__(self, path):
        self.path = path
        self.marker = None
        self.action = None

    def when_server_sends(self, marker, action):
        """Calls `action` once, before passing on the bytes that hold `marker`."""
        self.marker, self.action = marker, action

    def drop_at(self, marker):
        def drop():
            raise ConnectionAbortedError

        self.when_server_sends(marker, drop)

    def carry(self, client, server):
        recent = b""
        while True:
            for sender in select.select([client, server], [], [])[0]:
                data = sender.recv(1 << 16)
                if not data:
                    return
                if sender is server and self.marker:
                    recent = recent[-len(self.marker) :] + data
                    if self.marker in recent:
                        self.marker = None
                        self.action()
                (client if sender is server else server).sendall(data)


@contextmanager
def relay_to(server_path):
    """Yields a Relay whose socket has the same name as the server's, in another folder."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        relay = Relay(Path(folder, server_path.name))
        listener.bind(str(relay.path))
        listener.listen()

        def carry(client):
            with client, socket.socket(socket.AF_UNIX) as server, suppress(ConnectionError):
                server.connect(str(server_path))
                relay.carry(client, server)

        def serve():
            with ThreadPoolExecutor() as carriers, suppress(OSError):
                while True:
                    carriers.submit(carry, listener.accept()[0])

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield relay
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()
