"""`review --free`: no key, no agent and no sandbox."""

import codecs
import json

from support.cli import doclift, doclift_json
from support.repos import commit, git, make_repo, write

REPEATED = "Keep every function short, and give it one job only."
TEXT = f"""\
# Rules

- Start at `src/old_name.py`.
- {REPEATED}
- Write nice code.
- Never call pytest directly.
- {REPEATED}
- Stay here. <!-- doclift: pin -->
"""
ENTRIES = """\
format = 1
[[rules]]
name = "nice"
file = "AGENTS.md"
rule = "nice code"
kind = "filler"
[[rules]]
name = "uv"
file = "AGENTS.md"
rule = "never call pytest"
never = { ran = "pytest" }
"""
NO_PROGRAMS = {"PATH": "/usr/bin:/bin"}


def project(root, text=TEXT):
    make_repo(root, {"AGENTS.md": text, "src/old_name.py": "NAME = 'the shop'\n"})
    git(root, "mv", "src/old_name.py", "src/new_name.py")
    commit(root, {".doclift/rules.toml": ENTRIES})
    return root


def write_log(path, root, command):
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": command}}
    message = {"id": "m1", "role": "assistant", "model": "claude-sonnet-4-5", "content": [call]}
    message["usage"] = {"input_tokens": 1000, "output_tokens": 10}
    line = {"type": "assistant", "sessionId": "s1", "uuid": "u1", "cwd": str(root), "version": "2.1.0"}
    path.write_text(json.dumps(line | {"timestamp": "2099-01-01T00:00:00Z", "message": message}) + "\n")


def test_it_fixes_and_cuts_what_is_certain_and_says_what_the_logs_show(tmp_path):
    root = project(tmp_path / "shop")
    write_log(tmp_path / "log.jsonl", root, "pytest -k private")
    report = doclift_json("review", "--free", "--logs", tmp_path / "log.jsonl", cwd=root, env=NO_PROGRAMS)
    assert [(row["action"], row["basis"], row["in_patch"]) for row in report["rules"]] == [
        ("fix", "static", True),
        ("unknown", None, False),
        ("cut", "judged", False),
        ("unknown", "observed", False),
        ("cut", "static", True),
        ("keep", "static", False),
    ]
    assert (report["spend_usd"], report["comparisons"], report["patch_tested"]) == (0, [], False)
    assert "broken in 1" in report["rules"][3]["evidence"]
    run = root / report["run"]
    assert "pytest -k private" in (run / "report.html").read_text()
    assert "private" not in (run / "comment.md").read_text()
    assert git(root, "status", "--porcelain") == ""

    git(root, "apply", run / report["patch"])
    fixed = TEXT.replace("old_name", "new_name").replace(f"directly.\n- {REPEATED}", "directly.")
    assert (root / "AGENTS.md").read_text() == fixed


def test_lean_and_apply_keep_a_file_as_windows_saved_it(tmp_path):
    root = project(tmp_path, codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode())
    said = doclift("review", root / "src", "--free", "--lean", "--apply")
    assert "found\nOf 6 rules: 1 to fix, 2 to cut, 1 to keep. For 2 there is too little" in said.stdout
    assert "Edited AGENTS.md." in said.stderr
    saved = (root / "AGENTS.md").read_bytes()
    assert saved.startswith(codecs.BOM_UTF8 + b"# Rules\r\n\r\n- Start at `src/new_name.py`.\r\n")
    assert b"nice code" not in saved


def test_a_file_that_the_agent_is_never_sent_and_a_skill_that_it_never_lists(tmp_path):
    skill = "---\nname: ship\ndescription: Ship it.\n---\nTag first.\n"
    make_repo(
        tmp_path,
        {"AGENTS.md": "Use tabs.\n", ".cursorrules": "Be brief.\n", ".claude/skills/ship/SKILL.md": skill},
    )
    experiment = 'format = 1\ncontrol = "a"\nagents.gemini = {}\narms = { a = {}, b = {} }\n'
    write(tmp_path, {".doclift/experiment.toml": experiment})
    report = doclift_json("review", tmp_path, "--free", env=NO_PROGRAMS)
    assert {(row["file"], row["agent"], row["action"]) for row in report["rules"]} == {
        ("AGENTS.md", "gemini", "fix"),
        (".cursorrules", "gemini", "unknown"),
    }
    assert [(skill["name"], skill["finding"]) for skill in report["skills"]] == [("ship", "never-listed")]
    assert report["patch"] is None


