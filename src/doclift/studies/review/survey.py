"""All that is known of the rules for free: what lint finds, who is sent them, and what the logs show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from doclift.agents import loading_rules
from doclift.agents.loading import OUT_OF_REACH, Loading
from doclift.errors import InputError
from doclift.git import File
from doclift.instructions import drop_imports, imports_of, loads
from doclift.instructions.catalog import Catalog, ListedRule, catalog, plain_words
from doclift.instructions.checkout import Checkout
from doclift.instructions.kinds import BUILT_IN_RULES, may_be_for_another_tool
from doclift.instructions.lint import LintFinding, lint
from doclift.observe import Observation, ObservedRule, ObserveOptions, observe
from doclift.spec.experiment import AgentSpec
from doclift.spec.rules import RuleSpec
from doclift.workspace.instruction_sets import refuse_oversized

_ABOUT_A_FILE = ("too-large", "never-loaded", "utf-16", "proved-rule-removed", "cut-off")


@dataclass
class Survey:
    """The instruction files of a work tree, as they are now."""

    checkout: Checkout
    agents: Mapping[str, AgentSpec]  # none in a free review without an experiment
    entries: Sequence[RuleSpec]
    pins: Sequence[str] = ()
    logs: ObserveOptions = field(default_factory=ObserveOptions)
    versions: Mapping[str, str | None] = field(default_factory=dict)  # by agent

    def __post_init__(self) -> None:
        root = self.checkout.tree.root
        refuse_oversized(self.checkout.tree, root)
        self.listed: Catalog = catalog(self.checkout.tree, self.entries)
        if not self.listed.rules:
            fix = (
                "Write some in AGENTS.md or CLAUDE.md. `doclift inventory` lists the files that agents load."
            )
            raise InputError("has no rule to review", fix, file=root)
        for words in self.pins:
            if not any(plain_words(words) in plain_words(rule.text) for rule in self.listed.rules):
                raise InputError(f'no rule holds "{words}"', "Give a few words of the rule.", key="--pin")
        self.files: dict[str, File] = {path: self.checkout.tree.read(path) for path in self.listed.texts}

    def use_entries(self, entries: Sequence[RuleSpec]) -> None:
        """Take other entries of rules.toml, for the same files."""
        self.entries = entries
        self.listed = catalog(self.checkout.tree, entries)

    @cached_property
    def findings(self) -> list[LintFinding]:
        return lint(self.checkout.tree, self.checkout.repo, instructions_only=True)

    @cached_property
    def observation(self) -> Observation:
        """Read when it is first needed, which is after the checks have been written."""
        return observe(self.checkout, self.entries, self.logs)

    def observed(self, entry: RuleSpec) -> ObservedRule | None:
        return next((rule for rule in self.observation.rules if rule.name == entry.name), None)

    def findings_on(self, rule: ListedRule) -> list[LintFinding]:
        first, last = rule.lines
        in_file = [one for one in self.findings if one.file == rule.file and one.code not in _ABOUT_A_FILE]
        return [finding for finding in in_file if first <= finding.line <= last]

    def faults_of(self, rule: ListedRule, severity: str) -> list[LintFinding]:
        """What lint finds in a rule, apart from its being repeated."""
        return [one for one in self.findings_on(rule) if one.severity == severity and not one.repeats]

    def original_of(self, rule: ListedRule) -> ListedRule | None:
        """The rule that this one repeats, if that reaches every agent that this one does, and stays."""
        original = self._repeated(rule)
        return original if original and not self._repeated(original) else None

    def _repeated(self, rule: ListedRule) -> ListedRule | None:
        for finding in self.findings_on(rule):
            if finding.repeats and finding.repeats.is_enough:
                place = (finding.repeats.file, finding.repeats.lines)
                return next((one for one in self.listed.rules if (one.file, one.lines) == place), None)
        return None

    def is_pinned(self, rule: ListedRule) -> bool:
        """A rule that has an import among its words is pinned too: the imported rules would go with it."""
        if rule.rule.is_pinned or any(plain_words(words) in plain_words(rule.text) for words in self.pins):
            return True
        if "@" not in rule.text:
            return False
        return drop_imports(rule.text, rule.file, imports_of(self.checkout.tree, rule.file)) != rule.text

    def must_stay(self, rule: ListedRule) -> bool:
        """Whether a rule is never cut or moved."""
        original = self.original_of(rule)
        return "safety" in (rule.kind, original and original.kind) or self.is_pinned(rule)

    @cached_property
    def _loads(self) -> dict[str, dict[str, Loading]]:
        """By agent, for those whose loading rules are known."""
        found = {}
        for name, spec in self.agents.items():
            if loading_rules(spec.kind):
                found[name] = loads(
                    self.checkout.tree, spec.kind, version=self.versions.get(name), args=spec.args
                )
        return found

    def why_unsent(self, rule: ListedRule, agent: str | None) -> str | None:
        """Why an agent is never sent a rule, if that is known."""
        if agent is None:
            return self._why_nobody_loads(rule.file)
        if agent not in self._loads:
            return None
        loading = self._loads[agent].get(rule.file)
        rules = loading_rules(self.agents[agent].kind)
        if loading == OUT_OF_REACH and rules and rules.seeks_nested:
            return None
        if loading is None or loading.when == "never":
            return f"{agent} is not sent {rule.file}: {loading.why if loading else 'it does not look for it'}"
        if loading.cut_at is not None:
            above = self.listed.texts[rule.file].split("\n")[: rule.lines[0] - 1]
            if len("\n".join(above).encode()) >= loading.cut_at:
                return f"{agent} cuts {rule.file} off after {loading.cut_at:,} bytes, above this rule"
        return None

    def _why_nobody_loads(self, file: str) -> str | None:
        for finding in self.findings:
            if (finding.file, finding.code) == (file, "never-loaded"):
                return f"{file}: {finding.message}"
        if may_be_for_another_tool(file) and file not in self._loaded_by_any_agent:
            return f"None of the agents that doclift can run is sent {file}"
        return None

    @cached_property
    def _loaded_by_any_agent(self) -> set[str]:
        files = set[str]()
        for kind in BUILT_IN_RULES:
            found = loads(self.checkout.tree, kind)
            files.update(file for file, loading in found.items() if loading.when != "never")
        return files

    def sent_to(self, rule: ListedRule) -> list[str]:
        return [agent for agent in self.agents if not self.why_unsent(rule, agent)]

    def is_in_every_request(self, file: str) -> bool:
        if not self._loads:
            rules = [rule for rule in self.listed.rules if rule.file == file]
            return not any(rule.scope for rule in rules) and not (rules and self.why_unsent(rules[0], None))
        return any(file in found and found[file].when == "start" for found in self._loads.values())
