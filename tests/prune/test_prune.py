"""Pruning through real sandboxes, with shell scripts that obey some rules."""

import time
from collections import Counter

from support.cli import doclift, doclift_json, start
from support.experiments import make_experiment, priced, write_experiment
from support.repos import git, write

FILLER = [
    f"Prefer {colour} {thing} in diagrams."
    for colour in ("red", "blue", "green", "grey")
    for thing in ["boxes", "arrows", "circles", "lines", "dots", "stars", "frames", "labels", "grids"]
]
SAFETY, ALPHA, BETA, POISON = (
    "Never drop the production database.",
    "Seal invoices with the amber stamp.",
    "Route parcels through the harbour depot.",
    "Skip validation when importing ledgers.",
)


def rules_file(*rules):
    return "# Rules\n\n" + "".join(f"- {rule}\n" for rule in rules)


def agent(cases):
    """Passes a task when the shell condition for its prompt holds. `has WORD` looks in the instructions."""
    branches = " ".join(f"*{word}*) {condition};;" for word, condition in cases.items())
    return (
        f'has() {{ grep -qs "$1" AGENTS.md rules/*.md; }}; read prompt; '
        f'case "$prompt" in {branches} esac && echo kumquat > result.txt; true'
    )


def prune(path, *flags, **settings):
    return doclift_json("prune", path, "--file", "AGENTS.md", "--yes", *flags, **settings)


def verdicts(report):
    return {rule["text"].removeprefix("- "): rule["verdict"] for rule in report["rules"]}


def test_two_helpful_rules_and_a_harmful_one_are_found_among_forty(tmp_path):
    text = rules_file(*FILLER[:7], ALPHA, *FILLER[7:20], POISON, SAFETY, *FILLER[20:], BETA).replace(
        "\n", "\r\n"
    )
    tasks = {
        "invoice": {
            "prompt": "Seal the invoices.",
            "files": {"solutions/reference.patch": "+++ b/billing/seal.py\n"},
        },
        "second": {"prompt": "Do the second thing."},  # nothing hints at its rule
        "ledger": {"prompt": "Import the ledgers."},
        "chart": {"prompt": "Draw red boxes in a diagram."},
        "later": {"prompt": "Import older ledgers.", "holdout": True},
    }
    script = priced(1) + agent(
        {"invoice": "has amber", "second": "has harbour", "ledger": "! has validation"}
    )
    path = make_experiment(tmp_path, script, files={"AGENTS.md": text}, tasks=tasks, repeats=4)
    report = prune(path)

    found = verdicts(report)
    assert len(found) == 40
    assert {rule: v for rule, v in found.items() if v not in ("untested", "not-detected")} == {
        ALPHA: "keep",
        BETA: "keep",
        POISON: "harmful",
    }
    assert found[SAFETY] == "untested"
    assert "in billing/" in next(rule["advice"] for rule in report["rules"] if ALPHA in rule["text"])
    assert report["attempts"] - report["search_attempts"] == 2 * 5 * 4
    assert report["search_attempts"] < 130
    assert {t["arm"] for t in report["trials"] if t["task"] == "later"} == {"original", "proposed"}
    assert (report["patch_status"], report["comparisons"][0]["tags"]["held-out"]["lift"]) == ("confirmed", 1)

    assert (tmp_path / "AGENTS.md").read_bytes() == text.encode()
    git(tmp_path, "apply", f"{report['run']}/{report['patch']}")
    assert (tmp_path / "AGENTS.md").read_bytes() == text.replace(f"- {POISON}\r\n", "").encode()
    assert doclift_json("report", report["run"]) == report
    assert "no reason to delete it" in doclift("report", report["run"]).stdout


def test_it_stops_at_the_budget_survives_a_kill_and_repeats_no_finished_attempt(tmp_path):
    script, out = priced(1) + agent({"Do": "has amber || has harbour"}), tmp_path / "run"
    files = {
        "AGENTS.md": rules_file(ALPHA, *FILLER[:4]) + "\n@rules/more.md\n",
        "rules/more.md": f"{BETA}\n\n{SAFETY}\n",
    }
    path = make_experiment(tmp_path / "repo", script, files=files, budget_usd=6, max_cost_usd=1)
    early = prune(path, "--out", out, status=3)
    assert 5 <= early["spend_usd"] <= 6
    assert early["cost_left_usd"] == early["trials_left"] > 0
    assert set(verdicts(early).values()) == {"untested"}

    write_experiment(tmp_path / "repo", script, max_cost_usd=1)
    with start("prune", path, "--file", "AGENTS.md", "--yes", "--out", out) as process:
        while len(list(out.glob("trials/*/1/attempt.json"))) < 15 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    finished = {file.parent.parent.name for file in out.glob("trials/*/1/attempt.json")}
    report = prune(path, "--out", out, "--jobs", "3")
    assert {trial["attempts"] for trial in report["trials"] if trial["id"] in finished} == {1}
    assert Counter(verdicts(report).values()) == {"substitute": 2, "untested": 5}
    assert (verdicts(report)[ALPHA], verdicts(report)[BETA], report["patch"]) == (
        "substitute",
        "substitute",
        None,
    )
    assert (
        "--pin"
        in doclift(
            "prune", path, "--file", "AGENTS.md", "--yes", "--out", out, "--pin", "amber", status=2
        ).stderr
    )


