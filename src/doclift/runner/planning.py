"""Freezing a plan, and refusing one that could show nothing."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from doclift.errors import InputError
from doclift.files import decode, digest
from doclift.gateway import has_price
from doclift.gateway.model_names import parse_name
from doclift.gateway.prices import Rates, rates
from doclift.instructions.hooks import holds_only_settings
from doclift.limits import TRIALS
from doclift.records.deviation import now
from doclift.records.model import Record
from doclift.records.plan import Block, Plan, PlannedAgent, PlannedArm, PlannedHook, PlannedTask
from doclift.runner.delivery import texts
from doclift.runner.hooks import hooks_by_agent
from doclift.runner.inputs import input_digests, input_files, is_validated
from doclift.runner.pinned import pin_snapshots, unedited_texts
from doclift.runner.prepared import PreparedExperiment
from doclift.runner.ready import ReadyAgent
from doclift.spec.edit import Edit
from doclift.spec.experiment import ExperimentSpec
from doclift.spec.load import LoadedExperiment, Task
from doclift.workspace.snapshot import UNTOUCHED, Snapshot, digest_changes

_PATHS_KEPT = 100


@dataclass(frozen=True)
class PendingPlan:
    """A plan that is not yet a run."""

    plan: Plan
    inputs: dict[str, bytes]  # by path below the run's `inputs` folder

    def with_inputs(self, copies: Mapping[str, bytes], digests: Mapping[str, str]) -> "PendingPlan":
        """The same plan with more files to copy into the run, and more digests that must match on resume."""
        plan = self.plan.model_copy(update={"inputs": {**self.plan.inputs, **digests}})
        return PendingPlan(plan, {**self.inputs, **copies})


def plan_comparison(
    prepared: PreparedExperiment, *, holdout: bool = False, need_keys: bool = True
) -> PendingPlan:
    spec = prepared.spec
    path = prepared.experiment.path
    tasks = [task for task in prepared.experiment.tasks.values() if holdout or not task.spec.holdout]
    if not tasks:
        raise InputError("every task is held out", "Pass --holdout, or clear `holdout` in some.", file=path)
    if (count := len(tasks) * len(spec.arms) * len(spec.agents) * spec.repeats) > TRIALS:
        cause = f"the plan has {count:,} trials, over the limit of {TRIALS:,}"
        raise InputError(cause, "Lower `repeats`, or split the experiment.", file=path, key="repeats")
    blocks = make_blocks(spec, [task.name for task in tasks])
    ids = Counter(trial.id for block in blocks for trial in block.trials)
    if shared := [id for id, trials in ids.items() if trials > 1]:
        fix = 'Take the "--" out of the names of their tasks, arms or agents.'
        raise InputError(f'two trials would both be called "{shared[0]}"', fix, file=path)
    pending = make_plan(prepared, "compare", tasks, blocks=blocks, need_keys=need_keys)
    check_arms(prepared, tasks)
    return pending


def make_plan(
    prepared: PreparedExperiment,
    kind: str,
    tasks: list[Task],
    *,
    blocks: Sequence[Block] = (),
    options: Record | None = None,
    agents: Sequence[str] | None = None,
    need_keys: bool = True,
) -> PendingPlan:
    """Freeze a plan. `options` are the study's own, and must match on resume. By default for all agents."""
    judges = judges_of(prepared.experiment, tasks)
    names = dict.fromkeys([*(agents or prepared.spec.agents), *judges])
    ready = [prepared.agent(name) if need_keys else prepared.agent(name, need_key=False) for name in names]
    for agent in ready:
        check_price(prepared, agent)
    planned = {task.name: _planned(prepared, task) for task in tasks}
    files = input_files(prepared, tasks)
    plan = Plan(
        kind=kind,
        options=options.model_dump(mode="json") if options else {},
        created=now(),
        source=str(prepared.experiment.path.resolve()),
        experiment=prepared.spec,
        isolated=prepared.host.sandbox.isolated,
        agents={
            a.name: PlannedAgent(version=a.version, subscription=bool(a.upstream and a.upstream.subscription))
            for a in ready
        },
        tasks=planned,
        blocks=list(blocks),
        inputs=input_digests(prepared, tasks, files),
    )
    copies = {path: file.data for path, file in files.items()}
    copies |= pin_snapshots(prepared, tasks)
    copies |= unedited_texts(prepared, tasks, plan)
    return PendingPlan(plan, copies)


def judges_of(experiment: LoadedExperiment, tasks: Iterable[Task]) -> list[str]:
    """The names of the agents that judge trials of these tasks."""
    names = []
    rule_checks = experiment.rule_checks
    for task in tasks:
        names += [check.judge.by for check in (*task.spec.checks, *rule_checks) if check.judge]
    return list(dict.fromkeys(names))


def make_blocks(spec: ExperimentSpec, tasks: list[str]) -> list[Block]:
    """Make whole rounds, shuffled. The order of arms rotates over repeats and tasks, so none always leads."""
    chance = random.Random(spec.seed)
    arms = chance.sample(sorted(spec.arms), len(spec.arms))
    cells = [(task, agent) for agent in sorted(spec.agents) for task in chance.sample(tasks, len(tasks))]
    blocks = []
    for repeat in range(1, spec.repeats + 1):
        for position, (task, agent) in chance.sample(list(enumerate(cells)), len(cells)):
            turn = (position + repeat) % len(arms)
            blocks.append(Block(task=task, agent=agent, repeat=repeat, arms=arms[turn:] + arms[:turn]))
    return blocks


