from support.repos import Link, make_repo, memory_tree

from doclift.git import CommitTree, EditedTree, File, Repo
from doclift.instructions import docs_files, drop_imports, imports_of, instruction_files

INSTRUCTIONS = {
    "CLAUDE.md": Link("docs/hop.md"),
    "docs/hop.md": Link("agent-guide.md"),
    "docs/agent-guide.md": "@style.md @shared.md @../README.md @../package.json `@quoted.md`",
    "docs/style.md": "@agent-guide.md",
    ".rules": Link("CLAUDE.md"),
    "tests/AGENTS.md": "Nested.",
    ".claude/rules/a/b.md": "Rule.",
    ".claude/skills": Link("../skills"),
    "skills/deploy/SKILL.md": "Skill.",
    "skills/deploy/fixtures/input.json": "{}",
    ".cursor/rules/a.mdc": "Rule.",
    ".github/copilot-instructions.md": "Rule.",
}
DOCS = dict.fromkeys(["docs/shared.md", "docs/quoted.md", "docs/logo.png", "pkg/readme.rst"], "")
DOCS["README.md"] = "[Shared](docs/shared.md#top)"
OTHERS = dict.fromkeys(
    [
        *("package.json", ".claude/settings.json", ".github/workflows/ci.yml", "src/docs/render.py"),
        *("tests/fixtures/app/CLAUDE.md", "node_modules/a/AGENTS.md", "vendor/a/docs/a.md", "readme.py"),
    ],
    "",
)


def test_instructions_and_docs_in_a_commit(tmp_path):
    tree = CommitTree(Repo(make_repo(tmp_path, INSTRUCTIONS | DOCS | OTHERS)), "HEAD")
    assert instruction_files(tree) == sorted(INSTRUCTIONS)
    assert docs_files(tree) == sorted(DOCS)
    assert "docs/shared.md" in instruction_files(EditedTree(tree, {"README.md": File(b"No link.")}))


def test_links_that_loop_or_leave_the_tree_are_listed_and_not_followed():
    files = {"AGENTS.md": Link("CLAUDE.md"), "CLAUDE.md": Link("AGENTS.md"), "GEMINI.md": Link("/etc/motd")}
    assert instruction_files(memory_tree(files | {".claude/skills/up": Link("../..")})) == [
        ".claude/skills/up",
        *files,
    ]


def test_imports_come_in_reading_order():
    files = {"CLAUDE.md": "@d/a.md, **@c.md** me@x.md @gone.md", "d/a.md": "@b.md", "d/b.md": "@../CLAUDE.md"}
    tree = memory_tree(files | {"c.md": "", "x.md": ""})
    assert imports_of(tree, "CLAUDE.md") == ["d/a.md", "d/b.md", "c.md"]


def test_no_import_is_left_dangling():
    text = "@a.md\n- @./a.md\nSee @a.md and @b.md.\n`@a.md`\n"
    assert drop_imports(text, "sub/CLAUDE.md", {"sub/a.md", "b.md"}) == "See and @b.md.\n`@a.md`\n"
