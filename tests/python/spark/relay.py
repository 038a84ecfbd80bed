"""Stands between Spark and a shard, so that the shard dies at a known point of an upload."""

import socket
import socketserver
import threading
from contextlib import suppress

UPLOAD_BYTES = 16 << 10


class Relay(socketserver.ThreadingTCPServer):
    """Calls `interruption` once, when a client has sent UPLOAD_BYTES over one connection."""

    daemon_threads = True

    def __init__(self, shard):
        super().__init__(("127.0.0.1", 0), None)
        self.shard = shard
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.interruption = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(self.shard.address.split(":")) as server:
            threading.Thread(target=self._pass_on, args=(server, client), daemon=True).start()
            self._pass_on(client, server, is_upload=True)

    def _pass_on(self, source, target, is_upload=False):
        passed = 0
        with suppress(OSError):
            while data := source.recv(4096):
                target.sendall(data)
                passed += len(data)
                if is_upload and passed >= UPLOAD_BYTES and (interrupt := self.interruption):
                    self.interruption = None
                    interrupt()
                    break
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
