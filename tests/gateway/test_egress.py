"""Only this file's own loopback server is ever connected to."""

import socket
from contextlib import contextmanager

import pytest

from doclift.errors import InputError
from doclift.gateway.egress import Target


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(10)
        yield listener


@contextmanager
def through(channel, head):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(10)
        client.connect(str(channel.proxy_socket))
        client.sendall(head.encode())
        yield client


def status(channel, head):
    with through(channel, head) as client:
        return int(client.recv(4096).split()[1])


def connect(target):
    return f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n"


def test_a_tunnel_carries_both_ways_and_ends_with_the_channel(gateway, new_folder, server):
    target = f"127.0.0.1:{server.getsockname()[1]}"
    with gateway.open(new_folder(), None, allow_hosts=[target]) as channel:
        assert channel.proxy_socket.stat().st_mode & 0o777 == 0o666
        with through(channel, connect(target) + "early") as client:
            far, _ = server.accept()
            assert client.recv(4096).startswith(b"HTTP/1.1 200")
            client.shutdown(socket.SHUT_WR)
            assert far.makefile("rb").read() == b"early"
            far.sendall(b"late")
            assert client.recv(4096) == b"late"
            far.close()
        with through(channel, connect(target)):
            far, _ = server.accept()
    with far:
        assert far.recv(1) == b""
    assert channel.transcript().refused == []


def test_refusals_are_logged(gateway, new_folder, server, monkeypatch):
    port, looked_up = server.getsockname()[1], []

    def resolve(host, *_, **__):
        looked_up.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    with gateway.open(new_folder(), None, allow_hosts=[f"*.docs.test:{port}"]) as channel:
        assert status(channel, connect(f"other.test:{port}")) == 403
        assert status(channel, connect(f"a.docs.test:{port}")) == 403
        assert status(channel, connect("a.docs.test")) == 400
        assert status(channel, "GET http://a.docs.test/x?secret HTTP/1.1\r\n\r\n") == 405
        assert status(channel, "CONNECT " + "x" * 20_000) == 431
    assert looked_up == ["a.docs.test"]
    assert channel.transcript().refused[:4] == [
        f"host other.test:{port}",
        f"host a.docs.test:{port} (its address is 127.0.0.1)",
        "host a.docs.test (not host:port)",
        "host http://a.docs.test/x (only CONNECT is served)",
    ]


def test_silence_ends_a_connection(gateway, new_folder, server, monkeypatch):
    monkeypatch.setattr("doclift.gateway.egress.HEAD_SECONDS", 0.2)
    monkeypatch.setattr("doclift.gateway.egress.IDLE_SECONDS", 0.1)
    target = f"127.0.0.1:{server.getsockname()[1]}"
    with gateway.open(new_folder(), None, allow_hosts=[target]) as channel:
        with through(channel, "CONN") as client:
            assert client.recv(1) == b""
        with through(channel, connect(target)) as client:
            assert client.makefile("rb").read().startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize(
    ("entry", "asked", "covered"),
    [
        ("docs.test", "DOCS.test.:443", True),
        ("docs.test", "docs.test:22", False),
        ("docs.test", "a.docs.test:443", False),
        ("docs.test:8443", "docs.test:443", False),
        ("*.docs.test", "a.b.docs.test:443", True),
        ("*.docs.test", "docs.test:443", False),
        ("*.docs.test", "mydocs.test:443", False),
        ("[::1]:8080", "[::1]:8080", True),
    ],
)
def test_what_an_entry_covers(entry, asked, covered):
    assert Target.parse(entry).covers(Target.parse(asked)) == covered


@pytest.mark.parametrize(
    ("entry", "address", "allowed"),
    [
        ("docs.test", "10.1.2.3", True),
        ("*.docs.test", "10.1.2.3", False),
        ("*.docs.test", "100.200.1.1", True),
        ("docs.test", "::ffff:127.0.0.1", False),
        ("docs.test", "fe80::1", False),
        ("docs.test", "0.0.0.0", False),
        ("localhost:8080", "::1", True),
    ],
)
def test_where_a_name_may_lead(entry, address, allowed):
    assert Target.parse(entry).may_lead_to(address) == allowed


@pytest.mark.parametrize("entry", ["https://docs.test", "*", "docs.test/path", "docs.test:99999", ""])
def test_an_entry_that_is_no_host_is_bad_input(gateway, new_folder, entry):
    with (
        pytest.raises(InputError, match="is not a host"),
        gateway.open(new_folder(), None, allow_hosts=[entry]),
    ):
        pass
