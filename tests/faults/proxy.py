"""A TCP proxy in front of Redis that can lose a commit's reply, deliver it late, or fail over."""

import socket
import threading
from contextlib import suppress
from io import BufferedIOBase
from queue import Empty, Queue
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Self

from scripts.servers import Redis

_IN_A_COMMIT = b"dead-letter-reasons"


class Proxy:
    def __init__(self, redis: Redis) -> None:
        self.lead_to(redis)
        self._traps: Queue[Queue[bytes]] = Queue()
        relay = self._relay

        class Handler(StreamRequestHandler):
            def handle(self) -> None:
                with suppress(OSError):  # either end may go away at any moment
                    relay(self.connection, self.rfile)

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.url = f"redis://127.0.0.1:{self._server.server_address[1]}/0"

    def lead_to(self, redis: Redis) -> None:
        """New connections go there. Open ones stay where they are, as when a DNS name moves."""
        self._upstream = "127.0.0.1", redis.port

    def trap(self) -> Queue[bytes]:
        """Keep the next commit from Redis, and put it here. Its sender waits for `deliver`."""
        caught: Queue[bytes] = Queue()
        self._traps.put(caught)
        return caught

    def deliver(self, caught: Queue[bytes], commit: bytes) -> str:
        """Give Redis the commit, cut its sender off, and return the reply that it missed."""
        with socket.create_connection(self._upstream, 30) as upstream:
            upstream.sendall(commit)
            reply = upstream.recv(1024).decode().split()[-1]
        caught.task_done()
        return reply

    def _relay(self, client: socket.socket, requests: BufferedIOBase) -> None:
        with socket.create_connection(self._upstream) as upstream:
            for end in (client, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_copy, args=(upstream, client), daemon=True).start()
            try:
                while request := _read_request(requests):
                    if b"EVALSHA" in request[:20] and _IN_A_COMMIT in request:
                        with suppress(Empty):
                            caught = self._traps.get_nowait()
                            caught.put(request)
                            return caught.join()
                    upstream.sendall(request)
            finally:
                upstream.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def _read_request(requests: BufferedIOBase) -> bytes:
    """An array of strings, each after its length. Empty at the end of the stream."""
    parts = [requests.readline()]
    for _ in range(int(parts[0][1:] or 0)):
        if not (length := requests.readline()):
            return b""
        parts += length, requests.read(int(length[1:]) + 2)
    return b"".join(parts)


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
