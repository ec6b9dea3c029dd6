import json
import subprocess

import pytest
from support.repos import memory_tree, write

from doclift.authoring.mine.stacks import (
    detect_stacks,
    find_suites,
    node_installers,
    setup_script,
    shared_steps,
    stacks_for,
)
from doclift.authoring.mine.stacks.stack import helper
from doclift.grading.junit import read_cases

PROJECT = '[project]\nname = "a"\ndependencies = ["six"]\n'
BUILT = PROJECT + "[build-system]\n"
EXTRAS = '[project.optional-dependencies]\ntest = ["mock"]\ndev = ["sphinx"]\n'
GROUPS = '[dependency-groups]\ndev = ["ruff"]\ntests = ["pytest"]\n'
POETRY = "[tool.poetry.group.dev.dependencies]\n"


def package(test="vitest", **keys):
    return json.dumps({"scripts": {"test": test}} | keys)


APART = {"package.json": "{}", "ui/package.json": package(), "ui/bun.lock": ""}


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"pyproject.toml": BUILT + EXTRAS + GROUPS, "uv.lock": ""}, "uv sync --group tests --extra test"),
        ({"pyproject.toml": POETRY, "tests/test_a.py": ""}, "poetry install --with dev"),
        ({"pyproject.toml": BUILT + EXTRAS + GROUPS}, "install -q -e '.[test]' pytest --group tests"),
        ({"pyproject.toml": (PROJECT + EXTRAS).replace("\n", "\r\n").encode("utf-16")}, "-q six mock pytest"),
        ({"setup.py": "setup(extras_require={'testing': []})"}, "-e '.[testing]' pytest"),
        (
            {"requirements-dev.txt": "", "test_a.py": "", "pyproject.toml": "[["},
            "-r requirements-dev.txt pytest",
        ),
        ({"package.json": package(), "package-lock.json": ""}, "npm ci --no-audit --no-fund"),
        ({"package.json": package(), "pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "--global pnpm@8"),
        ({"package.json": package(), "yarn.lock": ""}, "--global yarn@1"),
        ({"package.json": package(packageManager="yarn@4.1.0+sha1.0")}, "--global @yarnpkg/cli-dist@4.1.0"),
        (
            {"package.json": "{}", "ui/package.json": package(), "ui/bun.lock": ""},
            "(cd ui && npm install --force --no-audit --no-fund)",
        ),
        ({"package.json": package(packageManager="bun@1.3.4")}, "bun@1.3.4\nbun install"),
        ({"package.json": package("bun test"), "package-lock.json": ""}, "--allow-scripts=bun bun@1"),
        (
            {"package.json": package(workspaces=["a"]), "package-lock.json": "", "pnpm-lock.yaml": ""},
            "npm ci --no-audit --no-fund",
        ),
        ({"pyproject.toml": PROJECT, "uv.lock": "", ".python-version": "3.99"}, "|| rm .python-version"),
        ({"go.mod": ""}, "go mod download"),
        ({"Cargo.toml": ""}, "cargo fetch"),
    ],
)
def test_setup(files, line):
    assert f"{line}\n" in setup_script(detect_stacks(memory_tree(files)))


HATCH = BUILT + 'build-backend = "hatchling.build"\n[tool.hatch.version]\npath = "src/a/version.py"\n'
SOURCES = dict.fromkeys(["README.md", "src/a/__init__.py", "src/a/version.py", "src/a/core.py"], "")


def test_a_python_project_is_installed_without_its_source():
    steps = shared_steps(detect_stacks(memory_tree(SOURCES | {"pyproject.toml": HATCH, "uv.lock": ""})))
    assert steps.setup.startswith("mkdir -p src/a\ntouch README.md src/a/__init__.py\n")
    assert steps.setup_files == ("/uv.lock", "/pyproject.toml", "/src/a/version.py")


