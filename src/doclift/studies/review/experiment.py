"""The user's experiment with a review's own arms, and the tasks that are made of probes."""

from collections.abc import Sequence
from dataclasses import replace

from doclift.runner.prepared import PreparedExperiment
from doclift.spec.edit import Edit
from doclift.spec.experiment import ArmSpec
from doclift.spec.load import LoadedExperiment, Task
from doclift.spec.rules import RuleSpec
from doclift.stats.review.steps import WITH, WITHOUT

PROBE_TURNS = 12  # model requests, for each probe of a trial
_SEVERAL = "Please do these unrelated things, one after the other."


def for_review(experiment: LoadedExperiment, budget_usd: float | None) -> LoadedExperiment:
    """Its agents, tasks, setup and limits, with today's instruction files against none."""
    arms = {
        WITHOUT: ArmSpec(edits=[Edit(remove="@instructions")]),
        WITH: ArmSpec(edits=[Edit(instructions="worktree")]),
    }
    own = {"arms": arms, "control": WITHOUT, "history": False, "stop_early": False}
    if budget_usd is not None:
        own["budget_usd"] = budget_usd
    spec = experiment.spec.model_copy(update=own)
    return replace(experiment, spec=spec, tasks=dict(experiment.tasks), homes={})


def head_task(prepared: PreparedExperiment) -> Task:
    """What every probe starts from: the newest commit."""
    return prepared.head_task(prepared.experiment.own_repo())


def probe_task(head: Task, name: str, probes: Sequence[str], entries: Sequence[RuleSpec]) -> Task:
    """One request for a few probes. It passes if their rules are kept, and ends once that is decided."""
    prompt = probes[0]
    if len(probes) > 1:
        prompt = "\n".join([_SEVERAL, "", *(f"{number}. {probe}" for number, probe in enumerate(probes, 1))])
    aimed = [entry for entry in entries if set(entry.probes).intersection(probes)]
    # A judge is paid once, for its rule. Without its check here, the attempt must not end early.
    checks = [entry.as_check().model_copy(update={"role": "feature"}) for entry in aimed if not entry.judge]
    keys = {
        "prompt": prompt,
        "checks": checks,
        "stop_when_decided": len(checks) == len(aimed),
        "max_turns": PROBE_TURNS * len(probes),
    }
    return replace(head, name=name, spec=head.spec.model_copy(update=keys))
