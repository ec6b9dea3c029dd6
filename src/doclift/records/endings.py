"""Every way in which an attempt can end, and what follows from it."""

from enum import Enum, auto
from typing import Literal, NamedTuple


class NextAction(Enum):
    PAUSE = auto()  # blocked; the run pauses, and resuming tries again
    RETRY = auto()  # blocked; tried again up to `retries` times
    BLOCK = auto()  # blocked; tried again only by --retry-blocked
    GRADE = auto()  # graded on what it left, and never tried again


class Ending(NamedTuple):
    next_action: NextAction
    words: str
    fix: str = ""  # for one that pauses the run


EndingName = Literal[
    "login-refused",
    "model-refused",
    "model-changed",
    "address-refused",
    "tls-failed",
    "usage-limit",
    "version-changed",
    "interrupted",
    "disk-full",
    "no-worker",
    "rate-limit",
    "provider-error",
    "sandbox-failed",
    "service-failed",
    "disk-failed",
    "worker-lost",
    "infrastructure",
    "doclift-died",
    "doclift-stalled",
    "not-delivered",
    "hide-timed-out",
    "not-started",
    "finished",
    "timed-out",
    "turn-cap",
    "cost-cap",
    "capped",
    "context-overflow",
    "refusal",
    "crashed",
    "crash-blocked",
    "cut-short",
    "request-refused",
    "check-blocked",
    "no-occasion",
]

ENDINGS: dict[str, Ending] = {
    "login-refused": Ending(
        NextAction.PAUSE,
        "the provider refused the key",
        "Export a key that works, and try it with `doclift doctor --live`",
    ),
    "model-refused": Ending(
        NextAction.PAUSE,
        "the provider refused the model",
        "Get access to it, or set `model` to one that the provider offers you, which starts a new run",
    ),
    "model-changed": Ending(
        NextAction.PAUSE,
        "another model answered",
        "Turn off the routing or fallback that swaps it, or set `model` to the one that answered, "
        "which starts a new run",
    ),
    "address-refused": Ending(
        NextAction.PAUSE,
        "no model is served at that address",
        "Check `base_url`, and that it speaks this agent's API",
    ),
    "tls-failed": Ending(NextAction.PAUSE, "no secure connection to the provider could be made"),
    "usage-limit": Ending(
        NextAction.PAUSE,
        "the provider's usage limit was reached",
        "Wait for it to reset (--wait does that), or add credit",
    ),
    "version-changed": Ending(
        NextAction.PAUSE,
        "the agent's version changed",
        "Install the plan's version, or start a new run with --out",
    ),
    "interrupted": Ending(NextAction.PAUSE, "it was interrupted"),
    "disk-full": Ending(
        NextAction.PAUSE,
        "a disk is too full to start it",
        "Free some space, or set DOCLIFT_CACHE to a folder on another disk",
    ),
    "no-worker": Ending(NextAction.PAUSE, "the cluster has no node left to start it", "Start one"),
    "rate-limit": Ending(NextAction.RETRY, "the provider's rate limit ended it"),
    "provider-error": Ending(NextAction.RETRY, "the provider failed"),
    "sandbox-failed": Ending(NextAction.RETRY, "the sandbox failed"),
    "service-failed": Ending(NextAction.RETRY, "a service did not get ready"),
    "disk-failed": Ending(NextAction.RETRY, "the disk failed or was full"),
    "worker-lost": Ending(NextAction.RETRY, "its worker was lost"),
    "infrastructure": Ending(NextAction.RETRY, "the agent reported an infrastructure failure"),
    "doclift-died": Ending(NextAction.RETRY, "doclift died during it"),
    "doclift-stalled": Ending(NextAction.RETRY, "doclift stood still, and the agent gave up waiting"),
    "not-delivered": Ending(NextAction.BLOCK, "an instruction file was not delivered"),
    "hide-timed-out": Ending(NextAction.BLOCK, "a server's `hide` ran out of time"),
    "not-started": Ending(NextAction.BLOCK, "the agent could not start"),
    "finished": Ending(NextAction.GRADE, "finished"),
    "timed-out": Ending(NextAction.GRADE, "timed out"),
    "turn-cap": Ending(NextAction.GRADE, "hit the turn cap"),
    "cost-cap": Ending(NextAction.GRADE, "hit the cost cap"),
    "capped": Ending(NextAction.GRADE, "hit a cap"),  # a scorecard does not say which
    "context-overflow": Ending(NextAction.GRADE, "overflowed the context"),
    "refusal": Ending(NextAction.GRADE, "was refused by the model"),
    "crashed": Ending(NextAction.GRADE, "crashed"),
    "crash-blocked": Ending(NextAction.BLOCK, 'the agent crashed, and on_crash is "block"'),
    "cut-short": Ending(NextAction.BLOCK, "it was cut short before it was decided"),
    "request-refused": Ending(NextAction.BLOCK, "the provider refused a request"),
    "check-blocked": Ending(NextAction.BLOCK, "a check could not decide"),
    "no-occasion": Ending(NextAction.BLOCK, "what the deciding check looks at never came up"),
}
_UNKNOWN = Ending(NextAction.BLOCK, "it ended in an unknown way")
CAPPED: tuple[EndingName, ...] = ("timed-out", "turn-cap", "cost-cap", "context-overflow")


def ending_of(name: str) -> Ending:
    return ENDINGS.get(name, _UNKNOWN)
