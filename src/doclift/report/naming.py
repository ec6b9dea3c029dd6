"""What a headline calls the text under test, the two arms and the agent."""

from dataclasses import dataclass

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.design import Analysis
from doclift.analysis.treatment import Treatment
from doclift.report.numbers import percent
from doclift.wording import count


@dataclass(frozen=True)
class Naming:
    agent: str  # the agent
    subject: str  # AGENTS.md
    opening: str  # With AGENTS.md
    here: str  # with it
    there: str  # without
    adopt: str  # Keep AGENTS.md
    reject: str  # Do not keep AGENTS.md as it is
    can_prune: bool = False

    @property
    def pronoun(self) -> str:
        """The subject, in the sentence after the opening."""
        return "It" if self.opening.startswith("With ") else "That"


def text_name(treatment: Treatment) -> str:
    """What is on trial, as the subject of a sentence."""
    prefix = {"added": "", "removed": "removing ", "changed": "the change to "}[treatment.kind]
    return prefix + treatment.name


def naming(comparison: ArmComparison, analysis: Analysis) -> Naming:
    """Name the text where the design knows it, and else the arms."""
    agent = comparison.agent if analysis.has_several_agents else "the agent"
    arm = f'"{comparison.arm}"'
    control = f'"{comparison.control}"'
    treatment = analysis.design.treatments.get(comparison.arm)
    choices = (f"Prefer {arm} to {control}", f"Prefer {control} to {arm}")
    if treatment is None:
        return Naming(agent, f"the condition {arm}", f"Under {arm}", "with it", f"under {control}", *choices)
    name = treatment.name
    if treatment.kind == "changed":
        name = f"the change to {name}"
    has_other_arms = len(analysis.design.arms) > 2
    if has_other_arms:
        name += f" ({arm})"
    if treatment.kind == "removed":
        choices = (f"Remove {treatment.name}", f"Keep {treatment.name}")
        return Naming(agent, f"removing {name}", f"Without {name}", "without it", "with it", *choices)
    there = "without"
    if treatment.kind == "changed" and (comparison.control, comparison.arm) != ("before", "after"):
        # The control may be the changed one, as a placebo is.
        name = f"{treatment.name} as in {arm}"
        there = f"under {control}"
    else:
        choices = (f"Keep {text_name(treatment)}", f"Do not keep {text_name(treatment)} as it is")
    return Naming(agent, name, f"With {name}", "with it", there, *choices, treatment.has_rules)


def passes_words(comparison: ArmComparison, names: Naming, outcome: str) -> str:
    """The passes on each side: "the agent passed 18 of 18 trials with it, and 3 of 18 without"."""
    assert comparison.rates
    pairs = [pair for pair in comparison.tasks if pair.arm.planned and pair.control.planned]
    arm, control = map(percent, comparison.rates)
    arm += " of its trials"
    sizes = {side.planned for pair in pairs for side in (pair.arm, pair.control)}
    if len(sizes) == 1:  # else plain counts could contradict the mean over tasks
        trials = len(pairs) * sizes.pop()
        arm = f"{sum(pair.arm.passes for pair in pairs):,} of {count(trials, 'trial')}"
        control = f"{sum(pair.control.passes for pair in pairs):,} of {trials:,}"
    passed = "passed" if outcome == "pass" else f'passed "{outcome}" in'
    return f"{names.agent} {passed} {arm} {names.here}, and {control} {names.there}"


def sentence_case(words: str) -> str:
    """Capitalise our own first word, but never a name."""
    if words.startswith(("the ", "removing ")):
        return words[0].upper() + words[1:]
    return words
