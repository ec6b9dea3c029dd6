"""Lines for the debug log. They hold no key, and no text of a prompt or an answer."""

import re
import time
from collections.abc import Mapping
from functools import lru_cache

from yarl import URL

from doclift.gateway.agent_request import AgentRequest
from doclift.gateway.tries import Try
from doclift.gateway.wire.base import as_json, objects

# The headers whose values help to tell what went wrong. Of the others, only the names are logged.
_TELLING = re.compile(
    r"user-agent|content-(type|encoding)|server|via|version|originator|cf-ray|x-should-retry"
    r"|anthropic-(version|beta)|openai-(beta|version|model)|.*(rate-?limit|retry-after|request-?id).*"
)
_SETTINGS = (
    *("stream", "store", "temperature", "service_tier", "thinking", "reasoning", "reasoning_effort"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
)
_ERROR_CHARS = 2000


def request_line(url: URL, request: AgentRequest) -> str:
    body = request.body
    settings = {key: body[key] for key in _SETTINGS if key in body}
    return (
        f"request: POST {url.with_query(None)} model={request.size.model} bytes={len(request.data)} "
        f"tools={len(objects(body.get('tools')))} keys={','.join(body)} settings={as_json(settings)} "
        f"headers=[{_headers(request.headers)}]"
    )


def reply_line(concluded: Try) -> str:
    opened = concluded.opened
    line = (
        f"reply: status={opened.status if opened.response else 'none'} "
        f"seconds={time.monotonic() - concluded.started:.2f} model={concluded.answer.model} "
        f"usage={as_json(concluded.usage.model_dump(exclude_defaults=True))} "
        f"headers=[{_headers(opened.headers)}]"
    )
    if not concluded.error:
        return line if concluded.is_whole else f"{line} {concluded.message}"
    line += f" {concluded.error.fault or 'refusal'}: {concluded.error.message}"
    if as_sent := concluded.error.as_sent:
        line += f" | the error as sent: {as_sent[:_ERROR_CHARS]}"
    return line


def _headers(headers: Mapping[str, str]) -> str:
    shown = []
    for name, value in headers.items():
        shown.append(f"{name}: {value}" if _is_telling(name) else name)
    return "; ".join(shown)


@lru_cache(maxsize=256)
def _is_telling(header: str) -> bool:
    return _TELLING.fullmatch(header.lower()) is not None
