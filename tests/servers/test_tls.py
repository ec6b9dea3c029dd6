"""The gateway's TLS context and its words for a failure, against OpenSSL's server side in socat."""

import asyncio
import ssl
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import pytest
import trustme
from support.model import question
from support.servers import free_port, https, running, tinyproxy
from yarl import URL

from doclift.errors import InputError
from doclift.gateway import tls
from doclift.gateway.standin import Reply, StandIn

AUTHORITY = trustme.CA()
PEM = AUTHORITY.cert_pem.bytes().decode()
HOST = "provider.test"
VARIABLES = [*tls.FILE_VARIABLES, tls.FOLDER_VARIABLE]


@pytest.fixture(scope="module")
def backend():
    with StandIn(lambda _: Reply("Hello.")) as model:
        yield URL(model.url).port


@pytest.fixture(scope="module")
def port(backend, tmp_path_factory):
    with https(tmp_path_factory.mktemp("https"), AUTHORITY.issue_cert("127.0.0.1", HOST), backend) as server:
        yield server.port


def status(port, host="127.0.0.1", proxy=None):
    async def ask():
        path, body = question("anthropic")
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=tls.ssl_context())) as session:
            response = await session.post(f"https://{host}:{port}{path}", json=body, proxy=proxy)
            await response.read()
            return response.status

    return asyncio.run(ask())


def failure(port, **route):
    with pytest.raises(aiohttp.ClientError) as caught:
        status(port, **route)
    return tls.tls_failure(caught.value)


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    (tmp_path / "authority.pem").write_text(PEM)
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "authority.pem"))


@pytest.mark.parametrize(
    "data",
    [
        PEM.encode(),
        PEM.replace("\n", "\r\n").encode("utf-8-sig"),
        PEM.encode("utf-16"),
        f"# Issuer: Société\n{trustme.CA().cert_pem.bytes().decode()}\n{PEM}".encode(),
        ssl.PEM_cert_to_DER_cert(PEM),
    ],
    ids=["pem", "notepad", "powershell", "bundle", "der"],
)
def test_an_authority_is_read_however_it_was_saved(data, port, tmp_path, monkeypatch):
    (tmp_path / "authority.crt").write_bytes(data)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.crt"))
    assert status(port) == 200


def test_the_variables_add_to_the_systems_store(port, tmp_path, monkeypatch):
    (tmp_path / "system.crt").write_text(PEM)
    monkeypatch.setattr(tls, "SYSTEM_BUNDLES", [tmp_path / "system.crt"])
    (tmp_path / "others").mkdir()
    trustme.CA().cert_pem.write_to_path(tmp_path / "others/other.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "others/other.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "others"))
    assert status(port) == 200


def test_a_machine_without_a_store_trusts_the_public_authorities(tmp_path, monkeypatch):
    nowhere = ssl.get_default_verify_paths()._replace(openssl_cafile=str(tmp_path / "no"), openssl_capath="")
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nowhere)
    monkeypatch.setattr(tls, "SYSTEM_BUNDLES", [])
    assert "ISRG Root X1" in str(tls.ssl_context().get_ca_certs())


@pytest.mark.parametrize("variable", VARIABLES)
@pytest.mark.parametrize("content", [None, "", "<html>Log in</html>", PEM[:200]], ids=range(4))
def test_a_variable_that_names_no_certificate_is_refused(variable, content, tmp_path, monkeypatch):
    path = Path(tmp_path, "authority.pem")
    if content is not None:
        path.write_text(content)
    monkeypatch.setenv(variable, str(path))
    with pytest.raises(InputError, match=f"^{variable}: {path} .*\nSet {variable} to .*, or unset it"):
        tls.ssl_context()


def test_an_unknown_authority_is_explained_directly_and_through_a_proxy(port, tmp_path):
    assert "certificate of 127.0.0.1 is not trusted" in failure(port)
    with tinyproxy(tmp_path, HOST) as proxy:
        words = failure(port, host=HOST, proxy=proxy.url)
    assert f"certificate of {HOST} is not trusted" in words
    assert "NODE_EXTRA_CA_CERTS" in words


@pytest.mark.parametrize(
    ("name", "dates", "words"),
    [
        ("other.test", {}, "is for another name"),
        ("127.0.0.1", {"not_after": datetime(2020, 1, 1, tzinfo=UTC)}, "is out of date"),
        ("127.0.0.1", {"not_before": datetime(2999, 1, 1, tzinfo=UTC)}, "is out of date"),
    ],
)
def test_a_bad_certificate_is_explained(name, dates, words, backend, trusted, tmp_path):
    with https(tmp_path, AUTHORITY.issue_cert(name, **dates), backend) as server:
        assert words in failure(server.port)


def test_plain_http_is_explained(backend):
    assert 'begin its address with "http://"' in failure(backend)


@pytest.mark.parametrize("version", ["TLS1.2", "TLS1.3"])
def test_a_demand_for_a_client_certificate_is_explained(version, backend, trusted, tmp_path):
    options = f"verify=1,cafile=authority.pem,max-version={version}"
    with https(tmp_path, AUTHORITY.issue_cert("127.0.0.1"), backend, options) as server:
        # A reset may overtake the server's alert, and then the gateway tries again.
        assert any("client certificate" in (failure(server.port) or "") for _ in range(50))


def test_a_connection_that_is_refused_or_dropped_is_no_tls_failure(trusted, tmp_path):
    assert failure(free_port()) is None
    with https(tmp_path, AUTHORITY.issue_cert("127.0.0.1"), free_port()) as server:
        assert failure(server.port) is None
    port = free_port()
    with running(["socat", f"TCP-LISTEN:{port},bind=127.0.0.1,fork", "EXEC:true"], port, tmp_path):
        assert failure(port) is None
