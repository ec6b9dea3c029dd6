"""What a review says of skills, from the logs and from an earlier run of `triggers`."""

from support.cli import doclift_json
from support.logs import ClaudeLog
from support.repos import make_repo, write
from support.skills import skill_file
from support.words import assert_plain, terminal_text

from doclift.records.run import Run
from doclift.records.triggers import SUMMARY, SkillSummary, TriggerSummary, Uses, digest_description
from doclift.studies.kinds import read_report

SKILLS = {"ship": "Ships the shop.", "pay": "Takes payments."}


def shop(root):
    files = {f".claude/skills/{name}/SKILL.md": skill_file(name, text) for name, text in SKILLS.items()}
    return make_repo(root, {"CLAUDE.md": "Use tabs.\n", **files})


def store_triggers(root, name, description, day, used):
    """The summary that a run of `triggers` leaves."""
    summary = SkillSummary(
        agent="claude",
        kind="claude",
        model=None,
        name=name,
        path=f".claude/skills/{name}/SKILL.md",
        description_digest=digest_description(description),
        should=Uses(used=used, trials=8),
        should_not=Uses(used=1, trials=4),
        complete=True,
        created=f"2026-06-{day:02}T00:00:00Z",
        run=f"run-{day}",
    )
    write(root / ".doclift/runs" / summary.run, {SUMMARY: TriggerSummary(skills=[summary]).model_dump_json()})


def test_a_skill_that_no_conversation_used_is_named(tmp_path):
    root = shop(tmp_path / "shop")
    logs = tmp_path / "logs"
    ClaudeLog(root).call("Skill", {"skill": "ship"}).answer().save(logs)
    ClaudeLog(root).answer().save(logs)
    document = doclift_json("review", "--free", "--logs", logs, cwd=root)
    (skill,) = document["skills"]
    assert (skill["name"], skill["finding"], skill["basis"]) == ("pay", "never-used", "observed")
    assert "none of 2 conversations" in skill["evidence"]
    assert "`doclift triggers --skill pay`" in skill["evidence"]
    report = read_report(Run(root / document["run"]))
    assert "never used (from logs)" in terminal_text(report)
    assert_plain(report)


def test_the_newest_result_of_triggers_is_shown_while_the_description_is_the_same(tmp_path):
    root = shop(tmp_path)
    store_triggers(root, "ship", SKILLS["ship"], day=1, used=2)
    store_triggers(root, "ship", SKILLS["ship"], day=2, used=7)
    store_triggers(root, "pay", "An older description.", day=3, used=8)
    (skill,) = doclift_json("review", "--free", cwd=root)["skills"]  # without logs, no skill is called unused
    assert (skill["name"], skill["finding"], skill["basis"]) == ("ship", "tested", "measured")
    assert (
        skill["evidence"] == "claude used it in 7 of 8 trials that called for it, and in 1 of 4 that did not."
    )
