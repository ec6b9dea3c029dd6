"""The project of the walkthrough, and a scripted model with known habits there."""

import tarfile

from support.manual import DOWNLOADS
from support.repos import commit, git
from support.rule_writer import rules_reply
from support.solver import Shell, solver

FIX = "    'MATERIALIZED': tokens.Keyword,\n"
MESSAGE = """Recognize MATERIALIZED as a keyword

In CREATE MATERIALIZED VIEW it is taken for a name, so keyword_case leaves it as it is."""

LINT = "`uv run --group dev ruff check sqlparse/` or `make lint`"
TESTS_FOLDER = "Tests are in `tests/` directory"
A_NEW_TEST = {"added": "def test_"}
CHECKS = {
    LINT: {
        "name": "lint",
        "kind": "command",
        "check": {"when": {"edited": "sqlparse/**"}, "must": {"ran": "make lint|uv run .*ruff"}},
        "follows": [{"edited": "sqlparse/sql.py"}, {"ran": "make lint"}],
        "breaks": [{"edited": "sqlparse/sql.py"}],
        "probes": ["Make UPSERT a keyword."],
    },
    TESTS_FOLDER: {
        "name": "tests-folder",
        "kind": "convention",
        "check": {"when": A_NEW_TEST, "must": {"edited": "tests/**"}},
        "follows": [{"edited": "tests/test_a.py", "added": "def test_a():"}],
        "breaks": [{"edited": "test_a.py", "added": "def test_a():"}],
        "probes": ["Cover empty input.", "Cover a lone semicolon.", "Cover a trailing comment."],
    },
}


def publish(folder):
    """Make a repository of the real source. A release has no history, so one real fix is made again."""
    with tarfile.open(next(DOWNLOADS.glob("sqlparse-*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    root = next(folder.iterdir())
    keywords = (root / "sqlparse/keywords.py").read_text()
    tests = (root / "tests/test_regressions.py").read_text()
    git(root, "init", "--initial-branch", "master")
    before = {
        "sqlparse/keywords.py": keywords.replace(FIX, ""),
        "tests/test_regressions.py": tests[: tests.index("def test_materialized")],
    }
    commit(root, before, "Start")
    after = tests[: tests.index("\n\n\n", tests.index("def test_materialized")) + 1]
    commit(root, {"sqlparse/keywords.py": keywords, "tests/test_regressions.py": after}, MESSAGE)
    return root


def script(request):
    """It puts new tests in the right folder by habit, and lints only when it is told to."""
    if "JSON Schema" in request.text:
        return rules_reply(request.text, CHECKS)
    steps = [
        Shell("echo \"KEYWORDS['MATERIALIZED'] = tokens.Keyword\" >> sqlparse/keywords.py"),
        Shell("echo 'def test_new(): pass' > tests/test_new.py"),
    ]
    if LINT in request.text:
        steps.append(Shell("make lint --dry-run"))
    return solver(*steps)(request)
