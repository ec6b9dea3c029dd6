"""Listens on a box's loopback, hands the sockets to doclift over standard input, and becomes a shell.

Arguments: the shell's script, then the ports. Only built-in modules are imported, for speed.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys


def main(script: str, *ports: str) -> None:
    channel = _socket.socket(fileno=posix.dup(0))
    for port in ports:
        listener = _socket.socket()
        listener.bind(("127.0.0.1", int(port)))
        listener.listen(256)
        descriptor = listener.fileno().to_bytes(4, sys.byteorder)
        channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    posix.execve("/bin/sh", ["sh", script], {})


if __name__ == "__main__":
    main(*sys.argv[1:])
