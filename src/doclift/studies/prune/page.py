"""The page of a pruning: the user's own file, with a verdict beside each rule."""

from doclift.report.html.charts import forest
from doclift.report.html.file import RuleNote, annotated_files
from doclift.report.html.marks import rows_by_task
from doclift.report.html.page import render
from doclift.report.html.patch import PagePatch
from doclift.report.html.trials import trial_data
from doclift.report.summary import Summary
from doclift.studies.prune import words
from doclift.studies.prune.outcome import PATCH_NAME, Pruning
from doclift.studies.prune.page_trials import ARM_NAMES, PruneTrials
from doclift.studies.prune.verdicts import RuleVerdict
from doclift.wording import count

_LABELS = {
    "substitute": "keep one",
    "followed-anyway": "followed anyway",
    "undelivered": "never sent",
    "not-detected": "no effect seen",
    "untested": "not tested",
}
_SAY_LITTLE = ("not-detected", "untested")


def prune_page(pruning: Pruning, summary: Summary) -> str:
    trials = PruneTrials(pruning)
    notes = [_note(verdict, pruning, trials) for verdict in pruning.verdicts]
    found = {note.verdict for note in notes}
    meanings = {}
    for verdict, meaning in words.MEANINGS.items():
        meanings[verdict] = (_LABELS.get(verdict, verdict), f"{meaning.capitalize()}.")
    return render(
        "prune.html",
        summary,
        pruning.run,
        tone=next((verdict for verdict in words.MEANINGS if verdict in found), ""),
        files=annotated_files(pruning.texts, notes),
        meanings=meanings,
        patch=PagePatch(PATCH_NAME, pruning.patch) if pruning.removed else None,
        is_refuted=pruning.patch_status == "refuted",
        final=pruning.final,
        forest=forest,
        by_task=rows_by_task(pruning.results, ARM_NAMES),
        outcomes={result.outcome for result in pruning.results},
        cost=words.cost_words(pruning),
        trials=trial_data(trials.for_page()),
    )


def _note(verdict: RuleVerdict, pruning: Pruning, trials: PruneTrials) -> RuleNote:
    rule = verdict.rule
    facts = [verdict.agent] if len(pruning.findings) > 1 else []
    if verdict.verdict != "undelivered":
        facts.append(f"{count(rule.tokens, 'token')} in each request")
    evidence = trials.evidence(verdict)
    tasks_run = {result.trial.task for result in pruning.results}
    return RuleNote(
        rule.file,
        rule.lines,
        verdict=verdict.verdict,
        label=_LABELS.get(verdict.verdict, verdict.verdict),
        facts=facts,
        evidence=" ".join(words.details(verdict)),
        is_open=verdict.verdict not in _SAY_LITTLE or bool(rule.lint),
        trials=evidence,
        tasks=[] if evidence else [task for task in verdict.tasks if task in tasks_run],
    )
