"""Reviews with trials, in real sandboxes. The agent is a script with known habits."""

import signal
import time

import pytest
from support.cli import doclift, doclift_json, start
from support.repos import git, write


def test_each_rule_gets_its_action_and_what_was_proved_lasts(shop):
    shop.create("signs", "tidy", "dates", "down", "rust", "keys", "vendor", "nice")
    before = shop.text
    actions = shop.review("--budget", 100)
    assert actions == {
        ("keep", "measured", "signs"),
        ("cut", "measured", "tidy"),
        ("rewrite", "measured", "dates"),
        ("keep", "measured", "down"),
        ("unknown", None, "rust"),
        ("keep", "judged", "keys"),
        ("unknown", None, "vendor"),
        ("cut", "judged", "nice"),
    }
    assert "did not arise" in shop.row("rust")["evidence"]
    assert "$" in shop.row("rust")["evidence"]
    assert "has no `when`" in shop.row("vendor")["evidence"]
    assert shop.row("signs")["quotes"][0]["arm"] == "without"
    assert [(one["arm"], one["control"]) for one in shop.report["comparisons"]] == [
        ("with", "without"),
        ("proposed", "with"),
    ]
    assert shop.report["spend_usd"] < 50  # it stopped, as nothing more could be settled
    assert shop.text == before
    assert doclift_json("report", shop.run) | {"run": ""} == shop.report | {"run": ""}
    assert "Broken on" in (shop.run / "comment.md").read_text()

    git(shop.root, "apply", "--check", shop.run / shop.report["patch"])
    assert shop.review("--budget", 100, "--apply") == actions
    assert shop.report["spend_usd"] == 0
    edited = before.replace("- Be tidy.\n", "").replace(
        "Date it.", "Write the word dated at the end of work.txt."
    )
    assert shop.text == edited
    assert doclift("lint", shop.root).stdout.startswith("No findings")
    assert next(one for one in doclift_json("rules", shop.root)["rules"] if "dated" in one["text"])["checked"]

    write(shop.root, {"AGENTS.md": edited.replace("- Sign your work.\n", "")})
    (finding,) = doclift_json("lint", shop.root, "--instructions-only", status=1)["findings"]
    assert (finding["code"], finding["severity"], finding["file"]) == (
        "proved-rule-removed",
        "error",
        "AGENTS.md",
    )
    write(shop.root, {"db/AGENTS.md": "Sign  your\nwork.\n"})
    doclift("lint", shop.root)


@pytest.mark.long
def test_a_new_text_or_model_pays_only_for_what_may_have_changed(shop):
    shop.create("signs", "down", tasks="abc")
    shop.review()
    write(shop.root, {"AGENTS.md": shop.text.replace("way down.", "way down. Always.")})
    assert shop.review() == {("keep", "measured", "signs"), ("keep", "measured", "down")}
    assert shop.trials() == shop.trials("probe-*") != []

    shop.configure({"a": ["new"]})
    assert ("cut", "measured", "signs") in shop.review()
    assert shop.row("signs")["no_longer_needed"]
    assert "this one no longer does: AGENTS.md:3" in doclift("report", shop.run).stdout


def test_a_cut_that_is_broken_under_the_edited_files_is_put_back(shop):
    shop.create("tidy", "calm", "big", tasks="")
    assert shop.review("--budget", 20) >= {("cut", "measured", "tidy"), ("keep", "measured", "calm")}
    assert "put back" in shop.row("calm")["evidence"]
    patch = (shop.run / shop.report["patch"]).read_text()
    assert ("-- Be tidy." in patch, "-- Keep it calm." in patch) == (True, False)


def test_a_cut_must_hold_for_every_agent(shop):
    shop.create("signs", agents={"a": [], "b": ["new"]})
    assert shop.review() == {("keep", "measured", "signs")}
    assert "must hold for every agent" in shop.row("signs", "b")["evidence"]
    assert shop.report["patch"] is None


def test_two_tasks_are_too_few_for_a_cut(shop):
    shop.create("signs", tasks="ab", agents={"a": ["new"]})
    assert shop.review() == {("unknown", None, "signs")}
    assert "3 different tasks" in shop.row("signs")["evidence"]


@pytest.mark.parametrize(
    ("mood", "words"), [("stubborn", "2 other wordings did no better"), ("mute", "was tried")]
)
def test_an_ignored_rule_without_a_better_wording_needs_enforcing(shop, mood, words):
    shop.create("dates", tasks="", agents={"a": [mood]})
    assert shop.review() == {("enforce", "measured", "dates")}
    assert words in shop.row("dates")["evidence"]
    assert shop.report["patch"] is None


def test_a_task_that_the_file_harms_leads_to_its_rule(shop):
    shop.create("signs", "api", "big")
    assert shop.review() >= {("cut", "measured", "api"), ("keep", "measured", "signs")}
    assert "harms the task c" in shop.row("api")["evidence"]
    assert "-- Use the old API." in (shop.run / shop.report["patch"]).read_text()


def test_a_budget_that_runs_out_holds_and_more_money_goes_on_from_there(shop):
    shop.create("signs", "tidy", "down")
    actions = shop.review("--budget", 8)
    assert shop.report["spend_usd"] <= 8
    assert shop.report["complete"]
    assert ("unknown", None, "signs") in actions
    assert shop.row("signs")["settle_usd"] > 0
    assert "With more budget" in shop.row("signs")["evidence"]
    last_step = len(shop.trials("?--proposed--*")) * 2 + len(shop.trials("probe-*--proposed--*")) * 0.3
    assert 0 < last_step <= 8 / 4

    assert ("keep", "measured", "signs") in shop.review("--budget", 24)
    assert "earlier review" in shop.row("down")["evidence"]


@pytest.mark.long
def test_a_killed_review_resumes_and_pays_for_no_finished_trial_again(shop):
    shop.create("signs", "tidy", "dates", tasks="a")
    with start("review", "--yes", cwd=shop.root) as process:
        while not list(shop.root.glob(".doclift/runs/*/trials/*--reworded--*/1/grade-1.json")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    finished = [path.parent for path in shop.root.glob(".doclift/runs/*/trials/*/1/attempt.json")]
    (run,) = shop.root.glob(".doclift/runs/*/")
    so_far = doclift_json("report", run)
    assert (so_far["complete"], so_far["patch"]) == (False, None)
    unconfirmed = doclift("review", cwd=shop.root, status=2)
    assert "goes on with an unfinished review" in unconfirmed.stdout + unconfirmed.stderr

    assert {action for action, _, _ in shop.review()} == {"keep", "cut", "rewrite"}
    assert shop.run.resolve() == run.resolve()
    assert not any(folder.with_name("2").exists() for folder in finished)
    assert len(list(run.glob("questions/*/*"))) == 1


def test_edited_files_that_fail_a_task_are_withheld(shop):
    shop.create("signs", "tidy", "nice", tasks="a", agents={"a": ["careless"]})
    assert ("unknown", "measured", "tidy") in shop.review("--lean")
    assert shop.report["patch"] is None
    assert "a failed three times" in shop.report["notes"][0]
    shop.review("--free")
    assert shop.report["patch"] is None


def test_the_report_says_when_there_was_no_task_and_no_setup(shop):
    shop.create("tidy", tasks="", setup="false")
    shop.review("--budget", 3)
    no_task, no_setup = shop.report["notes"]
    assert "no full task" in no_task
    assert "`setup` failed" in no_setup
