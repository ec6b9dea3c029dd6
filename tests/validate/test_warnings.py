import pytest
from support.experiments import make_experiment
from support.repos import write
from support.solutions import SOLVED, new_file

from doclift.authoring.validate import validate_task
from doclift.runner.prepared import prepare
from doclift.spec.load import load_experiment

RULE = "Always say which fruit is in season before you finish."
FILES = {"AGENTS.md": f"# Rules\n\n- {RULE}\n", "app.py": "PRICE = 1\n"}
WANTED = "Write kumquat to result.txt."
RECORD = "docs/adr/0007-use-cents.md"
WITHOUT_DOCS = {"without": {"edits": [{"remove": "@docs"}]}, "with": {}}


def validate(root, task=None, files=FILES, **keys):
    task = {"prompt": WANTED, "files": SOLVED} | (task or {})
    experiment = load_experiment(make_experiment(root, files=files, tasks={"a": task}, **keys))
    with prepare(experiment) as prepared:
        return validate_task(prepared, experiment.tasks["a"])


def places(validation):
    assert validation.valid, validation.problems
    return sorted(warning.split()[0].rstrip(":,") for warning in validation.warnings)


def test_a_clean_task_has_no_warning(tmp_path):
    assert places(validate(tmp_path, {"lesson": "Money is kept in whole cents."})) == []


@pytest.mark.parametrize("label", ["Responsibilities:", "Why this matters:"])
def test_a_bare_label_and_a_lock_file_hold_no_removed_rule(tmp_path, label):
    rules = f"{label}\n\n- {RULE}\n"
    files = {"AGENTS.md": rules, "app.py": f"# {label}\n", "uv.lock": f"# {RULE}\n"}
    assert places(validate(tmp_path, files=files)) == []


def test_a_removed_rule_is_found_wherever_it_survives(tmp_path):
    wrapped = RULE.replace(" is ", "\n# is ")
    files = FILES | {
        "app.py": f"PRICE = 1\n# {wrapped}\n",
        "docs/guide.md": f"# Guide\n\n{RULE}\n".encode("utf-16"),
    }
    tools = write(tmp_path / "tools", {"notes.py": f"\n\n\n# {RULE}\n"})
    found = validate(
        tmp_path / "repo",
        {"files": SOLVED | {"prompt.md": f"{WANTED}\n\n{RULE}\n"}, "prompt": ""},
        files=files,
        setup="mkdir build; cp AGENTS.md build/copy.html; cp AGENTS.md ~/cached.md",
        sandbox={"mounts": [str(tools)]},
    )
    expected = [
        "app.py:2",
        "build/copy.html:3",
        "docs/guide.md:3",
        "prompt.md:3",
        "~/cached.md:3",
        f"{tools}/notes.py:4",
    ]
    assert places(found) == sorted(expected)
    assert all('arm "without" removes: AGENTS.md:3' in warning for warning in found.warnings)


def test_text_that_only_todays_instructions_have_is_looked_for_too(tmp_path):
    arms = {"without": {}, "with": {"edits": [{"write": "AGENTS.md", "text": RULE}]}}
    assert places(validate(tmp_path, files={"app.py": f"# {RULE}\n"}, arms=arms)) == ["app.py:1"]


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ("Add a price, as ADR-7 says.", f'names {RECORD} ("ADR-7")'),
        ("Add a price. Keep money in cents, and avoid floats.", "gives away the lesson"),
    ],
)
def test_a_prompt_that_tells_too_much(tmp_path, prompt, said):
    task = {"prompt": f"{WANTED} {prompt}", "lesson": "Keep money in cents, never in floats."}
    found = validate(tmp_path, task, files=FILES | {RECORD: "# Cents\n"}, arms=WITHOUT_DOCS)
    assert places(found) == ["task.toml:1"]
    assert said in found.warnings[0]


def test_a_prompt_may_name_a_file_that_shares_its_name_with_a_removed_one(tmp_path):
    files = FILES | {".claude/skills/pack/SKILL.md": "# Packing\n", "product/SKILL.md": "# Selling\n"}
    assert places(validate(tmp_path, {"prompt": f"{WANTED} See SKILL.md."}, files=files)) == []


def test_a_solution_that_the_base_or_the_instructions_know(tmp_path):
    code = "def round_to_cents(amount):\n    return int(amount * 100 + 0.5)\n"
    task = {
        "files": {
            "solutions/reference.patch": SOLVED["solutions/reference.patch"] + new_file("money.py", code)
        }
    }
    rules = "# Rules\n\nMoney lives in money.py.\n\nCall round_to_cents on prices.\n"
    named = validate(tmp_path / "named", task, files=FILES | {"AGENTS.md": rules})
    assert places(named) == ["AGENTS.md:3"]
    assert "only the solution creates: money.py (line 3), round_to_cents (line 5)" in named.warnings[0]
    held = validate(tmp_path / "held", task, files=FILES | {"old/prices.py": "import os\n" + code})
    assert places(held) == ["old/prices.py:2"]


def test_one_line_of_a_larger_solution_may_stand_in_the_base(tmp_path):
    line = "ROUNDING = decimal.ROUND_HALF_EVEN\n"
    code = "".join(f"def round_to_{unit}(amount):\n    return rounded(amount, {unit!r})\n" for unit in "abc")
    patch = SOLVED["solutions/reference.patch"] + new_file("money.py", code) + new_file("modes.py", line)
    found = validate(
        tmp_path, {"files": {"solutions/reference.patch": patch}}, files=FILES | {"tax.py": line}
    )
    assert places(found) == []


@pytest.mark.parametrize(
    ("install", "sandbox", "cause"),
    [
        ("echo {root}/src > $SITE/shop.pth", "bwrap", "an editable install in .venv points at {root}/src"),
        ("echo {root}/src > $SITE/shop.pth", "process", "an editable install in .venv points at {root}/src"),
        ("cp src/shop.py $SITE", "bwrap", "src/shop.py is installed as .venv/lib/"),
        ("echo $PWD/src > $SITE/shop.pth", "bwrap", None),
    ],
)
def test_checks_that_import_another_copy(tmp_path, install, sandbox, cause):
    setup = "python3 -m venv --without-pip .venv; SITE=$(echo .venv/lib/*/site-packages); " + install
    task = {
        "files": {
            "solutions/reference.patch": "--- a/src/shop.py\n+++ b/src/shop.py\n@@ -1 +1 @@\n-A = 1\n+A = 2\n"
        },
        "checks": [{"name": "feature", "run": "python3 -c 'import shop; assert shop.A == 2'"}],
    }
    keys = {"setup": setup.format(root=tmp_path), "sandbox": {"kind": sandbox}}
    found = validate(tmp_path, task, files=FILES | {"src/shop.py": "A = 1\n"}, **keys)
    assert found.valid == (cause is None)
    assert cause is None or cause.format(root=tmp_path) in found.problems[0]
