"""From tokens to dollars."""

from dataclasses import dataclass
from functools import cache

from doclift.gateway.settings import Api, Price, Upstream
from doclift.records.usage import Usage

PROVIDERS: dict[Api, str] = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}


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


def has_price(model: str, api: Api) -> bool:
    return _listed_cost(Tokens(1, 1), model, api) is not None


@cache
def load_prices() -> None:
    """The list takes a second to load, which must not happen while replies are streaming."""
    has_price("gpt-4o", "openai")


def usage_of(tokens: Tokens | None, upstream: Upstream, *models: str | None) -> Usage:
    """Priced as the first of `models` that has a price."""
    if tokens is None:
        return Usage()
    if upstream.price:
        cost: float | None = _cost_at(tokens, upstream.price)
    else:
        costs = (_listed_cost(tokens, model, upstream.api) for model in models if model)
        cost = next((cost for cost in costs if cost is not None), None)
    return Usage(
        input_tokens=tokens.input, cached_tokens=tokens.cached, output_tokens=tokens.output, cost_usd=cost
    )


def _cost_at(tokens: Tokens, price: Price) -> float:
    plain = max(tokens.input - tokens.cached - tokens.cache_write, 0)
    return (
        plain * price.input
        + tokens.cached * (price.input if price.cached_input is None else price.cached_input)
        + tokens.cache_write * (price.input if price.cache_write is None else price.cache_write)
        + tokens.output * price.output
    ) / 1e6


def _listed_cost(tokens: Tokens, model: str, api: Api) -> float | None:
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cached,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h or None,
        web_searches=tokens.web_searches or None,
    )
    terms = {"service_tier": tokens.service_tier, "speed": tokens.speed}
    context = {term: value for term, value in terms.items() if value}
    # A proxy serves any maker's models over one API, often as "maker/model".
    for name, provider in ((model, PROVIDERS[api]), (model.rpartition("/")[2], None)):
        try:
            price = genai_prices.calc_price(usage, name, provider_id=provider, price_context=context)
            return float(price.total_price)
        except (LookupError, ValueError):  # no such model; counts that contradict each other
            continue
    return None