@pytest.mark.parametrize(
    "files",
    [
        SOURCES | {"pyproject.toml": HATCH, "setup.py": ""},
        SOURCES | {"pyproject.toml": HATCH + "[tool.hatch.build.hooks.custom]\n"},
        SOURCES | {"pyproject.toml": BUILT + 'build-backend = "maturin"\n'},
        {"package.json": json.dumps({"scripts": {"test": "jest", "prepare": "tsc"}}), "yarn.lock": ""},
        {"package.json": package(dependencies={"b": "file:b"}), "pnpm-lock.yaml": ""},
        {"package.json": package(dependencies={"b": "file:b.tgz"})},
        {"Cargo.toml": ""},
    ],
)
def test_a_setup_that_needs_the_source_is_not_shared(files):
    assert shared_steps(detect_stacks(memory_tree(files))) is None


def test_python_scripts_without_a_manifest_share_a_setup():
    assert shared_steps(detect_stacks(memory_tree({"test_a.py": ""}))).setup_files == ("/pyproject.toml",)


@pytest.mark.parametrize(
    ("changed", "languages"),
    [
        (["a.py"], ["python"]),
        (["ui/a.tsx"], ["node"]),
        (["a.py", "a.js"], ["python", "node"]),
        (["a.sh"], ["python", "node"]),
    ],
)
def test_only_the_languages_that_a_commit_touches_are_set_up(changed, languages):
    tree = memory_tree({"pyproject.toml": PROJECT, "package.json": package()})
    assert [stack.language for stack in stacks_for(tree, changed)] == languages


def test_a_folder_that_npm_links_to_needs_no_source():
    assert shared_steps(detect_stacks(memory_tree({"package.json": package(dependencies={"b": "file:b"})})))


def test_a_workspace_is_installed_without_sites_that_no_test_needs():
    site = json.dumps({"name": "site", "scripts": {"postinstall": "nuxt prepare"}})
    files = {
        "package.json": json.dumps(
            {"scripts": {"test": "jest", "prepare": "npx --no-install lefthook install"}}
        ),
        "pnpm-workspace.yaml": "packages: [apps/*, examples/*]",
        "apps/docs/package.json": site,
        "examples/a/package.json": "{}",
        "examples/a/a.test.ts": "",
    }
    assert "install --filter '!./apps/docs' ||" in shared_steps(detect_stacks(memory_tree(files))).setup
    files["examples/a/package.json"] = package(dependencies={"site": "*"})
    assert "\nCI=true pnpm install --ignore-scripts;" in shared_steps(detect_stacks(memory_tree(files))).setup


def test_a_new_pnpm_is_installed_in_its_pinned_version(monkeypatch):
    monkeypatch.setattr(node_installers, "node_major", lambda: 24)
    tree = memory_tree({"package.json": package(packageManager="pnpm@11.15.1")})
    assert "pnpm@11.15.1\n" in setup_script(detect_stacks(tree))


@pytest.mark.parametrize(
    ("files", "line"),
    [
        (SOURCES | {"pyproject.toml": HATCH}, "export UV_EXCLUDE_NEWER=noon"),
        (SOURCES | {"pyproject.toml": HATCH + "[tool.uv]\nmanaged = true"}, 'exclude-newer = "noon"'),
        (SOURCES | {"pyproject.toml": HATCH, "uv.lock": ""}, None),
        ({"package.json": package()}, "export npm_config_before=noon"),
        ({"package.json": package(), "package-lock.json": ""}, None),
    ],
)
def test_packages_are_those_of_the_commits_time_unless_they_are_locked(files, line):
    [stack] = detect_stacks(memory_tree(files))
    dated = [stack.tuned("noon")]
    if line:
        assert line in setup_script(dated)
        assert line in shared_steps(dated).setup
    else:
        assert dated == [stack.tuned(None)]


