"""Carrying TCP connections to the host's unix sockets. It runs in doclift, where no command can kill it."""

import os
import selectors
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

CONNECTIONS = 256  # at once, for one box


def in_background(work: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


class Forwarder:
    """Serves listening sockets until it is closed."""

    def __init__(self) -> None:
        self.slots = threading.Semaphore(CONNECTIONS)
        self.acceptors: list[tuple[int, threading.Thread]] = []

    def serve(self, listeners: Sequence[socket.socket], targets: Sequence[Path]) -> None:
        stopped, stop = os.pipe()
        routes = dict(zip(listeners, targets, strict=False))
        self.acceptors.append((stop, in_background(self._accept, routes, stopped)))

    def carry(self, client: socket.socket, target: Path) -> None:
        if self.slots.acquire(blocking=False):
            in_background(self._join, client, target)
        else:
            client.close()

    def close(self) -> None:
        while self.acceptors:
            stop, thread = self.acceptors.pop()
            os.close(stop)
            thread.join()

    def _accept(self, routes: dict[socket.socket, Path], stopped: int) -> None:
        selector = selectors.PollSelector()
        selector.register(stopped, selectors.EVENT_READ)
        for listener in routes:
            listener.setblocking(False)
            selector.register(listener, selectors.EVENT_READ, listener)
        while all(ready := [key.data for key, _ in selector.select()]):
            for listener in ready:
                with suppress(OSError):
                    client, _ = listener.accept()
                    client.setblocking(True)
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self.carry(client, routes[listener])
        for listener in routes:
            listener.close()
        os.close(stopped)

    def _join(self, client: socket.socket, target: Path) -> None:
        with suppress(OSError), closing(client), socket.socket(socket.AF_UNIX) as server:
            server.connect(str(target))
            replies = in_background(_pour, server, client)
            _pour(client, server)
            replies.join()
        self.slots.release()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(65536):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
