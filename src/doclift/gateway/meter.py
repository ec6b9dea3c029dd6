"""One attempt's turns, spend and time. The gateway's thread writes them, and the runner's reads them."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from doclift.gateway.clock import Stopwatch
from doclift.gateway.faults import ProviderError
from doclift.money import ROUNDING_USD
from doclift.records.transcript import LASTING_FAULTS, Exchange, LastingFault, Part, PassingFault, Transcript
from doclift.records.usage import Usage

Stop = (
    LastingFault
    | PassingFault
    | Literal["turn-cap", "cost-cap", "model-changed", "hide-timed-out", "finished"]
)

BROKEN_REPLIES = 3  # in a row, before the agent is stopped


@dataclass(frozen=True)
class Limits:
    """What one attempt may do."""

    max_turns: int | None = None
    max_cost_usd: float | None = None
    timeout: float = math.inf  # the runner keeps it; the gateway only judges stalls by it
    may_retry: bool = True
    # Says how the model of an exchange is not the expected one. The flag: it is the main conversation's.
    check_model: Callable[[Exchange, bool], str | None] = lambda exchange, is_main: None
    # Says that the attempt may end, given its exchanges so far and the request that it wants to send.
    is_decided: Callable[[Transcript, list[Part]], bool] | None = None


@dataclass(frozen=True, eq=False)
class Reservation:
    """The money set aside for one request while it is under way."""

    most_usd: float
    likely: Usage  # what to count if it is never settled


class Meter:
    """Admits requests while the caps allow, and says why the agent must be stopped."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.ended = asyncio.Event()  # the attempt is over, and no request is sent any more
        self._turns = 0
        self._cost = 0.0
        self._lost_cost = 0.0  # the part of the cost that bought the agent nothing
        self._unmeasured = 0  # lost replies that came before any bill showed what a reply costs
        self._broken = 0
        self._under_way: set[Reservation] = set()
        self._settled = asyncio.Event()
        self.dearest_usd: float | None = None  # of the replies that reported their tokens
        self.stop: Stop | None = None
        self.stop_detail: str | None = None
        self.resets_at: float | None = None
        self.lost_time = Stopwatch()  # which the attempt's clock leaves out
        self.busy = Stopwatch()
        self.stood_still = False  # doclift itself did, for a while
        self.went_unheard = False  # the agent left a request before its reply had ended

    @property
    def pending(self) -> Usage:
        """What the requests under way are likely to cost."""
        return sum((reservation.likely for reservation in self._under_way), Usage())

    @property
    def _likely_cost(self) -> float:
        return self._cost + self._unmeasured * (self.dearest_usd or 0)

    def halt(self, stop: Stop, detail: str | None = None) -> None:
        """Stop the agent. What pauses the whole run outranks any earlier reason."""
        if self.stop is None or stop in (*LASTING_FAULTS, "model-changed"):
            self.stop_detail = detail
            self.stop = stop

    async def wait_for_room(self) -> None:
        """Wait while the requests under way may yet use up a cap, so that at most one passes it."""
        while self._under_way and not self.stop and self._may_be_full():
            self._settled.clear()
            with self.lost_time.hold():
                await self._settled.wait()

    def _may_be_full(self) -> bool:
        reserved = sum(reservation.most_usd for reservation in self._under_way)
        turns = self._turns + len(self._under_way)
        return self._reaches_cost_cap(self._likely_cost + reserved) or self._reaches_turn_cap(turns)

    def _reaches_cost_cap(self, cost: float) -> bool:
        return self.limits.max_cost_usd is not None and cost >= self.limits.max_cost_usd - ROUNDING_USD

    def _reaches_turn_cap(self, turns: int) -> bool:
        return self.limits.max_turns is not None and turns >= self.limits.max_turns

    def admit(self, reservation: Reservation) -> bool:
        """Let a request go. Caps refuse the next one, so an agent that finishes at a cap is not capped."""
        if self._reaches_turn_cap(self._turns):
            self.halt("turn-cap")
        elif self._reaches_cost_cap(self._cost - self._lost_cost):
            self.halt("cost-cap")
        elif self._reaches_cost_cap(self._likely_cost):
            lost = self._likely_cost - self._cost + self._lost_cost
            self.halt("provider-error", f"replies that failed took ${lost:.2f} of the cost cap")
        if self.stop:
            return False
        self._under_way.add(reservation)
        return True

    def settle(self, reservation: Reservation, usage: Usage, error: ProviderError | None) -> None:
        """Count what an admitted request cost. One that ended in an error is no turn."""
        self._under_way.discard(reservation)
        self._settled.set()
        self._cost += usage.cost_usd or 0
        if error is None:
            self._turns += 1
            self._broken = 0
        elif error.is_passing:
            self._lost_cost += usage.cost_usd or 0
            self._unmeasured += usage.partial
        elif error.fault in LASTING_FAULTS:
            self.resets_at = error.resets_at or self.resets_at
            self.halt(error.fault, error.message)

    def count_broken_reply(self, error: ProviderError) -> None:
        """Count a reply that began and failed. Each may be billed, so a few in a row stop the agent."""
        self._broken += 1
        if self._broken >= BROKEN_REPLIES:
            self.give_up(error)

    def give_up(self, error: ProviderError) -> None:
        """Stop the agent for an error that trying again has not cured."""
        self.halt("rate-limit" if error.fault == "rate-limit" else "provider-error", error.message)
