"""From tokens to dollars (docs/costs.md)."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

from doclift.gateway.model_names import is_alias, same_model
from doclift.gateway.price_list import Listing, Tariff, find_listing
from doclift.gateway.settings import Api, Upstream
from doclift.records.usage import Usage, known_sum

PriceSource = Literal["own", "listed", "guessed"]

# Multiples of the input price, for a model with no relative in the list.
USUAL_CACHE_READ = 0.1
USUAL_CACHE_WRITE = 1.25
USUAL_CACHE_WRITE_1H = 2.0


@dataclass(frozen=True)
class Tokens:
    """What a provider billed for one reply."""

    input: int  # includes those read from and written to the cache
    output: int  # includes reasoning
    cached: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, at a higher price
    web_searches: int = 0
    service_tier: str = ""  # such as "priority" or "flex"
    speed: str = ""
    reported_usd: float | None = None  # the cost, where the host states it
    has_extras: bool = False  # audio, generated images or a provider's tools, whose prices are not known
    advisers: tuple[tuple[str, "Tokens"], ...] = ()  # the parts of the counts that other models used


@dataclass(frozen=True)
class Rates:
    """US dollars per million tokens, and where they come from."""

    input: float
    output: float
    cached_input: float
    cache_write: float
    cache_write_1h: float
    source: PriceSource
    relative: str | None = None  # the model whose prices a guess takes
    per_search: float = 0.0  # dollars for each one
    per_request: float = 0.0


class _Cost(NamedTuple):
    """What some tokens cost. It has only the money fields of `Usage`, and so is quicker to make."""

    cost_usd: float | None
    estimated_usd: float | None = None
    partial: bool = False


def has_price(model: str, api: Api) -> bool:
    """Whether the model's maker has a listed price for it."""
    listing = find_listing(model, api)
    return listing is not None and not listing.is_guess


@cache
def load_prices() -> None:
    """The list takes a second to load, which must not happen while replies are streaming."""
    has_price("gpt-4o", "openai")


def rates(upstream: Upstream, model: str | None, input_tokens: int = 0) -> Rates | None:
    """What a request to `model` costs, by default a short one. None if there is not even a guess."""
    return _rates(Tokens(input_tokens, 0), upstream, [model] if model else [])


def usage_of(tokens: Tokens | None, upstream: Upstream, *models: str | None) -> Usage:
    """Price one reply. `models` are its names: first the one that answered, then the one asked for."""
    if tokens is None:
        return Usage()
    names = [model for model in models if model]
    if tokens.reported_usd is not None and not _has_own_price(upstream, names):
        costs = [_Cost(tokens.reported_usd)]
    else:
        costs = [_cost(_without_advisers(tokens), upstream, names)]
        costs += [_cost(part, upstream, [adviser]) for adviser, part in tokens.advisers]
    return Usage(
        input_tokens=tokens.input,
        cached_tokens=tokens.cached,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h,
        output_tokens=tokens.output,
        cost_usd=known_sum(cost.cost_usd for cost in costs),
        estimated_usd=known_sum(cost.estimated_usd for cost in costs),
        partial=any(cost.partial for cost in costs),
    )


def _without_advisers(tokens: Tokens) -> Tokens:
    for _, part in tokens.advisers:
        tokens = replace(
            tokens,
            input=tokens.input - part.input,
            output=tokens.output - part.output,
            cached=tokens.cached - part.cached,
            cache_write=tokens.cache_write - part.cache_write,
            cache_write_1h=tokens.cache_write_1h - part.cache_write_1h,
        )
    return tokens


def cost_at(tokens: Tokens, rate: Rates) -> float:
    """The dollars for these tokens and searches."""
    plain = max(tokens.input - tokens.cached - tokens.cache_write, 0)
    millionths = (
        plain * rate.input
        + tokens.cached * rate.cached_input
        + max(tokens.cache_write - tokens.cache_write_1h, 0) * rate.cache_write
        + tokens.cache_write_1h * rate.cache_write_1h
        + tokens.output * rate.output
    )
    return millionths / 1e6 + tokens.web_searches * rate.per_search


def _cost(tokens: Tokens, upstream: Upstream, names: list[str]) -> _Cost:
    rate = _rates(tokens, upstream, names)
    if rate is None:
        return _Cost(None, partial=True)
    cost = cost_at(tokens, rate) + rate.per_request
    return _Cost(
        cost_usd=cost,
        estimated_usd=cost if rate.source == "guessed" else None,
        partial=tokens.has_extras and cost > 0,
    )


def _has_own_price(upstream: Upstream, names: list[str]) -> bool:
    """Whether the experiment's `price` is that of the model with these names."""
    if upstream.price is None:
        return False
    if not upstream.model or not names or upstream.price.is_free:
        return True
    was_meant = any(is_alias(upstream.model, name) for name in names)
    return was_meant and same_model(upstream.model, names[0], upstream.api)


def _rates(tokens: Tokens, upstream: Upstream, names: list[str]) -> Rates | None:
    if upstream.price and upstream.price.is_free:
        return _filled(Tariff(upstream.price), None, "own")
    listing = _best_listing(upstream, names)
    listed = listing.tariff(tokens.input, tokens.service_tier, tokens.speed) if listing else None
    if upstream.price and _has_own_price(upstream, names):
        own = Tariff(upstream.price, per_search=listed.per_search if listed else 0.0)
        return _filled(own, listed, "own")
    if listing and listed:
        if listing.is_guess:
            return _filled(listed, None, "guessed", relative=listing.name)
        return _filled(listed, None, "listed")
    if not upstream.model or names == [upstream.model]:
        return None
    main = _rates(tokens, upstream, [upstream.model])
    if main is None or not names:
        return main
    return replace(main, source="guessed", relative=main.relative or upstream.model)


def _best_listing(upstream: Upstream, names: list[str]) -> Listing | None:
    """The model's own entry under any of its names, else the first guess."""
    guess = None
    for name in names:
        listing = find_listing(name, upstream.api, upstream.base_url)
        if listing is None:
            continue
        if not listing.is_guess and same_model(name, names[0], upstream.api):
            return listing
        guess = guess or replace(listing, is_guess=True)
    return guess


def _filled(tariff: Tariff, like: Tariff | None, source: PriceSource, relative: str | None = None) -> Rates:
    """Give each cache price that is missing the ratio to input that it has in `like`, else the usual one."""
    price = tariff.price
    read_ratio = USUAL_CACHE_READ
    write_ratio = USUAL_CACHE_WRITE
    if like and like.price.input:
        read_ratio = (like.price.cached_input or 0) / like.price.input
        write_ratio = (like.price.cache_write or 0) / like.price.input
    write = _given(price.cache_write, price.input * write_ratio)
    return Rates(
        input=price.input,
        output=price.output,
        cached_input=_given(price.cached_input, price.input * read_ratio),
        cache_write=write,
        cache_write_1h=_given(price.cache_write_1h, max(price.input * USUAL_CACHE_WRITE_1H, write)),
        source=source,
        relative=relative,
        per_search=tariff.per_search,
        per_request=tariff.per_request,
    )


def _given(rate: float | None, default: float) -> float:
    return default if rate is None else rate
