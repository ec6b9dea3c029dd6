"""An action for each rule and agent, from all the evidence. No kind of evidence passes for a stronger one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from doclift.instructions.catalog import ListedRule
from doclift.instructions.kinds import may_be_for_another_tool
from doclift.instructions.lint import LintFinding
from doclift.spec.proved import ReviewAction
from doclift.studies.review import evidence_words as words
from doclift.studies.review.measurements import Measurements, why_never_cut
from doclift.studies.review.result import Basis
from doclift.studies.review.survey import Survey

# Where agents differ, the rule gets the first of these that one of them has.
_PRECEDENCE: tuple[ReviewAction, ...] = ("fix", "rewrite", "move", "enforce", "keep", "unknown", "cut")
_EDITS = ("cut", "rewrite", "move")


@dataclass(frozen=True)
class RuleDecision:
    """What to do with one rule, for one agent."""

    action: ReviewAction
    basis: Basis | None
    evidence: str
    settle_usd: float | None = None
    in_patch: bool = False

    def also(self, sentence: str) -> "RuleDecision":
        return replace(self, evidence=f"{self.evidence} {sentence}".strip())


class Decider:
    """Decides from the evidence as it stands, so it may be asked at any time."""

    def __init__(self, survey: Survey, measured: Measurements, *, lean: bool) -> None:
        self._survey = survey
        self._measured = measured
        self._lean = lean

    def decide(self, rule: ListedRule) -> dict[str | None, RuleDecision]:
        """By agent. Without an experiment there is one decision, for `None`."""
        survey = self._survey
        agents: list[str | None] = [*survey.agents] or [None]
        unsent = {agent: why for agent in agents if (why := survey.why_unsent(rule, agent))}
        if repeated := self._repeated(rule):
            return dict.fromkeys(agents, repeated)
        if len(unsent) == len(agents):
            return {agent: self._unsent(rule, why) for agent, why in unsent.items()}
        own = {agent: self._for_agent(rule, agent) for agent in agents if agent not in unsent}
        leader, shared = min(own.items(), key=lambda item: _PRECEDENCE.index(item[1].action))
        decisions = {}
        for agent in agents:
            if agent in unsent:
                decisions[agent] = replace(
                    shared, evidence=f"{unsent[agent]}. For {leader}: {shared.evidence}"
                )
            elif own[agent].action == "cut" != shared.action:
                why = f"A cut must hold for every agent. For {leader}: {shared.evidence}"
                decisions[agent] = replace(shared, evidence=f"{own[agent].evidence} {why}")
            else:
                decisions[agent] = own[agent]
        return decisions

    def action_of(self, rule: ListedRule) -> RuleDecision:
        """The decision that the patch follows."""
        return min(self.decide(rule).values(), key=lambda decision: _PRECEDENCE.index(decision.action))

    def _repeated(self, rule: ListedRule) -> RuleDecision | None:
        original = self._survey.original_of(rule)
        if original is None or self._survey.must_stay(rule):
            return None
        return RuleDecision("cut", "static", f"It repeats {original.place}.", in_patch=True)

    def _unsent(self, rule: ListedRule, why: str) -> RuleDecision:
        if may_be_for_another_tool(rule.file):
            if errors := self._survey.faults_of(rule, "error"):
                return _stale(errors)
            return RuleDecision("unknown", None, f"{why}. It is for another tool, so no trial can settle it.")
        return RuleDecision("fix", "static", f"{why}. Import the file, or move the rule to one that is sent.")

    def _for_agent(self, rule: ListedRule, agent: str | None) -> RuleDecision:
        measured = self._by_trials(rule, agent) if agent else None
        if measured and measured.action == "cut":
            return measured
        if errors := self._survey.faults_of(rule, "error"):
            return _stale(errors).also(measured.evidence if measured else "")
        if self._survey.is_pinned(rule):
            return RuleDecision("keep", "static", "It is pinned.")
        if measured:
            return measured
        return self._without_a_finding(rule, agent)

    def _by_trials(self, rule: ListedRule, agent: str) -> RuleDecision | None:
        decision = self._by_finding(rule, agent)
        if decision is None:
            return None
        if decision.action in _EDITS and self._measured.withheld:
            return self._withheld(rule, agent, decision)
        if earlier := self._measured.other_model.get((agent, rule)):
            if earlier.action in ("keep", "move") and decision.action == "cut":
                return decision.also(
                    f"{earlier.model or 'The earlier model'} needed it, and this model does not."
                )
        elif (agent, rule) in self._measured.carried:
            return decision.also("This includes the trials of an earlier review.")
        return decision

    def _by_finding(self, rule: ListedRule, agent: str) -> RuleDecision | None:
        measured = self._measured
        if (harm := measured.harms.get((agent, rule))) and not self._survey.must_stay(rule):
            return RuleDecision("cut", "measured", harm, in_patch=True)
        deciding = measured.deciding(agent, rule)
        if deciding is None or deciding[1].finding is None:
            return None
        _, evidence = deciding
        hold = measured.hold(agent, rule)
        if evidence.finding == "ignored":
            return self._ignored(rule, words.counts(evidence.tally))
        if evidence.finding == "needed":
            return self._needed(rule, agent, words.counts(evidence.tally))
        action = hold.action_on_a_cut
        decision = RuleDecision(action, "measured", words.habit(evidence), in_patch=action == "cut")
        decision = decision.also(words.under_the_edit(hold))
        if action == "unknown":
            again = "One breach may be chance: delete its entry in proved.toml, and review again."
            return replace(decision.also(again), settle_usd=self._usual_price(agent))
        return decision

    def _needed(self, rule: ListedRule, agent: str, counts: str) -> RuleDecision:
        keep = RuleDecision("keep", "measured", counts)
        target = self._measured.moves.get(rule)
        if target is None:
            return keep
        holds = [self._measured.hold(other, rule) for other in self._survey.sent_to(rule)]
        if any(hold.broken for hold in holds):
            return keep.also(f"It was broken once it was moved to {target}, so it stays here.")
        if not all(hold.followed for hold in holds) and self._measured.is_edit_tested:
            return keep.also(f"It may do as well in {target}, but it did not arise in the trials there.")
        where = f"It arises only in {target.rpartition('/')[0]}/, so {target} can hold it."
        moved = RuleDecision("move", "measured", f"{counts} {where}", in_patch=True)
        return moved.also(words.under_the_edit(self._measured.hold(agent, rule)))

    def _ignored(self, rule: ListedRule, counts: str) -> RuleDecision:
        tried = self._measured.wording_evidence.get(rule, "No other wording was tried.")
        others = [
            agent for agent in self._survey.sent_to(rule) if self._measured.finding(agent, rule) != "ignored"
        ]
        upset = [agent for agent in others if self._measured.hold(agent, rule).broken]
        if self._measured.wordings.get(rule) and not upset:
            return RuleDecision("rewrite", "measured", f"{counts} {tried}", in_patch=True)
        if upset:
            tried += f" But {upset[0]} then broke it."
        return RuleDecision("enforce", "measured", f"{counts} {tried} It needs a hook or a linter.")

    def _withheld(self, rule: ListedRule, agent: str, decision: RuleDecision) -> RuleDecision:
        instead: dict[ReviewAction, ReviewAction] = {"cut": "unknown", "rewrite": "enforce", "move": "keep"}
        action = instead[decision.action]
        price = self._usual_price(agent) if action == "unknown" else None
        changed = replace(decision, action=action, in_patch=False, settle_usd=price)
        return changed.also(f"It is left as it is: {self._measured.withheld}")

    def _without_a_finding(self, rule: ListedRule, agent: str | None) -> RuleDecision:
        so_far = " ".join(self._so_far(rule, agent))
        if rule.kind == "safety" or self._survey.must_stay(rule):
            return RuleDecision("keep", "judged", "It is a safety rule, and those are never cut.").also(
                so_far
            )
        is_needless = rule.kind in ("fact", "filler") and not rule.checked and not rule.shares_entry
        warnings = self._survey.faults_of(rule, "warning")
        if warnings and not (is_needless and self._lean):
            return _stale(warnings).also("That is not certain.").also(so_far)
        if is_needless:
            what = "a fact that the code shows" if rule.kind == "fact" else "filler"
            in_patch = self._lean and not self._measured.withheld
            decision = RuleDecision("cut", "judged", f"rules.toml calls it {what}.", in_patch=in_patch)
            return decision.also("No trial measured that." if self._lean else "Only --lean cuts it.")
        needs, price = self._needs(rule, agent)
        has_logs = any(words.logged(self._survey.observed(entry)) for entry in rule.checked)
        return RuleDecision("unknown", "observed" if has_logs else None, so_far, price).also(needs)

    def _so_far(self, rule: ListedRule, agent: str | None) -> Iterator[str]:
        deciding = self._measured.deciding(agent, rule) if agent else None
        if deciding and (counts := words.counts(deciding[1].tally)):
            yield counts
        for entry in rule.checked[:1]:
            if logged := words.logged(self._survey.observed(entry)):
                yield logged

    def _needs(self, rule: ListedRule, agent: str | None) -> tuple[str, float | None]:
        """What would settle a rule, and its price."""
        state = self._measured.states.get(agent or "")
        then = words.price(words.USUAL_TRIALS, state.prices.of_probe if state else None)
        price = self._usual_price(agent)
        deciding = self._measured.deciding(agent, rule) if agent else None
        if not rule.entries:
            return f"It has no check yet. `doclift review` writes one, and {then} should settle it.", price
        if not rule.checked:
            return (
                f"It has no check. Give it one in rules.toml, "
                f"if need be a `judge`, and {then} should settle it.",
                price,
            )
        if all(entry.judge for entry in rule.checked) and not deciding:
            return f"Its check needs a judge. Set `judge_rules = true`, and {then} should settle it.", price
        if state is None or deciding is None:
            return f"Only trials can tell: {then} of `doclift review` should settle it.", None
        name, evidence = deciding
        entry = next(entry for entry in rule.checked if entry.name == name)
        return words.what_would_settle(name, evidence, state, why_never_cut(entry, rule))

    def _usual_price(self, agent: str | None) -> float | None:
        state = self._measured.states.get(agent or "")
        return words.USUAL_TRIALS * state.prices.of_probe if state else None


def _stale(findings: list[LintFinding]) -> RuleDecision:
    sentences = []
    for finding in findings:
        sentence = f"Line {finding.line}: {finding.message.rstrip('.')}."
        if finding.fix:
            sentence += f" The patch writes {finding.fix.new}."
        sentences.append(sentence)
    return RuleDecision("fix", "static", " ".join(sentences), in_patch=any(one.fix for one in findings))