def _planned(prepared: PreparedExperiment, task: Task) -> PlannedTask:
    snapshots = {arm: prepared.snapshot(task, arm) for arm in prepared.spec.arms}
    touched = {path for snapshot in snapshots.values() for path in snapshot.changes}
    varying = [path for path in sorted(touched) if _varies(path, snapshots.values())]
    arms = {}
    for arm, snapshot in snapshots.items():
        arms[arm] = _planned_arm(snapshot, varying, hooks_by_agent(prepared, task, arm))
    validated = is_validated(prepared, task)
    return PlannedTask(
        spec=task.spec, repo=str(task.repo.root), commit=task.commit, arms=arms, validated=validated
    )


def _varies(path: str, snapshots: Iterable[Snapshot]) -> bool:
    return len({snapshot.changes.get(path, UNTOUCHED) for snapshot in snapshots}) > 1


def _planned_arm(snapshot: Snapshot, varying: list[str], hooks: dict[str, list[PlannedHook]]) -> PlannedArm:
    instructions = texts(snapshot.tree, sorted({*snapshot.base.instruction_files, *varying}))
    return PlannedArm(
        digest=snapshot.digest,
        changed=list(snapshot.changes)[:_PATHS_KEPT],
        available=[path for path in texts(snapshot.tree, varying) if not holds_only_settings(path)],
        instructions={path: digest(text) for path, text in instructions.items()},
        hooks=hooks,
    )


def check_price(prepared: PreparedExperiment, agent: ReadyAgent) -> None:
    """Refuse a budget for a model without a price, since the cost cap could not stop it."""
    upstream = agent.upstream
    model = agent.spec.model
    if prepared.spec.budget_usd is None or not upstream or upstream.price:
        return
    if has_price(model, upstream.api) if model else agent.spec.kind == "command":
        return
    known = rates(upstream, model) if model else None
    if known and known.source == "listed":
        return
    unknown = f'"{model}"' if model else "the agent's default model"
    cause = f"a budget needs a price, and that of {unknown} is not known"
    fix = _how_to_price(agent.name, model, known)
    raise InputError(cause, fix, file=prepared.experiment.path, key=f"agents.{agent.name}.price")


def _how_to_price(agent: str, model: str | None, guess: Rates | None) -> str:
    if guess:
        line = f"price = {{ input = {guess.input:g}, output = {guess.output:g} }}"
        advice = (
            f"These are the prices of {guess.relative}, in dollars per million tokens. Check them against"
        )
    else:
        line = "price = { input = 3, output = 15 }"
        advice = "The numbers are only examples, in dollars per million tokens. Take the real ones from"
    opening = "Add" if model and parse_name(model).version else "Name the model in full, or add"
    return (
        f'{opening} this line to the table of the agent "{agent}":\n\n    {line}\n\n'
        f"{advice} your provider's pricing page."
    )


def treatment(prepared: PreparedExperiment, task: Task, arm: str) -> tuple[object, ...]:
    """All that an arm does to a task. Equal treatments are the same condition."""
    spec = prepared.spec.arms[arm]
    home = prepared.experiment.homes.get(arm, {})
    return (
        prepared.snapshot(task, arm).digest,
        prepared.prompt(task, arm),
        spec.env,
        spec.mcp,
        digest_changes(home),
    )


def check_edits(prepared: PreparedExperiment, arms: Iterable[str]) -> None:
    """Refuse an edit that matched nothing. Call it once the arms' snapshots have been made."""
    for key, edit in (pair for arm in arms for pair in prepared.edits_of(arm)):
        if key not in prepared.matched and not _is_supplied_elsewhere(prepared, edit):
            cause = f"{edit} matches nothing in any task"
            raise InputError(cause, _fix_for_unmatched(edit), file=prepared.experiment.path, key=key)


def check_arms(prepared: PreparedExperiment, tasks: list[Task]) -> None:
    spec = prepared.spec
    path = prepared.experiment.path
    treatments = {arm: [treatment(prepared, task, arm) for task in tasks] for arm in spec.arms}
    check_edits(prepared, spec.arms)
    distinct = [arm for arm in spec.arms if arm == spec.control or not spec.arms[arm].same_as_control]
    for position, arm in enumerate(distinct):
        if twin := next(
            (other for other in distinct[:position] if treatments[other] == treatments[arm]), None
        ):
            fix = "Make their edits differ. For an A/A test, set `same_as_control = true` in one."
            raise InputError(
                f'"{twin}" and "{arm}" come out identical in every task', fix, file=path, key="arms"
            )
    for task, arm in product(tasks, spec.arms) if spec.history else ():
        if lost := _loses_text(prepared.snapshot(task, arm)):
            cause = f'arm "{arm}" removes text from {lost}, which the history would still show'
            raise InputError(cause, "Set `history = false`.", file=path, key="history")


def _is_supplied_elsewhere(prepared: PreparedExperiment, edit: Edit) -> bool:
    """Bases may be older than the instructions. Removing none is then a fair control for adding today's."""
    edits = (
        other
        for arm in prepared.spec.arms
        for key, other in prepared.edits_of(arm)
        if key in prepared.matched
    )
    return bool(edit.remove == "@instructions" or edit.instructions) and any(
        other.instructions for other in edits
    )


def _fix_for_unmatched(edit: Edit) -> str:
    if edit.kind == "append":
        return "Check the path. To make a new file, use `write`."
    return (
        "Check its paths and text. Edits see each task's base commit; "
        'to bring in uncommitted files, put { instructions = "worktree" } first.'
    )


def _loses_text(snapshot: Snapshot) -> str | None:
    for path, file in snapshot.changes.items():
        if path in snapshot.base.tracked:
            old = decode(snapshot.base.read(path).data).splitlines()
            if file is None or not set(decode(file.data).splitlines()).issuperset(old):
                return path
    return None
