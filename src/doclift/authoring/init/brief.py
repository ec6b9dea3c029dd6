"""The brief: what someone needs to try the instructions by hand, as one structure for every format."""

from dataclasses import dataclass
from itertools import chain, product

from doclift.analysis.scorecard.rows import COLUMNS
from doclift.authoring.mine.candidates import CommitKind, kind_of, mixed, why_unsuitable
from doclift.authoring.mine.history import Commit, recent_commits
from doclift.files import decode, digest
from doclift.git import Repo
from doclift.instructions.checkout import Checkout
from doclift.instructions.inventory import Inventory, estimate_tokens, inventory
from doclift.instructions.lint import LintFinding, lint
from doclift.instructions.project import Project

_FEWEST_CANDIDATES = 3
_MOST_CANDIDATES = 6
_COMMITS_READ = 300
_REPEATS = 3


@dataclass(frozen=True)
class InstructionText:
    path: str
    fingerprint: str  # of the text, whatever its encoding and line ends
    text: str


@dataclass(frozen=True)
class CandidateCommit:
    task: str  # its name in the scorecard
    commit: str
    parent: str
    date: str
    kind: CommitKind
    subject: str
    code_files: list[str]
    code_lines: int
    test_files: list[str]


@dataclass(frozen=True)
class Scorecard:
    columns: list[str]
    rows: list[list[str]]  # task, arm and repeat are filled in


@dataclass(frozen=True)
class Brief:
    repository: str
    commit: str
    fingerprint: str  # of all the instructions
    arms: list[str]  # the control first
    inventory: Inventory
    instructions: list[InstructionText]
    candidates: list[CandidateCommit]
    scorecard: Scorecard
    findings: list[LintFinding]
    description_tokens: dict[
        str, int
    ]  # by path, for files such as skills, of which only that is sent at first


def make_brief(name: str, repo: Repo, checkout: Checkout, arms: list[str]) -> Brief:
    found = inventory(checkout.tree, checkout.above)
    paths = [entry.path for entry in found.files if entry.kind != "skill-file" and not entry.links_to]
    texts = {path: decode(checkout.tree.read(path).data) for path in paths}
    instructions = [InstructionText(path, digest(text), text) for path, text in texts.items()]
    fingerprint = digest(*chain.from_iterable(sorted(texts.items())))
    candidates = [_candidate(commit) for commit in _choose(repo)]
    return Brief(
        name,
        repo.commit("HEAD"),
        fingerprint,
        arms,
        found,
        instructions,
        candidates,
        _blank(candidates, arms),
        lint(checkout.tree, repo, instructions_only=True),
        _description_tokens(checkout, found),
    )


def _description_tokens(checkout: Checkout, found: Inventory) -> dict[str, int]:
    project = Project(checkout.tree)
    tokens = {}
    for entry in found.files:
        if not entry.links_to and any(loading.description_only for loading in entry.loads.values()):
            description = project.document(entry.path).front_matter.get("description", "")
            tokens[entry.path] = estimate_tokens(str(description))
    return tokens


def _choose(repo: Repo) -> list[Commit]:
    """Changes with tests. Where those are few, others that a person can still judge."""
    reasons = [(commit, why_unsuitable(repo, commit)) for commit in recent_commits(repo, _COMMITS_READ)]
    tested = mixed(commit for commit, reason in reasons if reason is None)[:_MOST_CANDIDATES]
    untested = mixed(commit for commit, reason in reasons if reason == "it changes no tests")
    return tested + untested[: max(_FEWEST_CANDIDATES - len(tested), 0)]


def _candidate(commit: Commit) -> CandidateCommit:
    return CandidateCommit(
        task=commit.task_name,
        commit=commit.id,
        parent=commit.parents[0],
        date=commit.date,
        kind=kind_of(commit),
        subject=commit.subject,
        code_files=commit.files("code"),
        code_lines=commit.code_lines,
        test_files=commit.files("test"),
    )


def _blank(candidates: list[CandidateCommit], arms: list[str]) -> Scorecard:
    rows = []
    for candidate, repeat, arm in product(candidates, range(1, _REPEATS + 1), arms):
        known = [candidate.task, arm, str(repeat)]
        rows.append(known + [""] * (len(COLUMNS) - len(known)))
    return Scorecard(list(COLUMNS), rows)
