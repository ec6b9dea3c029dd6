"""The four parts with which the report of `triggers` starts."""

from doclift.report.summary import FINISH_THE_RUN, Summary, listed, paragraph, paragraphs
from doclift.studies.triggers.findings import TriggerFindings
from doclift.studies.triggers.words import headline, warnings
from doclift.wording import count, some


def triggers_summary(findings: TriggerFindings) -> Summary:
    sure = paragraphs([_sure(findings), paragraph(*warnings(findings))])
    return Summary(
        "Are the skills used when they should be?",
        _tested(findings),
        headline(findings),
        sure,
        _advice(findings),
    )


def _tested(findings: TriggerFindings) -> str:
    skills = [result.skill for result in findings.measurement.skills]
    agents = listed(findings.run.plan.experiment.agents)
    return (
        f"{count(len({skill.name for skill in skills}), 'skill')}, with the agent ({agents}). An agent "
        "chooses a "
        "skill by its "
        "description. It got requests that should use the skill, and similar ones that should not. "
        "A trial is one try at one request."
    )


def _sure(findings: TriggerFindings) -> str:
    measured = [result for result in findings.measurement.results if result.counted]
    if not measured:
        return "No trial has a result, so nothing is known of how often a skill is used."
    requests = count(len({result.trial.task for result in measured}), "request")
    return (
        f"This rests on {count(len(measured), 'trial')} of {requests}. Other requests may go otherwise: "
        "the table gives the likely range, which only more requests can narrow. "
        "Whether a skill makes the work better was not tested."
    )


def _advice(findings: TriggerFindings) -> str:
    results = findings.measurement.skills
    sentences = []
    if any(result.outcome == "blocked" for result in findings.measurement.results):
        sentences.append("Fix what stopped the trials, and give the same command with `--retry-blocked`.")
    elif not findings.is_complete:
        sentences.append(FINISH_THE_RUN)
    if unlisted := {one.skill.name for one in results if not one.skill.listed and not one.skill.by_hand}:
        sentences.append(f"Fix what hides {some(sorted(unlisted), 3)} from the agent: the table says why.")
    faulty = sorted({result.skill.name for result in results if any(one.wrong for one in result.requests)})
    if findings.patch:
        sentences.append(f"Read the new description below, and apply {findings.patch} if you agree.")
    elif faulty:
        sentences.append(f"Make the description of {some(faulty, 3)} say more clearly when to use it.")
        if not findings.rewrites:
            sentences.append("`doclift triggers --rewrite` has a model try, and tests what it writes.")
    return paragraph(*sentences) or "Nothing: these trials give no reason to change a description."
