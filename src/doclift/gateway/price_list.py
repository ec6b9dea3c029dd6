"""Finding a model, or its nearest relative, in the offline list of genai-prices."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from doclift.gateway.model_names import CLOSED_FAMILIES, SMALL_TIERS, ModelName, parse_name
from doclift.gateway.settings import Api, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

PROVIDERS: dict[Api, str] = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}


@dataclass(frozen=True)
class Tariff:
    """All that one request is charged."""

    price: Price
    per_search: float = 0.0
    per_request: float = 0.0


@dataclass(frozen=True)
class Listing:
    """An entry of the list."""

    entry: "ModelInfo"
    is_guess: bool = False  # it is a relative's, or another host's
    # Every request waits for its tariff, so each is worked out once.
    _tariffs: dict[tuple[int, int], Tariff] = field(default_factory=dict, compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.entry.id

    def tariff(self, input_tokens: int = 0, service_tier: str = "", speed: str = "") -> Tariff:
        """Today's, for a prompt of this length."""
        terms = {"service_tier": service_tier, "speed": speed}
        context = {term: value for term, value in terms.items() if value}
        prices = self.entry.get_prices(datetime.now(UTC), context)
        if context:  # these prices are a new object each time
            return _tariff(prices, input_tokens)
        key = (id(prices), _tiers_passed(prices, input_tokens))
        if key not in self._tariffs:
            self._tariffs[key] = _tariff(prices, input_tokens)
        return self._tariffs[key]


def _tiers_passed(prices: "ModelPrice", input_tokens: int) -> int:
    tiers = [tier for value in vars(prices).values() for tier in getattr(value, "tiers", ())]
    return sum(input_tokens > tier.start for tier in tiers)


def _tariff(prices: "ModelPrice", input_tokens: int) -> Tariff:
    def rate(key: str, default: float = 0.0) -> float:
        found = _rate(prices, key, input_tokens)
        return default if found is None else found

    plain = rate("input_mtok")
    price = Price(
        input=plain,
        output=rate("output_mtok"),
        cached_input=rate("cache_read_mtok", plain),
        cache_write=rate("cache_write_mtok", plain),
        cache_write_1h=_rate(prices, "cache_write_1h_mtok", input_tokens),
    )
    return Tariff(price, rate("web_searches_kcount") / 1000, rate("requests_kcount") / 1000)


def _rate(prices: "ModelPrice", key: str, input_tokens: int) -> float | None:
    """Past a tier's start, all tokens are charged at its rate."""
    value = getattr(prices, key)
    if value is None:
        return None
    if not hasattr(value, "tiers"):
        return float(value)
    reached = [tier.price for tier in value.tiers if input_tokens > tier.start]
    return float(reached[-1] if reached else value.base)


@cache
def _providers() -> list["Provider"]:
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot().providers


@lru_cache(maxsize=64)
def _host(base_url: str) -> "Provider | None":
    # Bedrock's OpenAI-compatible address is not in the list.
    url = re.sub(r"//bedrock-mantle\.([\w-]+)\.api\.aws", r"//bedrock-runtime.\1.amazonaws.com", base_url)
    return next((provider for provider in _providers() if re.match(provider.api_pattern, url)), None)


def _makers(model: str, api: Api) -> list["Provider"]:
    """Those whose list may hold the model. A proxy serves any maker's models over one API."""
    name = parse_name(model)
    spellings = (model.lower().rpartition("/")[2], f"{name.family}-{name.version}")
    makers = [
        provider
        for provider in _providers()
        if provider.model_match and any(map(provider.model_match.is_match, spellings))
    ]
    return makers + [provider for provider in _providers() if provider.id == PROVIDERS[api]]


@lru_cache(maxsize=1024)
def find_listing(model: str, api: Api, base_url: str = "") -> Listing | None:
    """The model's entry at the host, else at its maker, else that of its nearest relative."""
    host = _host(base_url)
    if host and (entry := _entry_at(host, model)):
        return Listing(entry)
    makers = _makers(model, api)
    name = parse_name(model)
    for maker in makers:
        if entry := _entry_at(maker, model):
            # Each host sets its own price for an open model.
            is_open = name.family not in CLOSED_FAMILIES or "oss" in name.tiers
            return Listing(entry, is_guess=host is not None and is_open)
    for provider in [host, *makers] if host else makers:
        if entry := _relative_at(provider, name):
            return Listing(entry, is_guess=True)
    if name.family in CLOSED_FAMILIES and name.has_number and (entry := _flagship(makers[0], name)):
        return Listing(entry, is_guess=True)
    return None


def _entry_at(provider: "Provider", model: str) -> "ModelInfo | None":
    name = parse_name(model)
    for spelling in (model, model.rpartition("/")[2]):
        entry = provider.find_model(spelling, all_providers=_providers())
        # The list matches many names by their start, and so takes a new "-lite" for the full model.
        if entry and not (name.tiers & SMALL_TIERS) - parse_name(entry.id).tiers:
            return entry
    if not name.is_known or not name.version:
        return None
    undated = replace(name, date="")
    return next((entry for entry in provider.models if parse_name(entry.id) == undated), None)


def _family_at(provider: "Provider", name: ModelName) -> list["ModelInfo"]:
    """The priced models of this family and size."""
    family = []
    for entry in provider.models:
        listed = parse_name(entry.id)
        is_related = name.is_known and listed.family == name.family and listed.size == name.size
        if is_related and listed.version and _output_price(entry):
            family.append(entry)
    return family


def _relative_at(provider: "Provider", name: ModelName) -> "ModelInfo | None":
    """The newest model of the same tier."""
    if not name.tiers and not name.version:
        return None
    tiers = name.tiers
    if not tiers and name.family == "gpt":
        tiers = frozenset(["sol"])  # what a bare "gpt-5.6" stands for
    if not tiers and name.family == "claude":
        return None  # the last Claude without a tier was Claude 2
    relatives = []
    for entry in _family_at(provider, name):
        listed = parse_name(entry.id)
        if listed.tiers == tiers and listed.other_words <= name.other_words:
            relatives.append(entry)
    return max(relatives, key=_newest_then_dearest, default=None)


def _flagship(provider: "Provider", name: ModelName) -> "ModelInfo | None":
    """For a tier that is new."""
    return max(_family_at(provider, name), key=_newest_then_dearest, default=None)


def _newest_then_dearest(entry: "ModelInfo") -> tuple[float, float]:
    number = re.match(r"\d+(?:\.\d+)?", parse_name(entry.id).version)
    return float(number[0]) if number else 0.0, _output_price(entry)


def _output_price(entry: "ModelInfo") -> float:
    return Listing(entry).tariff().price.output
