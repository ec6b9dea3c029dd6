"""The four parts with which a review's report starts."""

from collections import Counter
from collections.abc import Iterator

from doclift.report.summary import FINISH_THE_RUN, TRIAL_MEANS, Summary, listed, paragraph, paragraphs
from doclift.spec.proved import PROVED
from doclift.studies.review import words
from doclift.studies.review.result import PATCH_NAME
from doclift.studies.review.words import Review
from doclift.wording import count, some

_PATCH_TESTED = "Trials have tested the patch as a whole, but only a large drop in passes would show."
_PATCH_UNTESTED = "No trial has tested the patch as a whole."
_EVIDENCE = {
    "measured": "from trials, which show what the agent does, but not whether a rule is a good one",
    "observed": "from your agents' logs, which show what happened, but not why",
    "static": "from reading the repository, without running an agent",
    "judged": "only an opinion in rules.toml",
}


def review_summary(review: Review) -> Summary:
    outcome = paragraph(*_clean_words(review), words.headline(review), *words.patch_words(review))
    found = [outcome, *words.effect_words(review)]
    return Summary(
        title="Review of the instructions for coding agents",
        tested=_tested(review),
        found=paragraphs(found),
        sure=paragraphs([_sure(review), *review.result.notes]),
        advice=_advice(review),
    )


def _clean_words(review: Review) -> Iterator[str]:
    """A free review's good news. Without it, the reader would learn only what is not known."""
    has_faults = review.result.lint or any(row.action in ("fix", "cut") for row in review.rules)
    if review.options.free and not has_faults:
        yield "doclift found no rule that is stale or repeated."


def _tested(review: Review) -> str:
    files = list(dict.fromkeys(row.file for row in review.rules))
    what = f"{count(len(review.rules), 'rule')} in {some(files, 3)}." if files else "The instruction files."
    conversations = review.result.conversations
    logs = count(conversations, "conversation") if conversations else "no conversation"
    read = f"doclift checked the text against the repository. In your agents' logs it found {logs}."
    trials = "This review ran no trial: no agent was given a task."
    if review.trials:
        agents = listed(review.run.plan.experiment.agents)
        trials = (
            f"In {count(review.trials, 'trial')}, the agent ({agents}) worked with the instructions or "
            "without, "
            f"and doclift checked which rules it followed. {TRIAL_MEANS}"
        )
    return paragraph(what, "A rule is one instruction, such as a list item.", read, trials)


def _sure(review: Review) -> str:
    bases = Counter[str](row.basis for row in review.rules if row.basis and row.action != "unknown")
    sentences = []
    for basis, meaning in _EVIDENCE.items():
        if bases[basis]:
            sentences.append(f"For {count(bases[basis], 'rule')} the evidence is {meaning}.")
    if review.result.patch:
        sentences.append(_PATCH_TESTED if review.result.is_patch_tested else _PATCH_UNTESTED)
    if any(analysis.design.exploratory and analysis.comparisons for analysis in review.analyses):
        sentences.append(
            "Earlier results decided how often each task ran with the instructions and without, "
            "so those totals are only a hint."
        )
    if "unknown" in review.counts:
        sentences.append("Too little evidence is no reason to delete a rule.")
    return paragraph(*sentences) or "There is no evidence yet."


def _advice(review: Review) -> str:
    result = review.result
    if not result.is_final:
        return FINISH_THE_RUN
    sentences = []
    if result.patch:
        sentences.append(f"Read the patch, {PATCH_NAME}, and apply it if you agree.")
    by_hand = [row.place for row in review.rules if row.action in ("fix", "enforce") and not row.in_patch]
    if by_hand:
        sentences.append(f"Change these by hand, as the table says: {some(by_hand, 3)}.")
    if not review.options.free:
        sentences.append(f"Commit {PROVED} and rules.toml: `doclift lint` then guards the rules to keep.")
    if review.options.free and any(row.name is None for row in review.rules):
        sentences.append(
            "`doclift rules --write` has a model write checks, with which the logs show the rules that "
            "are broken."
        )
    if review.options.free and "unknown" in review.counts:
        sentences.append(
            "`doclift review --budget 50` runs trials for at most $50, which show the rules that are needed."
        )
    return paragraph(*sentences) or "Nothing: no rule was found to need a change."
