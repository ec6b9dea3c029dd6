"""Headlines and advice, on made-up results."""

import random
import re
from itertools import product

import pytest
from support.cli import doclift, doclift_json
from support.runs import make_run
from support.words import assert_plain, terminal_text

import doclift as api
from doclift.analysis.analyse import analyse_results, analyse_run
from doclift.analysis.design import Design
from doclift.analysis.scorecard import analyse_scorecard
from doclift.analysis.treatment import Treatment
from doclift.records.attempt import Attempt
from doclift.records.plan import PlannedTrial
from doclift.records.results import Result
from doclift.records.usage import Usage
from doclift.report import words
from doclift.report.scorecard import scorecard_report
from doclift.studies.compare.report import ComparisonReport

EASY = [(1, 1)]


def compared(rates, repeats, *, time=1.0, cost=1.0, change=None, kind="added", **design):
    """`rates` are each task's shares of passes, with the text and without. `change` edits attempts."""
    noise = random.Random(1)
    results = []
    for (number, task), arm, repeat in product(enumerate(rates), ("with", "without"), range(1, repeats + 1)):
        trial = PlannedTrial(f"t{number}", arm, "claude", repeat)
        treated = arm == "with"
        outcome = "pass" if repeat <= task[not treated] * repeats else "fail"
        usage = Usage(cost_usd=cost**treated * noise.lognormvariate(0, 0.02))
        keys = {
            "ending": "finished",
            "usage": usage,
            "seconds": 90 * time**treated * noise.lognormvariate(0, 0.02),
        }
        keys |= change(trial) if change else {}
        outcome = keys.pop("outcome", outcome)
        results.append(Result(trial, outcome, outcome, attempt=Attempt(**keys), spent=keys["usage"]))
    treatments = {"with": Treatment(kind, "AGENTS.md", has_rules=True)}
    return analyse_results(results, Design("without", ["without", "with"], treatments=treatments, **design))


def said(analysis):
    """The headline, and the rest of the summary. Whatever the results, the whole report is plain."""
    (comparison,) = analysis.comparisons
    report = ComparisonReport(analysis, "run")
    assert_plain(report)
    headline = words.headline(comparison, analysis)
    summary = report.summary()
    assert summary.found.startswith(headline)
    return headline, " ".join([summary.found.removeprefix(headline), summary.sure, summary.advice])


def test_a_saving_comes_first_and_a_bound_that_is_met_needs_no_more_trials():
    headline, remarks = said(compared(EASY * 19 + [(0.9, 1)], 10, time=0.69))
    assert (
        headline
        == "With AGENTS.md the agent was 31% faster, and passed as often, within 3 percentage points."
    )
    assert re.search(r"A trial takes 3\d% to 3\d% less time \(9\d% sure\)", remarks)
    assert remarks.endswith("Keep AGENTS.md, for the saving.")


def test_tasks_that_move_both_ways_are_named():
    analysis = compared([(1, 0), (1, 0), (0, 1), *EASY * 5], 4)
    headline, remarks = said(analysis)
    assert headline.startswith("AGENTS.md helped 2 tasks (t0, t1), and harmed one task, t2.")
    assert remarks.endswith("before you decide. `doclift prune` looks for the rule that does harm.")
    report = ComparisonReport(analysis, "run")
    (comparison,) = report.json()["comparisons"]
    assert (comparison["helped_tasks"], comparison["harmed_tasks"]) == (["t0", "t1"], ["t2"])
    assert report.markdown().startswith("### doclift: Does AGENTS.md help?\n")
    assert "| t2 | 4 of 4 | 0 of 4 | harmed |" in report.markdown()
    assert "<small>harmed</small>" in report.html()


def test_a_suspect_is_called_one_with_its_price():
    analysis = compared([(0, 1), *EASY * 4], 3)
    headline, remarks = said(analysis)
    assert analysis.comparisons[0].harmed_tasks == []
    assert headline.endswith("It may have harmed t0, but that is not proved.")
    assert re.search(
        r"t0 may be harmed \(it passed 0 of 3, against 3 of 3\).* 7 repeats \(14 trials, about \$14\)",
        remarks,
    )