def test_bad_input_is_named_and_leaves_nothing(tmp_path):
    make_repo(tmp_path, {"app.py": ""})
    assert "has no rule to review" in doclift("review", tmp_path, "--yes", status=2).stderr
    write(tmp_path, {"AGENTS.md": "Use tabs.\n"})
    assert (
        'no rule holds "spaces"' in doclift("review", tmp_path, "--free", "--pin", "spaces", status=2).stderr
    )
    assert "no such experiment" in doclift("review", tmp_path / "x.toml", status=2).stderr
    assert "--budget" in doclift("review", tmp_path, "--budget", "nan", status=2).stderr
    assert not (tmp_path / ".doclift").exists()
    write(tmp_path, {".doclift/proved.toml": "format = 2\n"})
    assert "proved.toml: format: this doclift reads" in doclift("review", tmp_path, "--free", status=2).stderr


def test_many_rules_with_one_reason_share_a_row(tmp_path):
    unsent = "".join(f"- Rule number {number}.\n" for number in range(30))
    make_repo(tmp_path, {"AGENTS.md": unsent, "CLAUDE.md": "- Be brief.\n"})
    report = doclift_json("review", "--free", cwd=tmp_path)
    assert [row["action"] for row in report["rules"]].count("fix") == 30
    comment = (tmp_path / report["run"] / "comment.md").read_text()
    assert "30 rules, at lines 1, 2, 3, 4, 5 and 25 more" in comment
    assert "Rule number" not in comment
    assert "Be brief" in comment
    assert "30 rules, at lines" in (tmp_path / report["run"] / "report.html").read_text()
    assert report["saving"]["of_tokens"] < 10  # the file that is never loaded costs nothing


def test_the_headline_says_which_cuts_the_patch_leaves_out(tmp_path):
    said = doclift("review", "--free", cwd=project(tmp_path)).stdout
    assert "found\nOf 6 rules: 1 to fix, 2 to cut (1 by opinion only), 1 to keep." in said
    assert said.index("cut (from the files)") < said.index("cut (an opinion)")


def test_it_promises_no_trials_for_a_file_that_only_another_tool_reads(tmp_path):
    root = project(tmp_path / "shop", "- Be brief.\n")
    others = {
        ".windsurfrules": "- Be kind.\n- Start at `src/old_name.py`.\n",
        ".github/copilot-instructions.md": "- Be quick.\n",
    }
    write(root, others)
    rows = {row["text"]: row for row in doclift_json("review", "--free", cwd=root)["rules"]}
    assert "no trial can settle it" in rows["- Be kind."]["evidence"]
    assert rows["- Start at `src/old_name.py`."]["action"] == "fix"
    assert "should settle it" in rows["- Be quick."]["evidence"]


def test_it_says_when_nothing_is_stale(tmp_path):
    good_news = "no rule that is stale or repeated"
    clean = make_repo(tmp_path / "clean", {"AGENTS.md": "- Be brief.\n"})
    assert good_news in doclift("review", "--free", cwd=clean).stdout
    assert good_news not in doclift("review", "--free", cwd=project(tmp_path / "stale")).stdout


def test_an_opinion_that_stays_out_of_the_patch_hides_no_doubtful_path(tmp_path):
    root = project(tmp_path / "shop", "- Write nice code. Start at `src/never_there.py`.\n")
    assert doclift_json("review", "--free", cwd=root)["rules"][0]["action"] == "fix"
    assert doclift_json("review", "--free", "--lean", cwd=root)["rules"][0]["action"] == "cut"
