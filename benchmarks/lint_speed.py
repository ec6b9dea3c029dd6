"""How long `inventory` and `lint` take on a repository of 3,000 files. Target: under 2 s together.

    python benchmarks/lint_speed.py [REPO]

Both run as commands, start-up included. The ratio to two bare start-ups of the command line, measured in the
same run, says how much of a slow result is the machine's.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PACKAGES, MODULES, PAGES, COMMITS, REMOVED, RUNS = 20, 134, 300, 1000, 10, 7
TARGET_SECONDS = 2
PROSE = "The service reads its settings once, and keeps them until it is told to read them again. " * 5


def page(number: int) -> str:
    sections = (
        f"## Part {part}\n\n{PROSE}See [the next page](page{(number + 1) % PAGES}.md#part-{part}) and "
        f"`packages/p{part}/src/m{number % MODULES}.py`.\n\n```sh\nmake test\n```\n"
        for part in range(10)
    )
    # An indented block takes the slow way through the parser, as in about one real page in eight.
    return f"# Page {number}\n\n" + "\n".join(sections) + ("\n    indented code\n" if number % 8 == 0 else "")


def files() -> dict[str, str]:
    tree = {f"docs/page{number}.md": page(number) for number in range(PAGES)}
    for package in range(PACKAGES):
        folder = f"packages/p{package}"
        tree |= {f"{folder}/src/m{module}.py": f"NAME = '{folder} {module}'\n" for module in range(MODULES)}
        rules = (f"- Keep `{folder}/src/m{module}.py` small, and run `make test`.\n" for module in range(30))
        tree[f"{folder}/CLAUDE.md"] = "".join(rules)
    return tree | {
        "AGENTS.md": "".join(f"- Read `old/m{number}.py` first.\n" for number in range(REMOVED)),
        "CLAUDE.md": "@AGENTS.md\n",
        "README.md": "[Manual](docs/page0.md)\n",
        "Makefile": "test:\n",
    }


def build(root: Path) -> None:
    def commit(written: dict[str, str], more: str = "") -> str:
        changes = "".join(
            f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in written.items()
        )
        return f"commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n{changes}{more}"

    history = [commit(files() | {f"old/m{number}.py": str(number) for number in range(REMOVED)})]
    for number in range(COMMITS):
        removal = f"D old/m{number}.py\n" if number < REMOVED else ""
        history.append(commit({f"packages/p{number % PACKAGES}/src/m0.py": str(number)}, removal))
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(history).encode(), check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, check=True)


def doclift(*args: str) -> str:
    done = subprocess.run([sys.executable, "-m", "doclift", *args], capture_output=True, text=True)
    if done.returncode > 1 or done.stderr:
        sys.exit(done.stderr)
    return done.stdout


def timed(*commands: list[str]) -> tuple[float, float]:
    """Seconds on the clock and of CPU."""
    clock, cpu = time.perf_counter(), sum(os.times()[2:4])
    for command in commands:
        doclift(*command)
    return time.perf_counter() - clock, sum(os.times()[2:4]) - cpu


def measure(repo: str) -> float:
    runs = [(timed(["inventory", repo], ["lint", repo]), timed(["--help"], ["--help"])) for _ in range(RUNS)]
    (clock, cpu), (start_up, _) = (min(column) for column in zip(*runs, strict=True))
    print(f"inventory and lint, best of {RUNS}: {clock:.2f} s ({cpu:.2f} s of CPU)")
    print(f"{clock / start_up:.1f} times two bare start-ups ({start_up:.2f} s)")
    return clock


def main() -> None:
    if sys.argv[1:]:
        measure(sys.argv[1])
        return
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))
        found = [finding["code"] for finding in json.loads(doclift("lint", folder, "--json"))["findings"]]
        if found != ["stale-path"] * REMOVED:
            sys.exit(f"expected {REMOVED} stale paths, and found {found}")
        print(f"{len(files()):,} files, {sum(map(len, files().values())) / 1e6:.1f} MB, {COMMITS:,} commits")
        if measure(folder) >= TARGET_SECONDS:
            sys.exit(f"over the target of {TARGET_SECONDS} s")


if __name__ == "__main__":
    main()
