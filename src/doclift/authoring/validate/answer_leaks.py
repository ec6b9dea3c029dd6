"""Ways in which the base, the instructions or the prompt hand an agent what the task should test."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from doclift.authoring.symbols import added_lines, looks_like_code, new_symbols, text_of, words_of
from doclift.authoring.validate.evidence import SolutionGrades
from doclift.git import Changes
from doclift.grading.reads import id_patterns
from doclift.instructions import instruction_files
from doclift.instructions.kinds import PROSE, is_readme
from doclift.runner.delivery import texts

_TELLING_LINE = 12  # characters; shorter lines of code meet by chance
_TELLING_TEXT = 24
_MAIN_SHARE = 1 / 3  # of a solution's new text, from which a file counts as a main part
_LARGE_TEXT = 200  # characters, from which it counts whatever its share
_MOST_OF_IT = 0.7
_RUN = 6  # words in a row
_COMMON = re.compile(
    r".{1,3}|always|also|because|from|have|instead|must|never|only|rather|should|when|which|will|with|your"
    r"|th(?:an|at|eir|em|en|ere|ey|is)"
)


def answer_leaks(evidence: SolutionGrades) -> Iterator[str]:
    """Warnings, each with its file and line."""
    yield from _lesson_in_prompt(evidence)
    yield from _removed_record_in_prompt(evidence)
    if not (right := [solution for solution in evidence.solutions if solution.must_pass]):
        return
    changes = evidence.work(right[0], evidence.arms[0]).changes
    tree = evidence.unedited.tree
    base = texts(tree, tree.paths)
    yield from _solution_in(base, evidence, changes, right[0].answer or "")
    yield from _named_by_instructions(base, evidence, changes)


def prompt_place(evidence: SolutionGrades, words: str) -> str:
    """The file and line of the task at which the prompt has these words."""
    name = "prompt.md" if "prompt.md" in evidence.task.files else "task.toml"
    text = text_of(evidence.task.files[name]).lower()
    start = text.find("prompt") if name == "task.toml" else 0
    return f"{name}:{_line_at(text, max(text.find(words.lower(), start), start))}"


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _solution_in(
    base: dict[str, str], evidence: SolutionGrades, changes: Changes, answer: str
) -> Iterator[str]:
    parts = _main_additions(base, evidence, changes)
    parts["answers"] = _telling_lines(answer.split("\n"))
    readable = dict(base)
    for snapshot in evidence.snapshots.values():
        readable |= texts(snapshot.tree, snapshot.changes)
    for part, telling in parts.items():
        if sum(map(len, telling)) < _TELLING_TEXT:
            continue
        for path, text in readable.items():
            held = [line for line in telling if line in text]
            if len(held) >= _MOST_OF_IT * len(telling):
                where = f"{path}:{_line_at(text, text.find(held[0]))}"
                yield f"{where}: the base already holds the solution: what the reference {part} stands here"
                break


def _main_additions(base: dict[str, str], evidence: SolutionGrades, changes: Changes) -> dict[str, list[str]]:
    """The new lines of a solution's main files. A small part of it may stand in the base by chance."""
    added = {}
    for path, lines in added_lines(evidence.unedited.file, changes).items():
        if not path.endswith(PROSE):
            old = base.get(path, "")
            added[path] = _telling_lines([line for line in lines if line not in old])
    sizes = {path: sum(map(len, lines)) for path, lines in added.items()}
    enough = min(_MAIN_SHARE * sum(sizes.values()), _LARGE_TEXT)
    return {f"adds to {path}": lines for path, lines in added.items() if sizes[path] >= enough}


def _telling_lines(lines: list[str]) -> list[str]:
    stripped = dict.fromkeys(line.strip() for line in lines)
    return [line for line in stripped if _is_telling(line)][:200]


def _is_telling(line: str) -> bool:
    return len(line) >= _TELLING_LINE and not re.match(r"(?:import|from|use|package) |['\"]use ", line)


