"""What a provider's error means. Only statuses and error objects are read, never an answer's words."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from doclift.gateway.wire.base import Json, as_json, count, dig, objects, string
from doclift.records.transcript import Fault

LONGEST_WAIT = 300  # seconds; a rate limit that asks for more is a usage limit
MESSAGE_CHARS = 2000

# "You exceeded your current quota" is absent on purpose: Gemini says so of a limit per minute too.
EXHAUSTED = (
    r"insufficient_quota|usage_limit_reached|usage_not_included|billing_(error|hard_limit|not_active)"
    r"|budget_exceeded|spend_limit|credit_balance|credit balance is too low|API usage limits"
    r"|(hit|reached) your usage limit|QUOTA_EXHAUSTED|PerDay|daily quota|credits are depleted|spending cap"
)
OVERFLOW = (
    r"context_length_exceeded|(prompt|input) is too long|maximum context length|request_too_large"
    r"|exceeds? (the )?(available )?context (window|size|limit)|input token count.{0,40} exceeds"
)
BAD_KEY = r"API_KEY_INVALID|API key (not valid|expired)|invalid_api_key|authentication_error"
POLICY = r"content_filter|content_policy_violation|cyber_policy|content filtering policy|our usage polic"


@dataclass(frozen=True)
class Trouble:
    fault: Fault | None  # None: the provider declined the prompt, which is a refusal
    message: str
    retry_after: float | None = None
    resets_at: float | None = None

    @property
    def passing(self) -> bool:
        return self.fault in ("rate-limit", "provider-error")


def error_in(reply: Json) -> Any:
    """The error that a reply or an event carries under a status of 200."""
    if error := reply.get("error") or dig(reply, "response", "error"):
        return error
    return reply if reply.get("type") in ("error", "response.failed") else None


def diagnose(status: int, error: Any, headers: Mapping[str, str]) -> Trouble:
    """`error` is the body, parsed if it is JSON. A status of 200 means that it came in mid-stream."""
    error = next((error_in(body) or body for body in objects(error)), error)
    words = string(error) or as_json(error)
    message = (string(dig(error, "message")) or words or f"status {status}")[:MESSAGE_CHARS]
    wait = _retry_after(headers, words)
    fault = _fault(status if status != 200 else _implied_status(error, words), words)
    spent = headers.get("anthropic-ratelimit-unified-status") == "rejected"
    if fault == "rate-limit" and (spent or (wait or 0) > LONGEST_WAIT):
        fault = "usage-limit"
    return Trouble(fault, message, wait, _resets_at(error, headers, wait) if fault == "usage-limit" else None)


def _fault(status: int, words: str) -> Fault | None:
    def says(pattern: str) -> bool:
        return re.search(pattern, words, re.IGNORECASE) is not None

    if status == 402 or (status in (400, 403, 429) and says(EXHAUSTED)):
        return "usage-limit"
    if status in (401, 403) or (status == 400 and says(BAD_KEY)):
        return "login-refused"
    if status == 429:
        return "rate-limit"
    if status == 413 or says(OVERFLOW):
        return "context-overflow"
    if status >= 500 or status in (408, 409):
        return "provider-error"
    return None if says(POLICY) else "bad-request"


def _implied_status(error: Any, words: str) -> int:
    if 400 <= count(error, "code") < 600:
        return count(error, "code")
    kinds = " ".join(string(dig(error, key)) for key in ("type", "code", "status"))
    if re.search("rate_limit|RESOURCE_EXHAUSTED", kinds):
        return 429
    return 400 if "invalid_" in kinds or re.search(f"{EXHAUSTED}|{BAD_KEY}|{POLICY}", words) else 500


def _retry_after(headers: Mapping[str, str], words: str) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if (seconds := _number(headers.get("retry-after"))) is not None:
        return seconds
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    delay = re.search(r'"retryDelay": "([\d.]+)s"', words)
    return _number(delay[1]) if delay else None


def _resets_at(error: Any, headers: Mapping[str, str], wait: float | None) -> float | None:
    if moment := _number(headers.get("anthropic-ratelimit-unified-reset")) or count(error, "resets_at"):
        return moment
    # Gemini suggests seconds even when the day's quota is gone, so a short wait says nothing.
    seconds = count(error, "resets_in_seconds") or (wait if wait and wait > LONGEST_WAIT else None)
    return time.time() + seconds if seconds else None


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"\d{1,12}(\.\d+)?", text) else None
