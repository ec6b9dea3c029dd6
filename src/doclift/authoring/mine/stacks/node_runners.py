"""Vitest, Jest, Mocha, Bun and node:test: which one a package uses, and how it writes a JUnit report."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from doclift.authoring.mine.stacks.node_packages import manifest_of, needs_of
from doclift.authoring.mine.stacks.stack import HELPERS, from_folder, helper, inside, text_of
from doclift.authoring.source import Source
from doclift.git import File, Tree

_CALL = re.compile(
    r"(?<![\w:-])(?:(vitest|jest|mocha)(?:\.m?js)?|(node|tsx)\b[^&|;]* --test|(bun) test)(?=\s|$)"
)
_RUNNER_BY_MODULE = {
    "vitest": "vitest",
    "@jest/globals": "jest",
    "bun:test": "bun",
    "node:test": "node:test",
    "@playwright/test": "playwright",  # it needs a browser, and is never run
}
_BUN_TYPES = ("@types/bun", "bun-types")
_WRAPPER = re.compile(r"\b(?:node|tsx) +([\w./-]+\.[cm]?[jt]s)(?=\s|$)")
_VALUE = r"""(?:"[^"]*"|'[^']*'|\S+)"""
# Of a script's words, those that tests need. Others choose files, reporters or coverage.
_VARIABLE = re.compile(rf"(?<!\S)[A-Z_]+={_VALUE}")
_FLAG = re.compile(
    r"(?<!\S)(?:(?:-r|-c|-u|--(?:require|import|preload|loader|config|ui|env|environment|conditions))"
    rf"[= ]{_VALUE}"
    r"|--(?:exit|globals|runInBand|test-force-exit|experimental-(?!test-coverage)[\w=/-]+)(?!\S))"
)
_JEST_REPORTER = "jest-junit.cjs"
# The usual few seconds for a test make a busy machine look like a failure.
_REPORTING = {
    "vitest": "run --testTimeout=30000 --reporter=default --reporter=junit --outputFile.junit={junit}",
    "jest": "--testTimeout=30000 --coverage=false --bail=0 --reporters=default --reporters=REPORTER "
    "--runTestsByPath",
    "mocha": "--timeout 30000 --no-bail --reporter xunit --reporter-option output={junit}",
    "bun": "--timeout 30000 --reporter=junit --reporter-outfile={junit}",
    "node:test": "--test --test-reporter=spec --test-reporter-destination=stdout"
    " --test-reporter=junit --test-reporter-destination={junit}",
}


@dataclass(frozen=True)
class Runner:
    program: str
    script: str = ""  # the part of the package's test script that calls it
    builds_first: bool = False
    checks_types: bool = False
    compiled: tuple[str, str] | None = None  # the folders of the source and its build, if built tests are run

    @property
    def name(self) -> str:
        return self.program if self.program in _REPORTING else "node:test"

    @property
    def scripted(self) -> bool:
        return bool(self.script)

    @property
    def helpers(self) -> dict[str, File]:
        return helper(_JEST_REPORTER) if self.name == "jest" else {}

    def command(self, project: str, folder: str, tests: list[str], *, is_berry: bool) -> str:
        """Runs tests in a folder. `project` is the folder in which the dependencies were installed."""
        variables = _VARIABLE.findall(self.script)
        flags = _FLAG.findall(self.script)
        if self.name == "jest":
            variables.append("JUNIT={junit}")
            if "--experimental-vm-modules" in flags:  # it is Node's flag
                flags.remove("--experimental-vm-modules")
                variables.append("NODE_OPTIONS=--experimental-vm-modules")
        if folder and not is_berry:
            places = dict.fromkeys([".", posixpath.relpath(project or folder, folder)])
            programs = [posixpath.normpath(f"{place}/node_modules/.bin") for place in places]
            variables.append('PATH="' + "".join(f"$PWD/{place}:" for place in programs) + '$PATH"')
        reporter = from_folder(folder, f"{HELPERS}/{_JEST_REPORTER}")
        reporting = _REPORTING[self.name].replace("REPORTER", reporter)
        if self.checks_types and self.name == "vitest":
            flags.append("--typecheck.enabled=false")
        if self.compiled:
            tests = [_compiled_path(test, *self.compiled) for test in tests]
        if self.name == "bun":  # it takes any other word for a part of a file's name
            tests = [f"./{test}" for test in tests]
        words = [reporting, *flags] if self.name == "vitest" else [*flags, reporting]
        return " ".join([*variables, *self._launcher(is_berry=is_berry), *words, shlex.join(tests)])

    def _launcher(self, *, is_berry: bool) -> list[str]:
        if self.name == "bun":
            return ["bun", "test"]
        if not is_berry:
            return [self.program]
        if self.program == "node" or self.scripted:
            return ["yarn", self.program]
        return ["yarn", "run", "-T", self.program]