def _named_by_instructions(base: dict[str, str], evidence: SolutionGrades, changes: Changes) -> Iterator[str]:
    unedited = evidence.unedited
    instructions: set[tuple[str, str]] = set()
    for snapshot in evidence.snapshots.values():
        paths = {*instruction_files(snapshot.tree), *snapshot.changes}
        instructions.update(texts(snapshot.tree, paths).items())
    code = [text for path, text in base.items() if not path.endswith(PROSE)]
    names = {symbol.name: _as_symbol(symbol.name) for symbol in new_symbols(unedited.file, changes)}
    for path, file in changes.items():
        if file is None or path in unedited.tree.paths:
            continue
        name = PurePosixPath(path).name
        is_unique = all(PurePosixPath(other).name != name for other in unedited.tree.paths)
        names[path] = rf"(?<![\w-]){re.escape(name if is_unique else path)}\b"
    names.pop(evidence.task.spec.answer_file or "", None)
    for path, text in sorted(instructions):
        named = []
        for name, pattern in names.items():
            found = re.search(pattern, text)
            if found and (name in changes or not _is_in_code(name, code)):
                named.append((_line_at(text, found.start()), name))
        named.sort()
        if named:
            listed = ", ".join(f"{name} (line {line})" for line, name in named)
            yield (
                f"{path}:{named[0][0]}: the instructions name what only the solution creates: {listed}. "
                "Use the instructions of the task's time, or leave the task out"
            )


def _is_in_code(name: str, code: list[str]) -> bool:
    return any(name in text and name in words_of(text) for text in code)


def _as_symbol(name: str) -> str:
    return rf"\b{name}\b" if looks_like_code(name) else rf"`{name}\b|\b{name}\("


def given_away(lesson: str, prompt: str) -> list[str]:
    """The words of a lesson that a prompt repeats, if they are enough to tell it."""
    taught = re.findall(r"\w+", lesson.lower())
    asked = re.findall(r"\w+", prompt.lower())
    for start in range(len(taught) - _RUN + 1):
        run = " ".join(taught[start : start + _RUN])
        if run in " ".join(asked):
            return [run]
    telling = [word for word in dict.fromkeys(taught) if not _COMMON.fullmatch(word)]
    stems = {word[:5] for word in asked}
    held = [word for word in telling if word[:5] in stems]
    return held if len(held) >= max(_MOST_OF_IT * len(telling), 2) else []


def _lesson_in_prompt(evidence: SolutionGrades) -> Iterator[str]:
    if shared := given_away(evidence.task.spec.lesson or "", evidence.task.spec.prompt):
        yield (
            f"{prompt_place(evidence, shared[0])}: the prompt gives away the lesson: "
            f'both say "{", ".join(shared)}"'
        )


def _removed_record_in_prompt(evidence: SolutionGrades) -> Iterator[str]:
    snapshots = [evidence.unedited, *evidence.snapshots.values()]
    touched = set().union(*(snapshot.changes for snapshot in snapshots))
    known: dict[str, str] = {}
    for snapshot in snapshots:
        known |= texts(snapshot.tree, touched)
    for path, text in sorted(known.items()):
        lacking = [arm for arm, snapshot in evidence.snapshots.items() if path not in snapshot.tree.paths]
        if not lacking:
            continue
        for pattern in _names_of(path, text, evidence.snapshots[lacking[0]].tree.paths):
            if found := re.search(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", evidence.task.spec.prompt, re.I):
                where = prompt_place(evidence, found[0])
                yield f'{where}: the prompt names {path} ("{found[0]}"), which arm "{lacking[0]}" removes'
                break


def _names_of(path: str, text: str, remaining: Iterable[str]) -> Iterator[str]:
    """The patterns by which a prompt may name a file. If a namesake remains, only the full path counts."""
    name = PurePosixPath(path).name
    is_shared = is_readme(path) or name in map(posixpath.basename, remaining)
    yield re.escape(path if is_shared else name)
    yield from id_patterns(path, text)
    if (title := re.search(r"^# +(?:ADR[\s-]*)?[\d.:\s-]*(.+)", text, re.M)) and len(title[1].split()) > 3:
        yield re.escape(title[1].strip())
