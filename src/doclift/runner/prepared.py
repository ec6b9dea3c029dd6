"""An experiment made ready on this machine: its snapshots and its agents."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from doclift.errors import InputError
from doclift.files import digest
from doclift.gateway import McpServer
from doclift.git import File, Repo
from doclift.grading.commands import CheckSandbox
from doclift.runner.host import Host
from doclift.runner.ready import ReadyAgent, get_ready
from doclift.runner.session import Session
from doclift.sandbox import SandboxError
from doclift.spec.edit import Edit
from doclift.spec.experiment import McpSpec
from doclift.spec.load import LoadedExperiment, Task
from doclift.spec.setup import setup_steps
from doclift.spec.task import TaskSpec
from doclift.workspace.base import Base
from doclift.workspace.checkout import Recipe, build_empty
from doclift.workspace.edits import Editor, Materials, with_lesson
from doclift.workspace.instruction_sets import instruction_set
from doclift.workspace.private import PrivatePaths
from doclift.workspace.snapshot import Snapshot

Say = Callable[[str], None]
_HEAD_TASK = "_probes"  # its name in the plans of reviews


@contextmanager
def prepare(
    experiment: LoadedExperiment, say: Say = lambda _: None, private: Sequence[Path] = ()
) -> Iterator["PreparedExperiment"]:
    """`say` is told of slow steps. `private` adds to what the sandbox must not show."""
    tasks = experiment.tasks.values()
    repos = {task.repo.root for task in tasks} | ({experiment.repo.root} if experiment.repo else set())
    own = [
        experiment.path,
        experiment.host_path(experiment.spec.tasks),
        experiment.host_path("runs"),
        experiment.rules_path,
    ]
    with ExitStack() as stack:
        try:
            host = stack.enter_context(
                Host(experiment.spec.sandbox, experiment.path.parent, [*repos, *own, *private])
            )
        except InputError as error:
            raise error.at(experiment.path, "sandbox") from None
        try:
            yield PreparedExperiment(experiment, host, say)
        except SandboxError as error:
            raise InputError(
                f"the sandbox failed: {error}", "Run `doclift doctor` to find out why."
            ) from None


class PreparedExperiment:
    def __init__(self, experiment: LoadedExperiment, host: Host, say: Say) -> None:
        self.experiment = experiment
        self.spec = experiment.spec
        self.host = host
        self.say = say
        self.matched: set[str] = set()  # the keys of the experiment's edits that found something in some task
        self.instruction_set = cache(self._instruction_set)
        self.agent = cache(self._agent)
        self._snapshots: dict[tuple[str, str, str | None], Snapshot] = {}

    @property
    def check_sandbox(self) -> CheckSandbox:
        return CheckSandbox(
            self.host.sandbox, self.host.store.scratch, self.spec.services, self.host.cancelled.is_set
        )

    def _agent(self, name: str, *, need_key: bool = True) -> ReadyAgent:
        return get_ready(self.host, self.experiment, name, need_key=need_key)

    def _instruction_set(self, repo: Repo, source: str) -> tuple[dict[str, File], dict[str, File]]:
        if source in self.experiment.supplied:
            return self.experiment.supplied[source]
        return instruction_set(repo, source, PrivatePaths.of(self.experiment, repo))

    def base(
        self,
        repo: Repo,
        commit: str,
        setup: str | None = None,
        setup_files: tuple[str, ...] = (),
        build: str | None = None,
    ) -> Base:
        """Get a commit, checked out and set up. `Recipe` says what the arguments do."""
        env = self._host_variables(self.spec.setup_env, "setup_env") if setup or build else {}
        private = PrivatePaths.of(self.experiment, repo)
        cancelled = self.host.cancelled.is_set
        recipe = Recipe(repo, commit, private, setup, env, self.spec.history, cancelled, setup_files, build)

        def announce(command: str) -> None:
            steps = "; ".join(command.strip().splitlines())
            self.say(f"Setting up {commit[:12]}: {textwrap.shorten(steps, 80)}")

        return self.host.store.base(recipe, self.host.sandbox, announce)

    def base_of(self, task: Task) -> Base:
        return self.base(task.repo, task.commit, *setup_steps(self.spec, task.spec))

    def head_task(self, repo: Repo) -> Task:
        """An empty task on the newest commit. If its setup fails, it says so and goes without."""
        spec = TaskSpec(prompt="Say hello.")
        task = Task(_HEAD_TASK, spec, self.experiment.path.parent, repo, repo.commit("HEAD"))
        try:
            self.base_of(task)
        except InputError as error:
            if not self.setup_of(task) or self.host.cancelled.is_set():
                raise
            self.say(f"warning: {error.cause.strip()}\nThe newest commit is used without `setup`.")
            return replace(task, spec=TaskSpec(prompt=spec.prompt, setup=""))
        return task

    def head_snapshot(self, repo: Repo) -> Snapshot:
        return Snapshot(self.base_of(self.head_task(repo)), {})

    def empty_snapshot(self) -> Snapshot:
        owner = self.host.sandbox.owner
        return Snapshot(
            self.host.store.keep(digest("empty", repr(owner)), owner, partial(build_empty, owner=owner)), {}
        )

    def setup_of(self, task: Task) -> str | None:
        """A task's `setup` and `build` as one script."""
        return setup_steps(self.spec, task.spec).script

    def snapshot(self, task: Task, arm: str | None) -> Snapshot:
        """Without an arm: the base with the task's own edits alone."""
        key = (task.name, task.commit, arm)
        if key not in self._snapshots:
            self._snapshots[key] = self._for_arm(task, arm) if arm else self._for_task(task)
        return self._snapshots[key]

    def _for_task(self, task: Task) -> Snapshot:
        try:
            base = self.base_of(task)
        except InputError as error:
            is_own = task.spec.setup or (error.key == "build" and task.spec.build)
            raise error.at(task.path if is_own else self.experiment.path) from None
        editor = self._editor(Snapshot(base, {}), task, task.attachments)
        for key, edit in keyed("edits", task.spec.edits):
            if not _apply(editor, edit, task, task.path, key):
                raise InputError(
                    f"{edit} matches nothing", "Check its paths and text.", file=task.path, key=key
                )
        return editor.snapshot()

    def _for_arm(self, task: Task, arm: str) -> Snapshot:
        editor = self._editor(self.snapshot(task, None), task, self.experiment.attachments)
        for key, edit in self.edits_of(arm):
            if _apply(editor, edit, task, self.experiment.path, key):
                self.matched.add(key)
        return editor.snapshot()

    def edits_of(self, arm: str) -> list[tuple[str, Edit]]:
        return keyed("edits", self.spec.edits) + keyed(f"arms.{arm}.edits", self.spec.arms[arm].edits)

    def _editor(self, start: Snapshot, task: Task, attachments: Mapping[str, File]) -> Editor:
        return Editor(
            start,
            Materials(attachments, task.spec.lesson, lambda source: self.instruction_set(task.repo, source)),
        )

    def prompt(self, task: Task, arm: str) -> str:
        spec = self.spec.arms[arm]
        try:
            prefix, suffix = (
                with_lesson(text, task.spec.lesson) for text in (spec.prompt_prefix, spec.prompt_suffix)
            )
        except InputError as error:
            raise error.at(task.path, "lesson") from None
        return "\n\n".join(part for part in (prefix.strip(), task.spec.prompt, suffix.strip()) if part)

    def session(self, task: Task, arm: str, agent: ReadyAgent) -> Session:
        return Session(
            agent,
            self.prompt(task, arm),
            self.snapshot(task, arm),
            self.spec.timeout,
            task.spec.max_turns or self.spec.max_turns,
            self.spec.max_cost_usd,
            env=self.spec.arms[arm].env,
            home_files=self.experiment.homes.get(arm, {}),
            mcp=self.mcp_servers(arm),
            unedited=self.snapshot(task, None),
            services=self.spec.services,
            allow_hosts=self.spec.sandbox.allow_hosts,
            answer_file=task.spec.answer_file,
            stop_checks=task.spec.checks if task.spec.stop_when_decided else (),
        )

    def mcp_servers(self, arm: str) -> list[McpServer]:
        return [
            self.mcp_server(name, spec, f"arms.{arm}.mcp.{name}")
            for name, spec in self.spec.arms[arm].mcp.items()
        ]

    def mcp_server(self, name: str, spec: McpSpec, key: str) -> McpServer:
        values = self._host_variables([*spec.pass_env, *spec.headers_env.values()], key)
        return McpServer(
            name,
            self.host_command(spec.command or ()),
            spec.env | {variable: values[variable] for variable in spec.pass_env},
            url=spec.url,
            headers={header: values[variable] for header, variable in spec.headers_env.items()},
            tools=spec.tools,
            hide=spec.hide,
        )

    def host_command(self, written: Sequence[str]) -> list[str]:
        """`doclift` is this one if PATH has none, as when its environment is not activated."""
        words = [self.experiment.on_host(word) for word in written]
        is_ours = words[:1] == ["doclift"] and not shutil.which("doclift")
        return [sys.executable, "-P", "-m", *words] if is_ours else words

    def _host_variables(self, names: Sequence[str], key: str) -> dict[str, str]:
        if missing := [name for name in names if name not in os.environ]:
            raise InputError(
                f"{missing[0]} is not set",
                "Export it, or remove it here.",
                file=self.experiment.path,
                key=key,
            )
        return {name: os.environ[name] for name in names}


def keyed(key: str, edits: Sequence[Edit]) -> list[tuple[str, Edit]]:
    return [(f"{key}[{position}]", edit) for position, edit in enumerate(edits, 1)]


def _apply(editor: Editor, edit: Edit, task: Task, file: Path, key: str) -> bool:
    try:
        return editor.apply(edit)
    except InputError as error:
        cause = f"{error.file}: {error.cause}" if error.file else error.cause
        raise InputError(f'{cause} (task "{task.name}")', error.mend, file=file, key=key) from None