@pytest.mark.parametrize(
    ("rates", "beside"),
    [
        (
            [(0.2, 1)] * 5,
            r"^AGENTS.md harms: .* and 25 of 25 without\. The agent cost 50% less with it\.",
        ),
        (
            [(1, 0.2)] * 5,
            r"^AGENTS.md helps: the agent passed 25 of 25 trials with it, and 5 of 25 without\. The agent",
        ),
        (
            [(0.4, 0.6)] * 5,
            r"cost 50% less\. The pass rate may be anywhere from \d+ percentage points lower to \d+ higher",
        ),
        ([(0, 0)] * 20, r"cost 50% less, but never passed under either condition\.$"),
    ],
)
def test_a_saving_never_stands_without_success(rates, beside):
    assert re.search(beside, said(compared(rates, 5, cost=0.5))[0])


def first_with(**keys):
    return lambda trial: keys if trial == ("t0", "with", "claude", 1) else {}


def test_a_blocked_trial_is_bounded_and_a_pending_one_withholds():
    headline, _ = said(compared(EASY * 10, 5, cost=0.5, change=first_with(outcome="blocked")))
    assert re.search(r"cost at least 4\d% less\. But 1 trial could not be measured, and the pass", headline)
    headline, _ = said(compared(EASY * 10, 5, cost=0.5, change=first_with(outcome="pending")))
    assert headline == "No verdict on AGENTS.md yet: 1 trial has not run yet."


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"ending": "turn-cap"}, "Raise the limit"),
        ({"usage": Usage(cost_usd=0.1, partial=True)}, "no exact cost"),
        ({"usage": Usage(cost_usd=0.1, estimated_usd=0.05)}, "no exact cost"),
        ({"usage": Usage()}, "no exact cost"),
    ],
)
def test_caps_and_costs_that_are_not_exact_make_no_saving(keys, advice):
    def change(trial):
        return keys if trial.arm == "with" and trial.repeat > 2 else {}

    headline, remarks = said(compared(EASY * 5, 5, cost=0.5, change=change, measure="cost"))
    assert headline.startswith("The data cannot tell whether AGENTS.md changes the cost: 15 trials")
    assert advice in remarks and "plan on" not in remarks


def test_a_saving_in_the_typical_trial_does_not_hide_a_larger_bill():
    _, remarks = said(compared(EASY * 10, 5, cost=0.6, change=first_with(usage=Usage(cost_usd=40))))
    assert re.search(r"Summed over all trials, the cost was 3\d% more", remarks)


def test_more_trials_are_advised_only_at_a_sane_price():
    def priced(dollars):
        return said(compared([(0.6, 0.4)] * 5, 5, change=lambda trial: {"usage": Usage(cost_usd=dollars)}))[1]

    assert re.search(r"To be sure of a gap in passes of this size, plan on .* about \$\d\d\)", priced(0.1))
    assert "hardly worth it" in priced(3) and "plan on" not in priced(3)


def test_a_removal_is_named_as_one():
    headline, remarks = said(compared([(0, 1), *EASY * 9], 5, time=1.5, kind="removed"))
    assert headline.startswith(
        "AGENTS.md".join(("Removing ", " harms: the agent passed 45 of 50 trials without it"))
    )
    assert remarks.endswith("Keep AGENTS.md."), "the arm has no rule for `prune` to find"


@pytest.mark.parametrize(
    ("rates", "keys", "advice"),
    [
        ([(1, 0)] * 6, {}, "Keep AGENTS.md."),
        ([(1, 0)] * 6, {"kind": "removed"}, "Remove AGENTS.md."),
        ([(1, 0)] * 6, {"exploratory": ["a tag was chosen later"]}, "Confirm this with a new run."),
        ([(0.2, 0.6)] * 9, {}, "Do not keep AGENTS.md as it is. `doclift prune`"),
        ([(0.4, 0.6)] * 5, {"cost": 0.5}, "Do not decide on the saving alone"),
        ([(0, 0)] * 20, {"cost": 0.5}, "This run alone is no reason to change anything."),
        ([(0.6, 0.4)] * 5, {}, "This run alone is no reason to change anything."),
        ([(0.8, 0.8)] * 40, {}, "On tasks like these, either choice passes about as often."),
    ],
)
def test_the_advice_goes_no_further_than_the_data(rates, keys, advice):
    assert ComparisonReport(compared(rates, 5, **keys), "run").summary().advice.startswith(advice)


def test_a_difference_in_tokens_is_stated_with_how_sure_it_is_and_a_cost_of_nothing_is_left_out():
    def using(more):
        def change(trial):
            tokens = 1000 + 40 * trial.repeat + more(trial) * (trial.arm == "with")
            return {"usage": Usage(input_tokens=tokens, output_tokens=0, cost_usd=0)}

        return compared([(1, 0)] * 6, 3, change=change)

    steady = using(lambda trial: 130)
    headline, remarks = said(steady)
    assert headline.endswith("The agent used 12% more tokens with it.")
    assert re.search(r"A trial takes \d+% to \d+% more tokens \(9\d% sure\)", remarks)
    assert terminal_text(ComparisonReport(steady, "run")).count("$") == 1, "only the total"
    _, remarks = said(using(lambda trial: 900 if trial.repeat == 1 else -200))
    assert re.search(r"used \d+% more tokens, but that could be chance", remarks)


