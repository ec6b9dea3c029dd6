"""The four parts with which a pruning's report starts."""

from doclift.report.numbers import chance_bound
from doclift.report.summary import FINISH_THE_RUN, TRIAL_MEANS, Summary, listed, paragraph, paragraphs
from doclift.studies.prune.outcome import PATCH_NAME, Pruning
from doclift.studies.prune.subject import PrunePlanOptions
from doclift.studies.prune.words import patch_words, prune_headline, prune_notes
from doclift.wording import count, some

_FOLLOW_UPS = {
    "undelivered": "Move {} to a file that the agent is sent.",
    "ignored": "Reword {}, or enforce it with a hook or a linter.",
    "followed-anyway": "Think of cutting {}: the agent does that anyway.",
}


def prune_summary(pruning: Pruning) -> Summary:
    plan = pruning.run.plan
    unit = plan.options_as(PrunePlanOptions).by
    tested = (
        f"The {count(len(pruning.subject.rules), unit)} of {pruning.subject.file}. The agent "
        f"({listed(pruning.findings)}) got {count(len(plan.tasks), 'task')} with some {unit}s left out, "
        f"to find those that change a result. {TRIAL_MEANS}"
    )
    headlines = [prune_headline(pruning, agent) for agent in pruning.findings]
    found = paragraphs([*headlines, paragraph(*patch_words(pruning))])
    sure = paragraphs([_sure(pruning), *prune_notes(pruning)])
    return Summary(f"Which {unit}s of {pruning.subject.file} matter?", tested, found, sure, _advice(pruning))


def _sure(pruning: Pruning) -> str:
    odds = chance_bound(pruning.run.plan.experiment.alpha)
    return (
        f"In {odds} such runs of an agent, chance alone makes some rule seem to help or harm. "
        "Only a strong effect on these tasks shows, so finding none is no reason to delete a rule."
    )


def _advice(pruning: Pruning) -> str:
    sentences = []
    if pruning.blocked:
        sentences.append(
            "Fix what stopped the trials that could not be measured: `doclift show` gives the cause."
        )
    if pruning.trials_left:
        sentences.append(FINISH_THE_RUN)
    if pruning.patch_status == "refuted":
        sentences.append("Do not apply the patch.")
    elif pruning.patch_status == "confirmed":
        sentences.append(f"Apply the patch, {PATCH_NAME}.")
    elif pruning.patch_status:
        sentences.append(f"Read the patch, {PATCH_NAME}, and apply it only if you agree.")
    for verdict, advice in _FOLLOW_UPS.items():
        if names := list(dict.fromkeys(one.rule.name for one in pruning.verdicts if one.verdict == verdict)):
            sentences.append(advice.format(some(names, 3)))
    return paragraph(*sentences) or "Leave the file as it is: this run gives no reason to change it."
