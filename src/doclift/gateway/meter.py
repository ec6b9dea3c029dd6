"""One attempt's turns, spend and time. The gateway's thread writes them, and the runner's reads them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from doclift.gateway.faults import Trouble
from doclift.records.usage import Usage

Stop = Literal["turn-cap", "cost-cap", "login-refused", "usage-limit", "rate-limit", "provider-error"]

BROKEN_REPLIES = 3  # in a row, before the agent is stopped


class Stopwatch:
    """Counts the time in which anything holds it; overlapping holds count once."""

    def __init__(self) -> None:
        self._holders = 0
        self._state = (0.0, time.monotonic(), False)  # total, last change, running: swapped in one step

    @contextmanager
    def hold(self, since: float | None = None) -> Iterator[None]:
        total, changed, running = self._state
        if not running:
            self._state = (total, max(since or time.monotonic(), changed), True)
        self._holders += 1
        try:
            yield
        finally:
            self._holders -= 1
            if not self._holders:
                self._state = (self.seconds, time.monotonic(), False)

    @property
    def seconds(self) -> float:
        total, changed, running = self._state
        return total + (time.monotonic() - changed if running else 0)

    @property
    def idle_seconds(self) -> float:
        _, changed, running = self._state
        return 0 if running else time.monotonic() - changed


class Meter:
    def __init__(self, max_turns: int | None, max_cost_usd: float | None) -> None:
        self._max_turns, self._max_cost = max_turns, max_cost_usd
        self._turns, self._cost, self._broken = 0, 0.0, 0
        self.stop: Stop | None = None
        self.resets_at: float | None = None
        self.waiting, self.busy = Stopwatch(), Stopwatch()

    def admit(self) -> bool:
        """Caps refuse the next request, so an agent that finishes right at one is not capped."""
        if self._max_turns is not None and self._turns >= self._max_turns:
            self.stop = self.stop or "turn-cap"
        if self._max_cost is not None and self._cost >= self._max_cost:
            self.stop = self.stop or "cost-cap"
        self._turns += self.stop is None
        return self.stop is None

    def settle(self, usage: Usage, trouble: Trouble | None, *, gave_up: bool) -> None:
        self._cost += usage.cost_usd or 0
        if trouble is None:
            self._broken = 0
            return
        self._turns -= 1  # the agent got nothing for it
        self._broken += trouble.passing
        match trouble.fault:
            case "login-refused" | "usage-limit":
                self.resets_at = trouble.resets_at or self.resets_at
                self.stop = trouble.fault  # outranks a cap: the whole run must pause
            case "rate-limit" | "provider-error" if gave_up or self._broken >= BROKEN_REPLIES:
                self.stop = self.stop or trouble.fault
