"""Reaching a provider: its address, one try of a request, and one pace for all attempts."""

import asyncio
import random
import re
import ssl
import time
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

import aiohttp
from yarl import URL

from doclift.errors import InputError
from doclift.gateway import bodies
from doclift.gateway.faults import ProviderError, diagnose
from doclift.gateway.keys import Redactor, sign
from doclift.gateway.settings import Api, Upstream, is_loopback
from doclift.gateway.tls import ssl_context, tls_failure

TRIES = 8
TRIES_IF_NEVER_REACHED = 3  # more likely a wrong address than an outage
FIRST_WAIT = 0.5  # seconds; each further wait is twice as long
BROKEN = (aiohttp.ClientError, OSError, bodies.BadBody)
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
_NO_SUCH_ROUTE = (301, 302, 303, 307, 308, 404, 405, 410)


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=20, sock_read=900),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        headers={"Accept-Encoding": "identity"},
    )


def proxy_for(url: URL) -> str | None:
    """The proxy that HTTPS_PROXY or its kin names. aiohttp's own support would also send .netrc's logins."""
    if is_loopback(str(url)) or urllib.request.proxy_bypass(url.host or ""):
        return None
    proxy = urllib.request.getproxies().get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def trust_for(url: URL) -> ssl.SSLContext | bool:
    """What to give aiohttp as `ssl`. Loading the authorities takes time, so plain HTTP goes without."""
    return ssl_context() if url.scheme == "https" else True


def explain(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientResponseError):  # its text may hold a proxy's password
        return f"{type(error).__name__}: {error.status} {error.message}"
    return str(error) or type(error).__name__


def _checked_url(upstream: Upstream) -> URL:
    if not re.fullmatch(r"[ -~]*", (upstream.key or "").strip()):
        raise InputError("the key holds a line break or a character that is not ASCII", "Copy it again.")
    with suppress(ValueError):
        url = URL(upstream.base_url.strip())
        if url.scheme in ("http", "https") and url.host and not url.user:
            return url
    fix = 'Write it as in "http://127.0.0.1:4000", without a user name.'
    raise InputError("not an HTTP address", fix, key="base_url")


def address(upstream: Upstream, asked: URL) -> URL:
    """Join as each API's own clients do, and forgive a version that is missing or given twice."""
    return _joined(upstream.base_url, upstream.api, asked)


@lru_cache(maxsize=64)
def _joined(base_url: str, api: Api, asked: URL) -> URL:
    base = URL(base_url.strip())
    prefix = base.path.rstrip("/")
    if api == "openai":
        path = (prefix or "/v1") + asked.path.removeprefix("/v1")
    else:
        path = re.sub(r"/v1(alpha|beta)?$", "", prefix) + asked.path
    query = {name: value for name, value in asked.query.items() if name != "key"}
    return base.with_path(path).with_query(query | dict(base.query))


@dataclass
class Opened:
    """The start of a reply: all of a plain body, or a stream that is yet to be read."""

    status: int = 0  # 0: none has come
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    stream: AsyncIterator[list[bodies.StreamEvent]] | None = None
    response: aiohttp.ClientResponse | None = None
    error: ProviderError | None = None
    may_be_billed: bool = True


class Pace:
    """After a rate limit every request waits, and then they leave one by one, ever closer together."""

    def __init__(self) -> None:
        self._next_at = 0.0
        self._gap = 0.0

    @property
    def delay(self) -> float:
        return self._next_at - time.monotonic()

    async def wait(self, at_least: float, ended: asyncio.Event) -> None:
        """Wait until the next request may leave, or until its attempt has ended."""
        delay = max(at_least, self.delay)
        while delay > 0 and not ended.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), delay)
            delay = self.delay

    def depart(self) -> None:
        self._next_at = max(self._next_at, time.monotonic() + self._gap)

    def slow_down(self, seconds: float) -> None:
        self._next_at = max(self._next_at, time.monotonic() + seconds)
        self._gap = min(max(self._gap * 2, seconds / 8), seconds, 10)

    def speed_up(self) -> None:
        self._gap = self._gap * 0.8 if self._gap > 0.02 else 0


class Provider:
    """One upstream, and what all the attempts that share it have learnt of it."""

    def __init__(self, session: aiohttp.ClientSession, upstream: Upstream) -> None:
        url = _checked_url(upstream)
        self._session = session
        self._proxy = proxy_for(url)
        self._trust = trust_for(url)
        self._is_reached = False
        self.upstream = upstream
        self.redactor = Redactor([upstream.key], shortest=12)
        self.error_redactor = Redactor([upstream.key], shortest=4)
        self.pace = Pace()
        self.has_answered = False  # with a whole reply
        self.dearest_usd: float | None = None  # of the replies that reported their tokens

    @property
    def tries(self) -> int:
        return TRIES if self._is_reached else TRIES_IF_NEVER_REACHED

    @property
    def route_words(self) -> str:
        """How requests reach it, for the debug log."""
        return f" through {URL(self._proxy).host}" if self._proxy else ""

    def back_off(self, error: ProviderError, retries: int) -> float:
        """The seconds to wait before the next try. A rate limit holds back every attempt."""
        is_limited = error.fault == "rate-limit"
        delay = error.retry_after
        if delay is None:
            delay = min(FIRST_WAIT * (4 if is_limited else 1) * 2.0**retries, 30) * random.uniform(0.8, 1)
        if is_limited:
            self.pace.slow_down(delay)
        return delay

    async def open(self, asked: URL, headers: dict[str, str], body: bytes) -> Opened:
        """Send a request once."""
        url = address(self.upstream, asked)
        try:
            response = await self._session.post(
                url,
                data=body,
                headers=sign(headers, self.upstream),
                proxy=self._proxy,
                ssl=self._trust,
                allow_redirects=False,
            )
            self._is_reached = True
            return await self._begin(response, url)
        except BROKEN as error:
            return self._no_reply(url, error)

    def _no_reply(self, url: URL, error: Exception) -> Opened:
        if cause := tls_failure(error):
            return Opened(502, error=ProviderError("tls-failed", cause), may_be_billed=False)
        message = self.error_redactor.text(f"no reply from {url.host}: {explain(error)}")
        was_sent = not isinstance(error, _NEVER_SENT)
        return Opened(502, error=ProviderError("provider-error", message), may_be_billed=was_sent)

    async def _begin(self, response: aiohttp.ClientResponse, url: URL) -> Opened:
        opened = Opened(response.status, response.headers, response=response)
        if response.status == 200 and bodies.is_stream(response):
            opened.stream = bodies.events(response)
            return opened
        try:
            opened.body = self.redactor.data(await bodies.whole(response))
        except BaseException:
            response.close()
            raise
        if response.status != 200 or _is_web_page(opened):
            opened.body = self.error_redactor.data(opened.body)
            opened.error = self._diagnose(opened, url)
            opened.may_be_billed = False
        return opened

    def _diagnose(self, opened: Opened, url: URL) -> ProviderError:
        body = bodies.parse(opened.body) or opened.body.decode(errors="replace")
        error = diagnose(opened.status, body, opened.headers)
        is_unknown_route = error.fault == "bad-request" and opened.status in _NO_SUCH_ROUTE
        if not self.has_answered and (is_unknown_route or opened.status == 200):
            message = f"{url.with_query(None)} gave status {opened.status}: {error.message[:200]}"
            return replace(error, fault="address-refused", message=self.error_redactor.text(message))
        return error


def _is_web_page(opened: Opened) -> bool:
    return opened.body.lstrip()[:1] == b"<"
