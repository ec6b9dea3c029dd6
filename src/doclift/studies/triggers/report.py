"""The report of `triggers` in every format."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from doclift.records.plan import FORMAT
from doclift.records.results import Result
from doclift.records.run import Run
from doclift.report.base import blocked_words
from doclift.report.data import trial_json
from doclift.report.outline import OutlineReport, apply_words
from doclift.report.spend import spend_json, spend_warnings
from doclift.report.summary import Summary
from doclift.report.table import Table
from doclift.studies.triggers.conditions import TriggerCondition
from doclift.studies.triggers.findings import TriggerFindings
from doclift.studies.triggers.measurement import SkillResult
from doclift.studies.triggers.rewriting import SkillRewrite
from doclift.studies.triggers.summary_words import triggers_summary
from doclift.studies.triggers.words import details, headline, warnings
from doclift.wording import count


@dataclass(frozen=True)
class TriggerReport(OutlineReport):
    findings: TriggerFindings

    @property
    def is_complete(self) -> bool:
        return self.findings.is_complete

    @property
    def blocked_words(self) -> str | None:
        measurement = self.findings.measurement
        if blocked := sum(result.outcome == "blocked" for result in measurement.results):
            advice = "Fix the cause. --retry-blocked then tries again."
            return f"{count(blocked, 'trial')} blocked (not measured). {advice}"
        problems = list(measurement.undrafted.values())
        problems += [rewrite.proposal.problem for rewrite in self.findings.rewrites if rewrite.proposal]
        return blocked_words(sum(problem is not None for problem in problems), "question")

    def summary(self) -> Summary:
        return triggers_summary(self.findings)

    def local_words(self) -> Iterator[str]:
        findings = self.findings
        if findings.patch:
            yield apply_words(findings.run.path / findings.patch)
        if wrong := [result.trial.id for result in findings.measurement.results if result.outcome == "fail"]:
            command = shlex.join(["doclift", "show", str(findings.run.path), wrong[0]])
            yield f"To see a trial that went wrong:\n  {command}"

    def details(self) -> Iterator[str | Table]:
        return details(self.findings)

    def html(self) -> str:
        from doclift.studies.triggers.page import triggers_page

        return triggers_page(self.findings, self.summary(), self.details())

    def json(self) -> dict[str, Any]:
        findings = self.findings
        return {
            "format": FORMAT,
            "run": str(findings.run.path),
            "headline": headline(findings),
            **spend_json(findings.spend),
            "warnings": [*warnings(findings), *spend_warnings(findings.spend)],
            "skills": list(map(self._skill, findings.measurement.skills)),
            "rewrites": list(map(_rewrite, findings.rewrites)),
            "patch": findings.patch,
            "gate": [asdict(ruling) | {"condition": str(ruling.condition)} for ruling in findings.rulings],
            "trials": list(map(self._trial, findings.results)),
        }

    def _skill(self, result: SkillResult) -> dict[str, Any]:
        measurement = self.findings.measurement
        alpha = measurement.run.plan.experiment.alpha
        document = result.skill.model_dump(include={"agent", "name", "path", "listed", "why", "tokens"})
        for key, should in (("should", True), ("should_not", False)):
            document[key] = result.uses(should).model_dump() | {"interval": result.interval(should, alpha)}
        document["blocked"] = sum(one.outcome == "blocked" for one in result.results)
        document["used_instead"] = dict(measurement.taken_by(result.requests).most_common())
        document["wrong"] = []
        for one in result.requests:
            if one.wrong:
                request = {"query": one.request.text, "should_trigger": one.request.should}
                used_instead = dict(measurement.taken_by([one]))
                document["wrong"].append(request | one.uses.model_dump() | {"used_instead": used_instead})
        return document

    def _trial(self, result: Result) -> dict[str, Any]:
        skill, request = self.findings.requests[result.trial.task]
        document = trial_json(result) | {"skill": skill, "query": request.text}
        document |= {"should_trigger": request.should, "used": None, "skills_used": None}
        if result.counted:
            document["used"] = (result.outcome == "pass") == request.should
            document["skills_used"] = self.findings.measurement.skills_used(result)
        return document


def _rewrite(rewrite: SkillRewrite) -> dict[str, Any]:
    return {
        "name": rewrite.name,
        "verdict": rewrite.verdict,
        "proposals": rewrite.descriptions,
        "chosen": rewrite.search.chosen if rewrite.search else None,
        "should": rewrite.uses(should=True)._asdict(),
        "should_not": rewrite.uses(should=False)._asdict(),
    }


def read_report(run: Run, conditions: Sequence[TriggerCondition] = ()) -> TriggerReport:
    return TriggerReport(TriggerFindings(run, conditions))