def test_a_package_file_without_a_test_runner_is_not_set_up():
    files = {"package.json": package("prettier -c ."), "go.mod": ""}
    assert [stack.language for stack in detect_stacks(memory_tree(files))] == ["go"]


@pytest.mark.parametrize(
    ("script", "start"),
    [
        ("pnpm lint && TZ=UTC vitest run --coverage", "TZ=UTC vitest run --testTimeout"),
        ("nyc mocha --require ts-node/register --bail test/", "mocha --require ts-node/register --timeout"),
        ("node --import tsx --test 'test/*.ts'", "node --import tsx --test --test-reporter"),
        (
            "node --experimental-vm-modules node_modules/.bin/jest",
            "JUNIT={junit} NODE_OPTIONS=--experimental-vm",
        ),
    ],
)
def test_a_node_command_keeps_what_tests_need_of_the_script(script, start):
    tree = memory_tree({"package.json": package(script), "test/b.test.ts": ""})
    [suite] = find_suites(tree, ["test/a.test.ts", "test/helper.ts"], {})
    assert suite.command.startswith(start)
    assert suite.command.endswith(" test/a.test.ts")


@pytest.mark.parametrize(
    "script", ["node scripts/test.js", "node --import ./out/setup.js --test out/**/*.test.js"]
)
def test_compiled_tests_are_run_as_the_script_or_its_wrapper_does(script):
    files = {
        "package.json": json.dumps({"scripts": {"build": "tsc", "test": script}}),
        "scripts/test.js": "spawn('node', ['--import', './out/setup.js', '--test', 'out/**/*.test.js']);",
        "tsconfig.json": '{\n"outDir": "./out",\n"rootDir": "src"\n}',
    }
    [suite] = find_suites(memory_tree(files), ["src/a.test.ts"], {})
    assert suite.command.startswith("(npm run --silent build) && node --import ./out/setup.js --test ")
    assert suite.command.endswith(" out/a.test.js")


def test_a_rust_test_module_is_added_to_the_agents_file(tmp_path):
    old, module = "pub fn a() {}\n", "#[cfg(test)]\nmod tests {\n    #[test]\n    fn b() {\n    }\n}\n"
    tree, new = memory_tree({"Cargo.toml": "", "src/lib.rs": old}), memory_tree({"src/lib.rs": old + module})
    [suite] = find_suites(tree, [], dict(new.changes))
    write(tmp_path, {"src/lib.rs": old} | {path: file.data for path, file in suite.helpers.items()})
    for _ in range(2):
        subprocess.run(suite.command.partition("; cargo test")[0], shell=True, cwd=tmp_path, check=True)
    assert (
        tmp_path / "src/lib.rs"
    ).read_text() == f"{old}\n{module.replace('mod tests', 'mod hidden_tests')}"


def test_the_output_of_go_and_cargo_becomes_a_report(tmp_path):
    printed = (
        '--- FAIL: TestA (0.00s)\n    --- PASS: TestA/<"b"&> (0.00s)\n--- SKIP: '
        "TestC (0.00s)\nFAIL\tx/y\t0.1s\n"
        "     Running tests/a.rs (target/debug/deps/a-1)\ntest b::c - should panic ... ok\ntest d ... "
        "FAILED\n"
        "test e ... ignored, slow\ntest result: FAILED. 1 passed\n"
    )
    [(path, file)] = helper("junit.awk").items()
    write(tmp_path, {path: file.data})
    subprocess.run(
        ["awk", "-v", "report=out.xml", "-f", path], input=printed.encode(), cwd=tmp_path, check=True
    )
    assert read_cases((tmp_path / "out.xml").read_bytes()) == [
        ("x/y", "TestA", "failed"),
        ("x/y", 'TestA/<"b"&>', "passed"),
        ("x/y", "TestC", "skipped"),
        ("tests/a.rs", "b::c", "passed"),
        ("tests/a.rs", "d", "failed"),
        ("tests/a.rs", "e", "skipped"),
    ]
