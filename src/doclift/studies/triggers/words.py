"""A run of `triggers` in sentences and tables."""

from collections.abc import Iterator

from doclift.actions.matching import shorten
from doclift.instructions.inventory import estimate_tokens
from doclift.records.endings import ending_of
from doclift.report.numbers import how_sure, percent
from doclift.report.spend import spend_sentences
from doclift.report.table import Table
from doclift.studies.triggers.conditions import SkillRuling
from doclift.studies.triggers.findings import TriggerFindings
from doclift.studies.triggers.measurement import Measurement, SkillResult
from doclift.studies.triggers.rewriting import SkillRewrite
from doclift.studies.triggers.search import UseTally
from doclift.studies.triggers.stored import AgentSkill, TriggerPlanOptions
from doclift.wording import count, some

_REQUEST_CHARS = 300
_REWRITE_WORDS = {
    "confirmed": "a new description is confirmed",
    "not-confirmed": "the best proposal was not confirmed",
    "worse-elsewhere": "the best proposal gained on one kind of request, and lost on the other",
    "none-better": "every proposal did worse than the description, or repeated it",
    "not-needed": "not tried: no request went wrong in the half that the writing model may see",
    "not-sent": "no agent is sent its description",
    "pending": "the search is unfinished",
}


def details(findings: TriggerFindings) -> Iterator[str | Table]:
    measurement = findings.measurement
    if listed := [result for result in measurement.skills if result.skill.listed]:
        yield from _rates(measurement, listed)
    if unlisted := [result.skill for result in measurement.skills if not result.skill.listed]:
        rows = [[skill.agent, skill.name, skill.path, skill.why] for skill in unlisted]
        yield Table(
            "Skills that the agent is never told of, and so cannot choose",
            ["Agent", "Skill", "File", "Why"],
            rows,
        )
    if rows := list(_wrong_rows(measurement)):
        header = ["Agent", "Skill", "Request", "What happened"]
        yield Table("Requests that went wrong", header, rows)
    if findings.rewrites:
        yield from _rewriting(findings)
    if findings.rulings:
        rows = [[one.agent, one.skill, str(one.condition), one.status] for one in findings.rulings]
        yield Table("Gate: the limits set with --fail-on", ["Agent", "Skill", "Limit", "Result"], rows)
    yield spend_sentences(findings.spend)


def headline(findings: TriggerFindings) -> str:
    """The skill with the most wrong trials, what was never listed, and what was confirmed."""
    results = findings.measurement.skills
    measured = [result for result in results if any(one.counted for one in result.results)]
    faulty = [result for result in measured if _share_wrong(result)]
    sentences = []
    if faulty:
        worst = max(faulty, key=_share_wrong)
        sentences.append(_how_it_went(worst))
        if others := sorted({result.skill.name for result in faulty} - {worst.skill.name}):
            sentences.append(f"Requests also went wrong for {some(others, 3)}.")
    elif measured:
        trials = count(sum(result.counted for result in findings.measurement.results), "trial")
        names = some(list(dict.fromkeys(result.skill.name for result in measured)), 3)
        sentences.append(f"No request went wrong in {trials} of {names}.")
    sentences += never_listed([result.skill for result in results if not result.skill.by_hand])
    if confirmed := [rewrite.name for rewrite in findings.rewrites if rewrite.verdict == "confirmed"]:
        sentences.append(f"A better description is confirmed for {some(confirmed, 3)}.")
    return " ".join(sentences) or "No skill has been measured."


def never_listed(skills: list[AgentSkill]) -> list[str]:
    by_agent: dict[str, list[str]] = {}
    for skill in skills:
        if not skill.listed:
            by_agent.setdefault(skill.agent, []).append(skill.name)
    return [f"{agent} is never told of {some(names, 3)}." for agent, names in by_agent.items()]


def _share_wrong(result: SkillResult) -> float:
    counted = [one for one in result.results if one.counted]
    return sum(one.outcome == "fail" for one in counted) / len(counted)


def _how_it_went(result: SkillResult) -> str:
    parts = []
    for should, words in ((True, "should"), (False, "should not")):
        if (uses := result.uses(should)).trials:
            parts.append(f"in {uses.used} of {count(uses.trials, 'trial')} where it {words}")
    return f"{result.skill.agent} used the skill {result.skill.name} {', and '.join(parts)}."