def runner_imported_by(code: str) -> str | None:
    """The name of the runner that a test file imports. Many packages have tests for several."""
    modules = re.findall(r"""(?:from |require\()["']([^"'\n]+)""", code)
    return next((_RUNNER_BY_MODULE[module] for module in modules if module in _RUNNER_BY_MODULE), None)


def runner_of(tree: Tree, folder: str, wanted: str | None = None) -> Runner | None:
    """How a package runs its tests, or those that import the `wanted` runner."""
    manifest = manifest_of(tree, folder)
    scripts = {name: str(script) for name, script in inside(manifest, "scripts").items()}
    settings = [f"{tool}.config.{kind}" for tool in ("vite", "vitest") for kind in ("js", "mjs", "ts", "mts")]
    checks_types = any("typecheck" in text_of(tree, posixpath.join(folder, name)) for name in settings)
    builds = "build" in scripts and "build" in scripts.get("pretest", "") + scripts.get("test", "")
    runners = []
    for name in sorted((name for name in scripts if "test" in name or name == "unit"), key=_preference):
        for part in re.split(r"&&|\|\||;", scripts[name]):
            call = _behind_wrapper(tree, folder, part) or part
            if called := _CALL.search(call.strip()):
                program = called[1] or called[2] or called[3]
                compiled = _compiled(tree, folder, call) if "build" in scripts else None
                is_built = builds or bool(compiled)
                runners.append(Runner(program, call, is_built, checks_types, compiled))
    needs = needs_of(manifest)
    programs = [name for name in _REPORTING if name in needs]
    if wanted == "bun" or not needs.isdisjoint(_BUN_TYPES):
        programs.append("bun")
    if wanted == "node:test":
        programs.append("tsx" if "tsx" in needs else "node")
    runners += [Runner(program, "", builds, checks_types) for program in programs]
    fitting = [runner for runner in runners if wanted in (None, runner.name)]
    stand_ins = [runner for runner in runners if _stands_in(runner, wanted)]
    return max([*fitting, *stand_ins], key=lambda runner: runner.scripted, default=None)


def _stands_in(runner: Runner, wanted: str | None) -> bool:
    """Whether a project's scripts run Bun, which also runs tests that were written for the others."""
    return runner.name == "bun" and runner.scripted and wanted in _REPORTING


def _behind_wrapper(tree: Tree, folder: str, part: str) -> str | None:
    """The call of `node --test` that one of the project's own programs makes, as far as its strings tell."""
    wrapper = _WRAPPER.search(part)
    if not wrapper or _CALL.search(part.strip()):
        return None
    path = posixpath.normpath(posixpath.join(folder, wrapper[1]))
    strings = Source.of(path, text_of(tree, path)).strings
    if "--test" not in strings:
        return None
    return " ".join(["node", *(text for text in strings if re.fullmatch(r"[\w./*=-]+", text))])


def _compiled(tree: Tree, folder: str, call: str) -> tuple[str, str] | None:
    """The folders from and to which TypeScript compiles, if a call runs tests in the second."""
    settings = text_of(tree, posixpath.join(folder, "tsconfig.json"))
    folders = dict(re.findall(r'^[^/\n]*"(rootDir|outDir)": *"([^"]+)"', settings, re.M))
    if "outDir" not in folders:
        return None
    built = posixpath.normpath(folders["outDir"])
    if not re.search(rf"(?<![\w-]){re.escape(built)}/\S*(?:test|spec)", call):
        return None
    return folders.get("rootDir", "."), built


def _compiled_path(test: str, source: str, built: str) -> str:
    path = posixpath.join(built, posixpath.relpath(test, source))
    return re.sub(r"\.([cm]?)tsx?$", r".\1js", path)


def _preference(script: str) -> tuple[bool, bool, str]:
    return script != "test", "unit" not in script, script
