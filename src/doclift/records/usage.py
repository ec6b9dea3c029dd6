"""Tokens and money. What is not known is `None`, never zero."""

from collections.abc import Iterable
from typing import TypeVar

from doclift.money import ROUNDING_USD
from doclift.records.model import Record

Number = TypeVar("Number", int, float)


def known_sum(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


class Usage(Record):
    input_tokens: int | None = None  # includes cached tokens, read or written
    cached_tokens: int | None = None  # read from the provider's cache
    cache_write_tokens: int | None = None  # written to it
    cache_write_1h_tokens: int | None = None  # the part of those that is kept for an hour, at a higher price
    output_tokens: int | None = None  # includes reasoning
    cost_usd: float | None = None  # includes `estimated_usd`
    estimated_usd: float | None = None  # for replies that reported no tokens, or whose price is a guess
    partial: bool = False  # more may have been billed than `cost_usd` can tell

    @property
    def is_exact(self) -> bool:
        """Whether all of the cost comes from reported tokens and known prices."""
        return self.estimated_usd is None and not self.partial

    @property
    def lacks_tokens(self) -> bool:
        """Whether some replies reported no tokens. With a guessed price, the whole cost is the estimate."""
        return self.estimated_usd is not None and self.estimated_usd != self.cost_usd

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=known_sum([self.input_tokens, other.input_tokens]),
            cached_tokens=known_sum([self.cached_tokens, other.cached_tokens]),
            cache_write_tokens=known_sum([self.cache_write_tokens, other.cache_write_tokens]),
            cache_write_1h_tokens=known_sum([self.cache_write_1h_tokens, other.cache_write_1h_tokens]),
            output_tokens=known_sum([self.output_tokens, other.output_tokens]),
            cost_usd=known_sum([self.cost_usd, other.cost_usd]),
            estimated_usd=known_sum([self.estimated_usd, other.estimated_usd]),
            partial=self.partial or other.partial,
        )

    def without(self, part: "Usage") -> "Usage":
        """This usage less a part of it."""
        estimated = _less(self.estimated_usd, part.estimated_usd)
        return Usage(
            input_tokens=_less(self.input_tokens, part.input_tokens),
            cached_tokens=_less(self.cached_tokens, part.cached_tokens),
            cache_write_tokens=_less(self.cache_write_tokens, part.cache_write_tokens),
            cache_write_1h_tokens=_less(self.cache_write_1h_tokens, part.cache_write_1h_tokens),
            output_tokens=_less(self.output_tokens, part.output_tokens),
            cost_usd=_less(self.cost_usd, part.cost_usd),
            estimated_usd=estimated if estimated and estimated > ROUNDING_USD else None,
            partial=self.partial and not part.partial,
        )


def _less(total: Number | None, part: Number | None) -> Number | None:
    return total if total is None or part is None else total - part
