"""Deciding how an attempt ended. It goes by the wire and the exit status, never by what an agent says."""

from collections.abc import Callable
from typing import NamedTuple

from doclift.errors import InputError
from doclift.files import decode
from doclift.grading.commands import CANNOT_START, INFRASTRUCTURE_FAILED
from doclift.records.endings import Then, ending_of
from doclift.records.transcript import Exchange
from doclift.runner.session import Aftermath
from doclift.sandbox import Finished, SandboxError
from doclift.spec.experiment import AgentSpec

STALLED_SECONDS = 300  # without a first byte


class Ended(NamedTuple):
    ending: str
    detail: str | None = None


def how_it_ended(
    left: Aftermath, spec: AgentSpec, invalid: Callable[[], Ended | None] = lambda: None
) -> Ended:
    """`invalid` says why an attempt that really ran must not count."""
    exchanges = left.transcript.exchanges if left.transcript else []
    last = next((exchange for exchange in reversed(exchanges) if exchange.thread == 0), Exchange())
    if outage := _outage(left, last, exchanges):
        return outage
    assert left.finished
    return (
        _not_started(left, left.finished, spec, exchanges)
        or invalid()
        or _own_doing(left, left.finished, last)
    )


def _outage(left: Aftermath, last: Exchange, exchanges: list[Exchange]) -> Ended | None:
    for cause in (left.stop, last.fault):
        if cause and ending_of(cause).then in (Then.PAUSE, Then.RETRY):
            return Ended(cause, next((e.message for e in reversed(exchanges) if e.fault == cause), None))
    if left.failure or not left.finished:
        kinds = ((SandboxError, "sandbox-failed"), (InputError, "not-started"), (OSError, "disk-failed"))
        return Ended(next(name for kind, name in kinds if isinstance(left.failure, kind)), str(left.failure))
    if left.finished.how == "service-failed":
        return Ended("service-failed", _last_words(left.finished))
    if left.finished.how == "exited" and left.finished.status == INFRASTRUCTURE_FAILED:
        return Ended("infrastructure", _last_words(left.finished))
    if left.finished.how == "timed-out" and _provider_stalled(exchanges):
        return Ended("provider-error", "the time ran out while waiting for a reply to begin")
    if last.fault == "bad-request":
        return Ended("request-refused", last.message)
    return None


def _provider_stalled(exchanges: list[Exchange]) -> bool:
    """A slow agent may also be cut off with a request just sent, which is its own doing."""
    waits = [exchange.seconds for exchange in exchanges if not exchange.status]
    return bool(waits) and (len(waits) == len(exchanges) or max(waits) >= STALLED_SECONDS)


def _not_started(
    left: Aftermath, finished: Finished, spec: AgentSpec, exchanges: list[Exchange]
) -> Ended | None:
    if exchanges:
        return None
    if spec.kind == "command" or left.transcript is None:
        if finished.status not in CANNOT_START or left.captured.changes:
            return None
        return Ended("not-started", _last_words(finished))
    return Ended("not-started", f"it never called its model. {_last_words(finished)}")


def _own_doing(left: Aftermath, finished: Finished, last: Exchange) -> Ended:
    if left.stop:
        return Ended(left.stop)
    if finished.how == "timed-out":
        return Ended("timed-out")
    if last.fault:
        return Ended(last.fault, last.message)
    if last.refusal:
        return Ended("refusal")
    if finished.how == "exited" and finished.status:
        return Ended("crashed", _last_words(finished))
    return Ended("finished")


def _last_words(finished: Finished) -> str:
    words = decode((finished.stderr.strip() or finished.stdout.strip())[-600:])
    status = f"exit status {finished.status}" if finished.how == "exited" else ""
    return ": ".join(filter(None, (status, words)))
