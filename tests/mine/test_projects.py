"""Which project of a repository a commit needs, and what is installed for it."""

import json
import os
import subprocess
import tomllib

import pytest
from support.cli import doclift, doclift_json
from support.experiments import FILES, write_experiment
from support.repos import commit, make_repo, memory_tree, write
from support.servers import TOOLS

from doclift.authoring.mine.stacks import (
    Needs,
    detect_stacks,
    find_suites,
    setup_script,
    shared_steps,
    stacks_for,
)
from doclift.authoring.mine.stacks.python import UNPIN
from doclift.authoring.mine.stacks.python_requirements import (
    imported_modules,
    missing_modules,
    required_modules,
)

PROJECT = '[project]\nname = "shop"\ndependencies = ["six"]\n'
WORKSPACE = PROJECT + '[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/old"]\n'


def package(test="vitest", **keys):
    return json.dumps({"scripts": {"test": test}} | keys)


REPOSITORY = {
    "pyproject.toml": WORKSPACE,
    "libs/cart/pyproject.toml": PROJECT,
    "libs/old/pyproject.toml": PROJECT,
    "server/pyproject.toml": PROJECT,
    "shop/__init__.py": "",
    "shop/setup.py": "",
    "tests/fixture/pyproject.toml": PROJECT,
    "web/package.json": "{}",
    "web/pnpm-workspace.yaml": "packages:\n  - 'apps/**'\n  - '!apps/apart'\n",
    "web/apps/a/b/package.json": package(),
    "web/apps/apart/package.json": package(),
    "web/apps/apart/yarn.lock": "",
}


@pytest.mark.parametrize(
    ("test", "project", "installer", "start"),
    [
        ("tests/fixture/test_a.py", "", "uv", "python3 -m pytest"),
        ("shop/tests/test_a.py", "", "uv", "python3 -m pytest"),
        ("libs/cart/tests/test_a.py", "", "uv", "cd libs/cart && python3 -m pytest"),
        ("libs/old/test_a.py", "libs/old", "pip", 'cd libs/old && PATH="$PWD/.venv/bin:$PATH" python3'),
        ("server/tests/test_a.py", "server", "pip", 'cd server && PATH="$PWD/.venv/bin:$PATH" python3'),
        (
            "web/apps/a/b/a.test.ts",
            "web",
            "pnpm",
            'cd web/apps/a/b && PATH="$PWD/node_modules/.bin:$PWD/../../../node_modules/.bin:$PATH" vitest',
        ),
        ("web/apps/apart/a.test.ts", "web/apps/apart", "yarn", "cd web/apps/apart && "),
    ],
)
def test_a_test_is_run_in_the_project_that_installs_it(test, project, installer, start):
    tree = memory_tree(REPOSITORY)
    [stack] = stacks_for(tree, [test])
    [suite] = find_suites(tree, [test], {})
    assert (stack.folder, stack.installer) == (project, installer)
    assert suite.command.startswith(start)


def test_a_project_in_a_folder_shares_its_setup_by_its_own_files():
    steps = shared_steps(stacks_for(memory_tree(REPOSITORY), ["server/tests/test_a.py"]))
    assert steps.setup_files == ("/server/pyproject.toml",)
    assert steps.setup.startswith("(cd server\n")


def test_without_a_project_at_the_root_the_one_with_the_most_tests_is_set_up():
    files = {"a/pyproject.toml": PROJECT, "api/requirements.txt": "", "examples/pyproject.toml": PROJECT}
    tests = ["a/test_a.py", "api/test_a.py", "api/test_b.py", *(f"examples/test_{n}.py" for n in range(3))]
    assert [stack.folder for stack in detect_stacks(memory_tree(files | dict.fromkeys(tests, "")))] == ["api"]


EXTRAS = """[project.optional-dependencies]
test = ["pytest"]
sheets = ["PyYAML>=6", "Pillow"]
all = ["PyYAML", "Pillow", "six", "redis"]
learning = ["numpy", "torch"]
"""


