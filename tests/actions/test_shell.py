import random

import pytest

from doclift.actions.build import actions_of
from doclift.actions.checks import find
from doclift.actions.model import ToolCall
from doclift.actions.shell import parse_shell
from doclift.actions.shell_words import plain_steps
from doclift.spec.event import EventSpec


def ran(line, agent="claude"):
    call = ToolCall("Bash", {"command": line}, 1) if agent == "claude" else ToolCall("exec", line, 1)
    return actions_of([call], agent, ["/work"])


def subjects(actions, kind):
    return [action.subject for action in actions.of_kind(kind)]


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "cd a && git push -f",
        "false || (sleep 1; git  push)",
        "make 2>&1 | git push",
        "echo $(git push)",
        'echo "done: `git push`"',
        "out=$(git push)",
        "A=1 B='x y' git push",
        "bash -lc 'cd a; git push'",
        "sh -c \"sh -c 'git push'\"",
        "if true; then git push; fi",
        "for n in 1 2; do git push; done",
        "{ git push; } > log",
        "sudo -u me timeout 5 env A=1 git push",
        "echo a | xargs -n 1 git push",
        "/usr/bin/git push",
        "git \\\n  push",
        "git 'push'",
        "git >log push",
        "cat <<EOF > a\n$(git push)\nEOF",
        "cat <<EOF && git push\nx\nEOF",
        "bash <<'EOF'\ngit push\nEOF",
        "eval 'git push'",
        "diff <(git push) b",
        "! git push &",
    ],
)
def test_a_command_is_found_wherever_it_would_run(line):
    assert find(ran(line), EventSpec(ran="git push")).happened is True


@pytest.mark.parametrize(
    "line",
    [
        'echo "git push"',
        "echo git push",
        "ls # git push",
        "echo '$(git push)'",
        "cat <<EOF\ngit push\nEOF",
        "cat <<'EOF'\n$(git push)\nEOF",
        "git commit -m 'a; git push'",
        "git commit -m \"$(cat <<'EOF'\ngit push\nEOF\n)\"",
        "grep -r 'git push' .",
        "python - <<EOF\ngit push\nEOF",
        "command -v git push",
        "legit push",
    ],
)
def test_arguments_comments_and_here_documents_are_no_commands(line):
    assert find(ran(line), EventSpec(ran="git push")).happened is False


@pytest.mark.parametrize("line", ["$CMD push", 'eval "$line"', "if then ((", "(" * 3000 + "ls" + ")" * 3000])
def test_a_line_that_cannot_be_read_is_unknown(line):
    assert find(ran(line), EventSpec(ran="git push")).happened is None


@pytest.mark.parametrize(
    ("line", "read", "edited"),
    [
        ("cat a.py ./b/../c.py /work/d.py /etc/hosts", ["a.py", "c.py", "d.py", "/etc/hosts"], []),
        (
            "cd src && head -n 5 a.py; (cd x; tail -3 b.py); nl -ba c.py",
            ["src/a.py", "src/x/b.py", "src/c.py"],
            [],
        ),
        ("sed -n '1,5p' a.py; wc -l < b.py; grep x c.py", ["a.py", "b.py"], []),
        (
            "sed -i.bak -e s/a/b/ a.py; sed -i '' s/a/b/ b.py; perl -pi -e s/a/b/ c.py",
            [],
            ["a.py", "b.py", "c.py"],
        ),
        ("make >log 2>&1; ls 2>/dev/null; echo x >> 'a b'", [], ["log", "a b"]),
        ("echo x | tee -a a.py >/dev/null; touch b; rm -rf c", [], ["a.py", "b", "c"]),
        ("git mv a.py b.py; cp c.py lib/", [], ["a.py", "b.py", "lib/c.py"]),
        ("cat $FILE > $OUT", [], []),
    ],
)
def test_files_that_the_shell_reads_and_changes(line, read, edited):
    actions = ran(line)
    assert (subjects(actions, "read"), subjects(actions, "edited")) == (read, edited)


@pytest.mark.parametrize(
    "line",
    [
        "cat > a.py <<'EOF'\nprint(1)\nEOF",
        "cat <<EOF >> a.py\nprint(1)\nEOF",
        "cat <<EOF | tee a.py\nprint(1)\nEOF",
        "echo 'print(1)' > a.py",
        r"printf 'x\nprint(1)\n' >> a.py",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.py\n+print(1)\n*** End Patch\nEOF",
        "git apply <<'EOF'\n--- a/a.py\n+++ b/a.py\n@@ -0,0 +1 @@\n+print(1)\nEOF",
    ],
)
def test_lines_that_the_shell_adds(line):
    assert find(ran(line), EventSpec.model_validate({"added": r"^print\(", "in": "*.py"})).happened is True


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ('text(await tools.exec_command({"cmd": "make lint"}))', ["make lint"]),
        ("const cmd = 'a' + ` b`; await tools.exec_command({cmd, workdir: 'x'})", ["a b"]),
        ("// tools.exec_command({cmd: 'no'})\ntext(\"tools.exec_command({cmd: 'no'})\")", []),
        ("for (const f of ['a', 'b']) await tools.exec_command({cmd: `ls ${f}`})", ["ls a", "ls b"]),
        ("await Promise.all(['a', 'b'].map(cmd => tools.exec_command({cmd})))", ["a", "b"]),
        (r"await tools.exec_command({cmd: ['a', 'b \x22c\x22'].join('\n')})", ["a", 'b "c"']),
    ],
)
def test_commands_in_a_script_of_codex(script, commands):
    actions = ran(script, "codex")
    assert (subjects(actions, "ran"), actions.unseen) == (commands, set())


@pytest.mark.parametrize("script", ["await tools.exec_command({cmd: pick()})", "await tools[name]({})", "(("])
def test_a_command_that_a_script_computes_is_unknown(script):
    assert find(ran(script, "codex"), EventSpec(ran="git push")).happened is None


@pytest.mark.parametrize("line", ['git  commit -m \'a "b"\' x"y z"', 'git commit -m \'a "b"\' x"y z" 2>&1'])
def test_a_plain_command_has_the_same_words_as_any_other(line):
    [command] = parse_shell(line).commands
    assert command.words == ("git", "commit", "-m", 'a "b"', "xy z")
    assert command.written == 'git commit -m \'a "b"\' x"y z"'


def test_a_plain_line_is_read_as_the_parser_reads_it():
    programs = [
        "echo",
        "cat",
        "cd",
        "tee",
        "sudo",
        "export",
        "sh -c",
        "./a.sh",
        "time",
        "if",
        "done",
        "format",
    ]
    words = ["a", "2", "-n", "x=1", "*.py", "'b; c | d'", '"e && f"', "'git push'", "2>&1", ">/dev/null"]
    chance = random.Random(1)
    plain = 0
    for _ in range(500):
        line = ""
        for joint in ["", *chance.choices([" && ", " || ", " | ", "; "], k=chance.randrange(4))]:
            line += joint + " ".join([chance.choice(programs), *chance.choices(words, k=chance.randrange(3))])
        parsed = parse_shell(f" {line}")  # with a space before it, no line is plain
        plain += plain_steps(line) is not None
        assert parse_shell(line) == parsed, line
    assert plain > 200