def test_times_too_short_to_show_get_no_ratio():
    analysis = compared(EASY * 6, 5, change=lambda trial: {"seconds": 0.008 if trial.arm == "with" else 0.01})
    report = ComparisonReport(analysis, "run")
    assert report.json()["comparisons"][0]["ratios"]["time"]["verdict"] == "lower"
    for text in (terminal_text(report), report.markdown(), said(analysis)[0]):
        assert not re.search(r"faster|20%|seconds", text)


def test_every_format_gives_the_finding(tmp_path):
    run = make_run(tmp_path / "run", lambda trial: "pass", tasks="abcdefgh", repeats=5)
    report = api.read(run.path)
    (comparison,) = report.comparisons
    assert re.match(r"With AGENTS.md the agent cost 3\d% more, and passed as often", comparison.headline)
    assert (comparison.verdict, comparison.ratios["cost"]["verdict"]) == ("inconclusive", "higher")
    assert comparison.ratios["steps"]["verdict"] == "same"
    files = {kind: tmp_path / kind for kind in ("html", "markdown")}
    text = doclift("report", run.path, "--html", files["html"], "--markdown", files["markdown"]).stdout
    assert f"What was found\n{comparison.headline}" in text
    assert f"**What was found.** {comparison.headline}" in files["markdown"].read_text()
    assert comparison.headline in re.sub("<.*?>", "", files["html"].read_text())
    assert "only a hint" in api.analyse(run.path, outcome="time").comparisons[0].headline


def test_a_scorecard_keeps_what_the_verdicts_on_measures_rest_on(tmp_path):
    def change(trial):
        keys = {"warm_start_usd": 0.5 * (trial.arm == "with") or None, "steps": 4}
        keys["usage"] = Usage(input_tokens=900 + trial.repeat, cost_usd=1)
        if trial[:2] == ("t0", "with") and trial.repeat == 1:
            keys["ending"] = "turn-cap"
        if trial[:2] == ("t1", "with") and trial.repeat == 1:
            keys["usage"] = Usage(input_tokens=50, cost_usd=1, estimated_usd=0.5)
        return keys

    ours = compared(EASY * 6, 5, change=change, measure="cost")
    (tmp_path / "card.csv").write_text(scorecard_report(ours))
    ratios = ours.comparisons[0].ratios
    assert analyse_scorecard(tmp_path / "card.csv").comparisons[0].ratios == ratios
    assert (ratios["cost"].verdict, ratios["cost"].billed, ratios["tokens"].capped) == ("higher", 1, 2)


def test_a_scorecard_takes_a_measure_as_its_outcome(tmp_path):
    card = tmp_path / "card.csv"
    card.write_text(scorecard_report(compared(EASY * 6, 1, time=0.5)))
    report = doclift_json("report", card, "--outcome", "time")
    assert (report["outcome"], report["comparisons"][0]["ratios"]["time"]["verdict"]) == ("time", "lower")
    assert analyse_scorecard(card).comparisons[0].ratios["time"].verdict == "inconclusive"
    for outcome, fix in (("steps", "Fill in the column steps"), ("style", "one of: pass, cost")):
        with pytest.raises(api.InputError, match=fix):
            analyse_scorecard(card, outcome=outcome)


def test_arms_are_told_apart_when_there_are_several(tmp_path):
    analysis = analyse_run(make_run(tmp_path / "run", arms=("without", "full", "short"), repeats=5))
    leads = [words.headline(comparison, analysis).split(":")[0] for comparison in analysis.comparisons]
    assert leads == ['AGENTS.md ("full") helps', 'AGENTS.md ("short") helps']


@pytest.mark.parametrize("outcome", ["pass", "pending"])
def test_agents_are_told_apart_when_there_are_several(tmp_path, outcome):
    agents = {"claude": {}, "codex": {}}
    analysis = analyse_run(make_run(tmp_path / "run", lambda trial: outcome, repeats=1, agents=agents))
    for comparison, agent in zip(analysis.comparisons, agents, strict=True):
        assert f"for {agent}" in words.headline(comparison, analysis)