@pytest.mark.parametrize(
    ("code", "extras"),
    [
        ("import json, six\nfrom shop import a\nimport undeclared", "test"),
        ("import yaml\nfrom PIL import Image", "test,sheets"),
        ("redis = pytest.importorskip('redis.client')", "test,all"),
        ("import numpy", "test"),
    ],
)
def test_the_smallest_extra_with_an_imported_module_is_installed(code, extras):
    tree = memory_tree({"pyproject.toml": PROJECT + EXTRAS + "[build-system]\n"})
    stacks = stacks_for(tree, ["test_a.py"], Needs(frozenset(imported_modules(code))))
    assert f"-e '.[{extras}]'" in setup_script(stacks)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_import_that_may_fail_is_not_required(line_end):
    lines = ["import six", "try:", "    import redis", "", "    import rq", "except ImportError:", "    pass"]
    assert required_modules(line_end.join([*lines, "import attr"])) == {"six", "attr"}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"setup.py": "setup(extras_require={'cache': ['redis>=4']})"}, "'.[cache]'"),
        ({"setup.py": "EXTRAS = {'cache': ['redis']}\nsetup(extras_require=EXTRAS)"}, "'.[cache]'"),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ncache =\n  redis\n"}, "'.[cache]'"),
        ({"pyproject.toml": PROJECT, "uv.lock": "", "requirements.txt": "redis==5"}, "-r requirements.txt"),
        ({"test_a.py": "", "apps/api/requirements.txt": "redis"}, "-r apps/api/requirements.txt"),
    ],
)
def test_a_module_that_python_misses_is_looked_for_wherever_packages_are_declared(files, words):
    modules = missing_modules("E   ModuleNotFoundError: No module named 'redis.asyncio'")
    assert words in setup_script(stacks_for(memory_tree(files), ["test_a.py"], Needs(frozenset(modules))))


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "setup(extras_require={'cache': ['redis']})"},
        {"setup.cfg": "[metadata]\nname = shop\n[options.extras_require]\ncache = redis\n"},
    ],
)
def test_a_project_that_uv_has_only_the_tools_of_is_installed_after_them(files):
    tools = {"pyproject.toml": '[dependency-groups]\ntest = ["pytest"]\n', "uv.lock": "", "test_a.py": ""}
    stacks = stacks_for(memory_tree(files | tools), ["test_a.py"], Needs(frozenset({"redis"})))
    assert "uv sync --group test\nuv pip install -q -e '.[cache]'\n" in setup_script(stacks)


def test_a_forgiving_setup_drops_only_the_tools_that_come_from_git():
    groups = '[dependency-groups]\ndev = ["ruff", "own-lint", "b @ git+ssh://example.com/b"]\n'
    sources = '[tool.uv.sources]\nown-lint = { git = "ssh://example.com/a" }\n'
    tree = memory_tree({"pyproject.toml": PROJECT + groups + sources, "uv.lock": ""})
    lines = shared_steps(stacks_for(tree, ["test_a.py"], Needs(forgiving=True))).setup.split("\n")
    assert [line.split()[-1] for line in lines if line.startswith("uv remove")] == ["own-lint", "b"]


MIXED = json.dumps(
    {"scripts": {"test": "jest", "test:new": "vitest -c new.ts"}, "devDependencies": {"tsx": ""}}
)


@pytest.mark.parametrize(
    ("manifest", "code", "start"),
    [
        (MIXED, "it('is')", "JUNIT={junit} jest"),
        (MIXED, "import { it } from 'vitest'", "vitest run"),
        (MIXED, "import test from 'node:test'", "tsx --test"),
        (MIXED, 'import { it } from "bun:test"', "bun test"),
        (package("bun test --preload ./a.ts"), "import { it } from 'vitest'", "bun test --preload ./a.ts"),
        (MIXED, "import { test } from '@playwright/test'", None),
    ],
)
def test_a_test_is_run_by_the_runner_that_it_imports(manifest, code, start):
    changes = dict(memory_tree({"a.test.ts": code}).changes)
    suites = find_suites(memory_tree({"package.json": manifest}), ["a.test.ts"], changes)
    assert [suite.command[: len(start)] for suite in suites] == ([start] if start else [])


def price(number, folder=""):
    check = f'require("node:assert").equal(require("./a") + require("zero"), {number})'
    return {
        f"{folder}a.js": f"module.exports = {number};",
        f"{folder}a.test.js": f'require("node:test")("is", () => {check});',
    }