def warnings(findings: TriggerFindings) -> list[str]:
    measurement = findings.measurement
    said = []
    for name, problem in measurement.undrafted.items():
        said.append(f"{name} has no requests yet" + (f": {problem}." if problem else "."))
    if pending := sum(result.outcome == "pending" for result in measurement.results):
        said.append(f"Not run yet: {count(pending, 'trial')}.")
    if blocked := [result for result in measurement.results if result.outcome == "blocked"]:
        causes = sorted({ending_of(result.reason or "").words for result in blocked})
        said.append(
            f"Could not be measured, and left out of the counts: {count(len(blocked), 'trial')} "
            f"({'; '.join(causes)})."
        )
    later = findings.results[len(measurement.results) :]
    if lost := sum(result.outcome == "blocked" and not result.resumable for result in later):
        said.append(
            f"Could not be measured, and counted against the proposals: {count(lost, 'trial')} of --rewrite."
        )
    if drafted := [name for name in measurement.requests if name not in measurement.survey.requests]:
        said.append(f"A model drafted and labelled the requests of {some(drafted, 3)}. Read them.")
    said += [f"Changed after the plan: {one.summary}." for one in findings.run.deviations()]
    if not findings.run.plan.isolated:
        said.append("The agents ran without isolation, and could read any file.")
    return said


def _rates(measurement: Measurement, results: list[SkillResult]) -> Iterator[str | Table]:
    plan = measurement.run.plan
    alpha = plan.experiment.alpha
    rows = []
    for result in results:
        skill = result.skill
        takers = measurement.taken_by(result.requests).most_common()
        rates = [_rate(result, should, alpha) for should in (True, False)]
        tokens = "" if skill.tokens is None else str(skill.tokens)
        rows.append([skill.agent, skill.name, *rates, ", ".join(f"{n} ({k})" for n, k in takers), tokens])
    header = ["Agent", "Skill", "Used where it should", "Used where it should not", "Used instead", "Tokens"]
    yield Table("Skills", header, rows)
    steps = count(plan.options_as(TriggerPlanOptions).steps, "step")
    yield (
        f"A use counts if it comes in the agent's first {steps}. "
        f"The true share lies in the range in brackets ({how_sure(alpha)})."
    )
    if any(result.skill.tokens is not None for result in results):
        yield "Tokens are what a skill's name and description add to every conversation."


def _rate(result: SkillResult, should: bool, alpha: float) -> str:
    uses = result.uses(should)
    interval = result.interval(should, alpha)
    if interval is None:
        return "no trial"
    low, high = interval
    return f"{uses.used} of {uses.trials} ({percent(low)} to {percent(high)})"


def _wrong_rows(measurement: Measurement) -> Iterator[list[str]]:
    for result in measurement.skills:
        for one in result.requests:
            if not one.wrong:
                continue
            words = (
                f"{'missed' if one.request.should else 'misused'} in {len(one.wrong)} of {one.uses.trials}"
            )
            if takers := measurement.taken_by([one]):
                words += f"; used {some(list(takers), 3)}"
            text = shorten(one.request.text, _REQUEST_CHARS)
            yield [result.skill.agent, result.skill.name, text, words]


def _rewriting(findings: TriggerFindings) -> Iterator[str | Table]:
    header = ["Skill", "Result", "New requests that should use it, and did", "That should not, and did"]
    yield Table(
        "New descriptions, tested on requests that their writer never saw",
        header,
        list(map(_rewrite_row, findings.rewrites)),
    )
    for rewrite in findings.rewrites:
        if rewrite.verdict == "confirmed" and (new := rewrite.chosen_description):
            old = rewrite.listings[0].description
            yield f"{rewrite.name} now, in {count(estimate_tokens(old), 'token')}: {old}"
            yield f"{rewrite.name} as proposed, in {count(estimate_tokens(new), 'token')}: {new}"
    if findings.is_complete and not findings.patch:
        yield "No patch was written."


def _rewrite_row(rewrite: SkillRewrite) -> list[str]:
    words = _REWRITE_WORDS[rewrite.verdict]
    if rewrite.proposal and rewrite.proposal.problem:
        words = f"no usable reply: {rewrite.proposal.problem}"
    return [rewrite.name, words, *(_tally(rewrite.uses(should)) for should in (True, False))]


def _tally(uses: UseTally) -> str:
    if not uses.requests:
        return ""
    return f"{uses.current:.3g} of {uses.requests} now, {uses.proposed:.3g} as proposed"


def ruling_sentence(ruling: SkillRuling) -> str:
    place = f"{ruling.condition} for {ruling.skill} with {ruling.agent}"
    if ruling.value is None:
        return f"The gate is undecided on {place}, which has no request of that kind."
    return f"The gate failed on {place}: {ruling.condition.kind} {percent(ruling.value)} of the time."
