"""The reason for a rule's action, in sentences."""

import math

from doclift.observe import ObservedRule
from doclift.report.numbers import dollars
from doclift.stats.review.beliefs import RuleTally
from doclift.stats.review.evidence import MOST_OCCASIONS, TASKS_FOR_A_HABIT, RuleEvidence
from doclift.stats.review.follow_ups import ArmCount
from doclift.stats.review.stages import AgentState
from doclift.wording import count

USUAL_TRIALS = 12  # to settle a rule whose check and probes work
_LIKELY = 0.25


def counts(tally: RuleTally) -> str:
    """How often a rule was broken in each arm in which it arose."""
    parts = []
    if tally.occasions_without:
        parts.append(
            f"{tally.broken_without} of {count(tally.occasions_without, 'occasion')} without the instructions"
        )
    if tally.occasions_with and parts:
        parts.append(f"{tally.broken_with} of {tally.occasions_with} with them")
    elif tally.occasions_with:
        parts.append(
            f"{tally.broken_with} of {count(tally.occasions_with, 'occasion')} with the instructions"
        )
    return f"Broken on {', and on '.join(parts)}." if parts else ""


def habit(evidence: RuleEvidence) -> str:
    tally = evidence.tally
    return (
        f"Without the instructions the agent followed it on {tally.followed_without} of "
        f"{count(tally.occasions_without, 'occasion')}, in at least {len(evidence.tasks)} different tasks."
    )


def under_the_edit(hold: ArmCount) -> str:
    occasions = hold.followed + hold.broken
    if hold.broken:
        return f"But with the patch it was broken on {hold.broken} of {occasions}, so it was put back."
    if occasions:
        return f"With the patch it was followed on {hold.followed} of {occasions}."
    return "It did not arise with the patch."


def logged(seen: ObservedRule | None) -> str:
    if seen is None or not seen.counts.arose:
        return ""
    arose = count(seen.counts.arose, "conversation")
    return f"In your logs it arose in {arose}, and was broken in {seen.counts.broken}. Logs show no cause."


def price(trials: int, each_usd: float | None) -> str:
    words = count(trials, "trial")
    if not each_usd:
        return f"about {words}"
    return f"about {words} ({dollars(round(trials * each_usd, 4))})"


def what_would_settle(
    name: str, evidence: RuleEvidence, state: AgentState, why_never_cut: str | None
) -> tuple[str, float | None]:
    """What an open check needs, and its price in dollars where more trials can settle it."""
    reach = state.reach
    in_probes = [reach.in_probe(name, probe) for probe in reach.probes[name]]
    in_tasks = list(reach.in_tasks[reach.rules[name]])
    tally = evidence.tally
    probe_usd = state.prices.of_probe
    with_probes = (
        "Add `probes` (short tasks in which it arises) to its entry in rules.toml: "
        f"then {price(USUAL_TRIALS, probe_usd)} should settle it."
    )
    if max(tally.occasions_with, tally.occasions_without) >= MOST_OCCASIONS:
        return (
            "The instructions make little difference to it, if any. More trials are unlikely to tell.",
            None,
        )
    claim, occasions = evidence.likeliest()
    if why_never_cut and tally.occasions_without > 2 and not tally.broken_without:
        then = price(USUAL_TRIALS, probe_usd)
        return (
            f"It cannot be cut, as {why_never_cut}. Then {then} should settle it.",
            USUAL_TRIALS * probe_usd,
        )
    likely = sum(chance > _LIKELY for chance in (*in_probes, *in_tasks))
    if not likely:
        lead = "It seldom arises." if any(tally) else "It did not arise in the tasks that ran."
        return f"{lead} {with_probes}", USUAL_TRIALS * probe_usd
    if claim == "habit" and likely < TASKS_FOR_A_HABIT:
        lead = f"To be cut, it must arise in {TASKS_FOR_A_HABIT} different tasks."
        return f"{lead} {with_probes}", USUAL_TRIALS * probe_usd
    offers = [(chance, probe_usd) for chance in in_probes] + [
        (chance, state.prices.of_task) for chance in in_tasks
    ]
    chance, each_usd = max(offers, key=lambda offer: offer[0] / offer[1])
    trials = math.ceil(occasions / max(chance, _LIKELY)) * (2 if claim == "needed" else 1)
    return f"With more budget, {price(trials, each_usd)} should settle it.", trials * each_usd