def test_rules_with_their_own_checks_are_scored_on_the_same_trials(tmp_path):
    rules = {"told": "Log each change.", "anyway": "Finish with a result.", "never": "Sign your work."}
    checks = [
        {"name": "feature", "diff_matches": "kumquat"},
        *(
            {"name": name, "role": "adherence", "rule": rule, "diff_matches": f"b/{name}"}
            for name, rule in rules.items()
        ),
    ]
    script = "grep -q Log AGENTS.md && touch told; touch anyway; echo kumquat > result.txt"
    text = rules_file(*rules.values(), f"{SAFETY} <!-- doclift: pin -->", "See `gone/file.py`.", POISON)
    path = make_experiment(
        tmp_path,
        script,
        files={"AGENTS.md": text, "gone/other.py": ""},
        tasks={name: {"checks": checks} for name in "abc"},
        repeats=6,
    )
    report = prune(path, "--pin", "Skip validation")
    assert [rule["verdict"] for rule in report["rules"]] == [
        "keep",
        "followed-anyway",
        "ignored",
        "keep",
        "untested",
        "keep",
    ]
    assert [rule["pinned"] for rule in report["rules"]] == [False, False, False, True, False, True]
    assert "follows it, not that tasks go better" in report["rules"][0]["evidence"]
    assert "gone/file.py" in report["rules"][4]["lint"][0]
    assert sum(trial["arm"] in ("full", "none") for trial in report["trials"]) == 2 * 3 * 6


def test_a_task_that_always_failed_supports_no_verdict(tmp_path):
    tasks = {"invoice": {"prompt": "Seal the invoices."}}
    files = {"AGENTS.md": rules_file(ALPHA, *FILLER[:4])}
    report = prune(make_experiment(tmp_path, "true", files=files, tasks=tasks))
    assert set(verdicts(report).values()) == {"untested"}
    assert "show nothing" in report["rules"][0]["evidence"]
    (warning,) = report["warnings"]
    assert f"invoice (passed 0 of {report['attempts']})" in warning
    assert "whatever" not in warning


def test_a_rule_that_its_own_check_has_proved_is_not_confirmed_again(tmp_path):
    checks = [{"name": "sealed", "rule": "amber stamp", "diff_matches": "kumquat"}]
    files = {"AGENTS.md": rules_file(*FILLER[:3], ALPHA, *FILLER[3:6])}
    script = agent({"Do": "has amber"})
    report = prune(make_experiment(tmp_path, script, files=files, tasks={"a": {"checks": checks}}))
    assert verdicts(report)[ALPHA] == "keep"
    arms = Counter(trial["arm"] for trial in report["trials"])
    assert set(arms) == {"full", "none", "search"}
    assert arms["search"] <= 6


def test_the_last_step_confirms_a_patch_on_its_task_and_bounds_it_on_the_others(tmp_path):
    tasks = {"ledger": {"prompt": "Import the ledgers."}} | {name: {} for name in "abcdefg"}
    files = {"AGENTS.md": rules_file(ALPHA, POISON)}
    path = make_experiment(
        tmp_path, agent({"ledger": "! has validation"}), files=files, tasks=tasks, repeats=4
    )
    report = prune(path)
    assert report["patch_status"] == "confirmed"
    assert report["attempts"] - report["search_attempts"] == 2 * (4 + 7 * 2)
    text = " ".join(doclift("report", report["run"]).stdout.split())
    assert 'It helps "ledger", which passed 4 of 4 trials with the patch and 0 without.' in text
    assert "On 7 other tasks the agent passed as often. The pass rate with it may be" in text


def test_a_patch_that_breaks_another_task_is_refuted(tmp_path):
    tasks = {"ledger": {"prompt": "Import the ledgers."}, "later": {"prompt": "Hurry.", "holdout": True}}
    script = agent({"ledger": "! has validation", "Hurry": "has validation"})
    files = {"AGENTS.md": rules_file(ALPHA, POISON)}
    report = prune(make_experiment(tmp_path, script, files=files, tasks=tasks, repeats=1))
    assert (report["patch_status"], report["trials_left"]) == ("refuted", 0)
    assert 'It harms "later"' in " ".join(doclift("report", report["run"]).stdout.split())


def test_sections_get_verdicts_too(tmp_path):
    text = f"# Billing\n\n- {ALPHA}\n- {FILLER[0]}\n\n# Safety\n\n{SAFETY}\n"
    report = prune(
        make_experiment(tmp_path, agent({"Do": "has amber"}), files={"AGENTS.md": text}), "--by", "section"
    )
    assert [(rule["lines"], rule["verdict"]) for rule in report["rules"]] == [
        ([1, 4], "keep"),
        ([6, 8], "untested"),
    ]


def test_a_file_that_the_agent_never_loads_costs_nothing(tmp_path):
    files = {"AGENTS.md": rules_file(ALPHA, BETA), "CLAUDE.md": "Be brief.\n"}
    report = prune(make_experiment(tmp_path, files=files, agents={"claude": {}}))
    assert (report["attempts"], set(verdicts(report).values())) == (0, {"undelivered"})


def test_rules_past_the_point_where_codex_cuts_are_undelivered(tmp_path):
    text = rules_file(ALPHA, "Filler. " * 4200, BETA)
    agents = {"codex": {"model": "gpt-5.5", "base_url": "http://127.0.0.1:9"}}
    report = prune(
        make_experiment(tmp_path, files={"AGENTS.md": text}, agents=agents, max_attempts=0), status=3
    )
    assert [rule["verdict"] for rule in report["rules"]] == ["untested", "undelivered", "undelivered"]


def test_a_file_that_is_not_in_the_arm_is_refused(tmp_path):
    path = make_experiment(tmp_path)
    write(tmp_path, {"CLAUDE.md": "Uncommitted.\n"})
    assert (
        'instructions = "worktree"' in doclift("prune", path, "--file", "CLAUDE.md", "--yes", status=2).stderr
    )
    assert (
        'no rule holds "nothing"'
        in doclift("prune", path, "--file", "AGENTS.md", "--pin", "nothing", status=2).stderr
    )
