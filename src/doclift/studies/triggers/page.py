"""The page of `triggers`: its tables, its patch, and the trials of each request."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from doclift.records.plan import PlannedTrial
from doclift.records.results import Result
from doclift.report.html.details import detail_sections
from doclift.report.html.given import GivenText
from doclift.report.html.marks import MarkRow, outcome_mark, rows_by_arm
from doclift.report.html.page import render
from doclift.report.html.patch import stored_patch
from doclift.report.html.trials import PageTrials, trial_data
from doclift.report.summary import Summary
from doclift.report.table import Outline
from doclift.studies.triggers.findings import TriggerFindings
from doclift.studies.triggers.search import CURRENT
from doclift.studies.triggers.stored import PATCH_NAME


@dataclass(frozen=True)
class RequestView:
    """One request with one agent."""

    name: str
    text: str
    expected: str
    rows: list[MarkRow]
    went_wrong: bool


def triggers_page(findings: TriggerFindings, summary: Summary, details: Outline) -> str:
    arm_names = {CURRENT: "today's description"}
    for rewrite in findings.rewrites:
        for number, arm in enumerate(rewrite.descriptions, 1):
            arm_names[arm] = f"new description {number}"
    trials = PageTrials(findings.run, findings.results, [CURRENT], partial(_given, findings), arm_names)
    requests = _requests(trials, findings)
    wrong = [request for request in requests if request.went_wrong]
    right = [request for request in requests if not request.went_wrong]
    return render(
        "triggers.html",
        summary,
        findings.run,
        details=detail_sections(details),
        patch=stored_patch(findings.run, PATCH_NAME),
        requests=[
            ("The trials of the requests that went wrong", False, wrong),
            ("The trials of the other requests" if wrong else "The trials of each request", True, right),
        ],
        outcomes={result.outcome for result in findings.results},
        trials=trial_data(trials),
    )


def _given(findings: TriggerFindings, trial: PlannedTrial) -> list[GivenText]:
    """The description that the tested skill had in a trial."""
    name, _ = findings.requests[trial.task]
    listing = next(one for one in findings.measurement.survey.listings(name) if one.agent == trial.agent)
    description = listing.description
    for rewrite in findings.rewrites:
        if rewrite.name == name:
            description = rewrite.descriptions.get(trial.arm, description)
    note = "" if listing.sends_description else "This agent does not send it to its model."
    return [GivenText(f"The description of the skill {name}", description, note)]


def _requests(trials: PageTrials, findings: TriggerFindings) -> list[RequestView]:
    # A trial may serve both the measurement and the rewriting.
    by_request: dict[tuple[str, str], dict[PlannedTrial, Result]] = defaultdict(dict)
    for result in findings.results:
        by_request[result.trial.task, result.trial.agent][result.trial] = result
    views = []
    for (task, agent), results in by_request.items():
        skill, request = findings.requests[task]
        expected = f"{agent} should {'use' if request.should else 'not use'} the skill {skill}."
        rows = rows_by_arm(map(outcome_mark, results.values()), trials.arm_names)
        went_wrong = any(one.outcome == "fail" and one.trial.arm == CURRENT for one in results.values())
        views.append(RequestView(f"{task}--{agent}", request.text, expected, rows, went_wrong))
    return views
