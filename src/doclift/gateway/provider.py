"""Reaching a provider: its address, retries before the first byte, and one pace for all attempts."""

import asyncio
import itertools
import random
import re
import time
import urllib.request
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
from yarl import URL

from doclift.errors import InputError
from doclift.gateway import bodies
from doclift.gateway.faults import LONGEST_WAIT, Trouble, diagnose
from doclift.gateway.keys import Redactor, sign
from doclift.gateway.meter import Stopwatch
from doclift.gateway.settings import Upstream, is_loopback

TRIES = 8
TRIES_IF_NEVER_REACHED = 3  # more likely a wrong address than an outage
BROKEN = (aiohttp.ClientError, OSError, bodies.BadBody)


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=20, sock_read=900),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        headers={"Accept-Encoding": "identity"},
    )


def proxy_for(url: URL) -> str | None:
    """HTTPS_PROXY and its kin. aiohttp's own support would also send the logins of ~/.netrc."""
    if is_loopback(str(url)) or urllib.request.proxy_bypass(url.host or ""):
        return None
    proxy = urllib.request.getproxies().get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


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
    mend = 'Write it as in "http://127.0.0.1:4000", without a user name.'
    raise InputError("not an HTTP address", mend, key="base_url")


def address(upstream: Upstream, asked: URL) -> URL:
    """Join as each API's own clients do, and forgive a version that is missing or given twice."""
    base = URL(upstream.base_url.strip())
    prefix = base.path.rstrip("/")
    if upstream.api == "openai":
        path = (prefix or "/v1") + asked.path.removeprefix("/v1")
    else:
        path = re.sub(r"/v1(alpha|beta)?$", "", prefix) + asked.path
    query = {name: value for name, value in asked.query.items() if name != "key"}
    return base.with_path(path).with_query(query | dict(base.query))


@dataclass
class Opened:
    """A reply up to its first byte: all of a plain body, or the first events of a stream."""

    status: int
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    first: list[bodies.Event] = field(default_factory=list)
    rest: AsyncIterator[list[bodies.Event]] | None = None
    response: aiohttp.ClientResponse | None = None
    trouble: Trouble | None = None
    retries: int = 0
    gave_up: bool = False


@dataclass(frozen=True)
class Requester:
    """Whom a request is retried for."""

    clock: Stopwatch
    ended: asyncio.Event
    has_left: Callable[[], bool]


class Pace:
    """After a rate limit every request waits, and then they leave one by one, ever closer together."""

    def __init__(self) -> None:
        self._next_at = self._gap = 0.0

    @property
    def delay(self) -> float:
        return self._next_at - time.monotonic()

    def depart(self) -> None:
        self._next_at = max(self._next_at, time.monotonic() + self._gap)

    def slow_down(self, seconds: float) -> None:
        self._next_at = max(self._next_at, time.monotonic() + seconds)
        self._gap = min(max(self._gap * 2, seconds / 8), seconds, 10)

    def speed_up(self) -> None:
        self._gap = self._gap * 0.8 if self._gap > 0.02 else 0


class Provider:
    def __init__(self, session: aiohttp.ClientSession, upstream: Upstream) -> None:
        self._session, self.upstream = session, upstream
        self._proxy = proxy_for(_checked_url(upstream))
        self._in_errors = Redactor([upstream.key], shortest=4)
        self._reached = False
        self.redactor = Redactor([upstream.key], shortest=12)
        self.pace = Pace()

    async def open(
        self, asked: URL, headers: dict[str, str], body: bytes, requester: Requester
    ) -> Opened | None:
        """Try until a reply begins, hope is gone or the requester is. None if nothing was sent."""
        opened, delay, waited, since = None, 0.0, 0.0, time.monotonic()
        for retries in itertools.count():
            if retries or self.pace.delay > 0:
                with requester.clock.hold(since):
                    await self._wait(delay, requester.ended)
                if requester.ended.is_set() or requester.has_left():
                    break
            self.pace.depart()
            since = time.monotonic()
            opened = await self.once(asked, headers, body)
            opened.retries = retries
            if opened.trouble is None or not opened.trouble.passing:
                self.pace.speed_up()
                break
            delay = self._back_off(opened.trouble, retries)
            waited += delay
            if retries + 1 >= (TRIES if self._reached else TRIES_IF_NEVER_REACHED) or waited > LONGEST_WAIT:
                opened.gave_up = True
                break
        return opened

    def _back_off(self, trouble: Trouble, retries: int) -> float:
        limited = trouble.fault == "rate-limit"
        guess = min((2 if limited else 0.5) * 2.0**retries, 30) * random.uniform(0.8, 1)
        delay = guess if trouble.retry_after is None else trouble.retry_after
        if limited:
            self.pace.slow_down(delay)
        return delay

    async def _wait(self, delay: float, ended: asyncio.Event) -> None:
        while (delay := max(delay, self.pace.delay)) > 0 and not ended.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), delay)
            delay = 0

    async def once(self, asked: URL, headers: dict[str, str], body: bytes) -> Opened:
        url, signed = address(self.upstream, asked), sign(headers, self.upstream)
        try:
            response = await self._session.post(
                url, data=body, headers=signed, proxy=self._proxy, allow_redirects=False
            )
            self._reached = True
            return await self._begin(response)
        except BROKEN as error:
            message = self._in_errors.text(f"no reply from {url.host}: {explain(error)}")
            return Opened(502, trouble=Trouble("provider-error", message))

    async def _begin(self, response: aiohttp.ClientResponse) -> Opened:
        opened = Opened(response.status, response.headers, response=response)
        try:
            if response.status == 200 and bodies.is_stream(response):
                opened.rest = bodies.events(response)
                opened.first = await anext(opened.rest, [])
                if not opened.first:
                    raise bodies.BadBody("the stream was empty")
            else:
                opened.body = self.redactor.data(await bodies.whole(response))
        except BaseException:
            response.close()
            raise
        if response.status != 200:
            opened.body = self._in_errors.data(opened.body)
            error = bodies.parse(opened.body) or opened.body.decode(errors="replace")
            opened.trouble = diagnose(response.status, error, response.headers)
        return opened
