import pytest
from support.cli import doclift
from support.experiments import make_experiment, run
from support.model import KEY, PRICE

from doclift.gateway import Upstream
from doclift.gateway.prices import Tokens, usage_of
from doclift.gateway.standin import Reply, StandIn
from doclift.gateway.warm_start import warm_start_usd
from doclift.records.transcript import Exchange, Part, Transcript

PARTS = [Part(role="system", text="Main."), Part(role="system", text="Subagent.")]


def saved(api, *requests):
    """Each request is its thread, its system prompt and its tokens."""
    upstream = Upstream(api, "http://127.0.0.1", price=PRICE)
    exchanges = [
        Exchange(thread=thread, sent=[prompt], usage=usage_of(tokens, upstream, "m1"), model="m1")
        for thread, prompt, tokens in requests
    ]
    return warm_start_usd(Transcript(parts=PARTS, exchanges=exchanges), upstream)


def test_an_attempts_own_cache_is_no_warm_start():
    first = Tokens(10_000, 100, cache_write=10_000)
    assert saved("anthropic", (0, 0, first), (0, 0, Tokens(11_000, 100, cached=10_000))) is None


@pytest.mark.parametrize(("api", "cold_price"), [("anthropic", 3.75), ("openai", 3)])
def test_what_other_attempts_cached_is_priced_as_new(api, cold_price):
    requests = [(0, 0, Tokens(10_000, 100, cached=9000)), (0, 0, Tokens(14_000, 100, cached=12_100))]
    assert saved(api, *requests) == pytest.approx((9000 + 2000) * (cold_price - 0.3) / 1e6)


def test_only_the_first_subagent_of_a_kind_would_start_cold():
    subagent = Tokens(2000, 10, cached=1000)
    requests = [(0, 0, Tokens(10_000, 100)), (1, 1, subagent), (2, 1, subagent)]
    assert saved("openai", *requests) == pytest.approx(1000 * 2.7 / 1e6)


def test_a_long_prompt_that_repeats_have_cached_still_shows_its_cost(tmp_path):
    def reply(request):
        extra = 10_000 * any("Think." in part.text for part in request.parts)
        return Reply("kumquat", tokens=Tokens(10_000 + extra, 0, cached=extra))

    with StandIn(reply) as model:
        price = {"input": 3, "output": 15, "cached_input": 0.3}
        agents = {"chat": {"model": "m1", "base_url": model.url, "api_key_env": "MY_KEY", "price": price}}
        arms = {"without": {}, "with": {"prompt_prefix": "Think."}}
        task = {"checks": [{"name": "feature", "answer_matches": "kumquat"}]}
        path = make_experiment(
            tmp_path, tasks={"a": task}, agents=agents, arms=arms, repeats=4, outcome="cost"
        )
        report = run(path, env={"MY_KEY": KEY})
    cost = report["comparisons"][0]["ratios"]["cost"]
    assert (cost["verdict"], cost["value"], cost["billed"]) == (
        "higher",
        pytest.approx(2),
        pytest.approx(1.1),
    )
    assert report["spend_usd"] == pytest.approx(4 * (0.03 + 0.033))
    text = doclift("report", report["run"], "--fail-on", "cost:1.2").stdout
    assert "As billed, the cost was 10% more" in " ".join(text.split())