def mined(root, folder, files):
    """Mines two fixes of a Node project that depends on a folder of its own."""
    zero = {"zero/package.json": '{"name": "zero"}', "zero/index.js": "module.exports = 0;"}
    make_repo(root, FILES | price(0, folder) | {folder + path: text for path, text in (zero | files).items()})
    for number in (1, 2):
        commit(root, price(number, folder), "Fix the price")
    doclift("init", cwd=root)
    done = doclift("mine", "--json", cwd=root)
    names = [task["name"] for task in json.loads(done.stdout)["tasks"]]
    assert len(names) == 2, done.stderr
    doclift("validate", cwd=root)
    return done.stderr, tomllib.loads((root / ".doclift/tasks" / names[0] / "task.toml").read_text())


@pytest.mark.long
def test_a_project_in_a_folder_makes_valid_tasks(tmp_path):
    manifest = package("node --test", dependencies={"zero": "file:zero"})
    said, task = mined(tmp_path, "my web/", {"package.json": manifest})
    assert said.count("Setting up") == 1
    assert task["checks"][0]["run"].startswith("cd 'my web' && ")


@pytest.mark.long
def test_a_package_that_cannot_be_downloaded_is_left_out_with_a_word(tmp_path):
    manifest = package("node --test", dependencies={"zero": "file:zero"}, devDependencies={"private": "1"})
    settings = "registry=http://127.0.0.1:1/\nfetch-retries=0\n"
    said, _ = mined(tmp_path, "", {"package.json": manifest, ".npmrc": settings})
    assert "skips what cannot be downloaded" in said
    assert said.count("Setting up") == 2


@pytest.mark.long
def test_buns_tests_make_a_valid_task_unless_one_of_their_files_does_not_load(tmp_path):
    def bun_price(number):
        test = (
            f'describe("price", () => {{\n  it("is the new one", () => expect(price).toBe({number}));\n}});'
        )
        imports = 'import { describe, expect, it } from "bun:test";\nimport { price } from "./a";\n'
        return {"a.ts": f"export const price = {number};", "a.test.ts": imports + test}

    make_repo(tmp_path, FILES | bun_price(0) | {"package.json": package("bun test")})
    fix = commit(tmp_path, bun_price(1), "Fix the price")
    broken = commit(tmp_path, bun_price(2) | {"b.test.ts": 'import "./gone";'}, "Fix the price")
    experiment = write_experiment(tmp_path)
    env = {"PATH": f"{TOOLS}/bun/bin:{os.environ['PATH']}"}
    found = doclift_json("mine", experiment, env=env)
    assert [(task["commit"], task["fail_to_pass"]) for task in found["tasks"]] == [
        (fix, ["price::is the new one"])
    ]
    assert {rejected["commit"]: rejected["reason"] for rejected in found["rejected"]}[broken] == (
        "a test file fails to load on the commit itself"
    )
    doclift("validate", experiment, env=env)


@pytest.mark.parametrize(("pinned", "is_kept"), [("3", True), ("3.8.0", False)])
def test_a_python_that_uv_cannot_get_is_unpinned(tmp_path, pinned, is_kept):
    write(tmp_path, {".python-version": pinned, "pyproject.toml": '[project]\nname = "a"\nversion = "1"\n'})
    env = os.environ | {"PATH": f"{TOOLS}/uv/bin:{os.environ['PATH']}", "UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
    subprocess.run(["sh", "-ec", f"{UNPIN}\nuv sync -q"], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / ".python-version").exists() == is_kept


@pytest.mark.long
def test_tests_that_cannot_run_in_their_package_are_run_from_the_root(tmp_path):
    def files(number):
        read = 'require("node:fs").readFileSync("lib/a.js", "utf8")'
        check = f'require("node:assert").equal({read}, "{number}")'
        return {"lib/a.js": str(number), "lib/a.test.js": f'require("node:test")("is", () => {check});'}

    manifests = {
        "package.json": package("node --test", workspaces=["lib"]),
        "lib/package.json": package("node --test"),
    }
    make_repo(tmp_path, FILES | manifests | files(0))
    commit(tmp_path, files(1), "Fix the price")
    [task] = doclift_json("mine", write_experiment(tmp_path))["tasks"]
    written = tomllib.loads((tmp_path / ".doclift/tasks" / task["name"] / "task.toml").read_text())
    assert written["checks"][0]["run"].endswith(" lib/a.test.js")
