"""Drafting a prompt that says what is wanted, with all that the tests demand, and not how it was done."""

import re
from functools import cached_property

from doclift.authoring.demands import Change, Demand, binding_lines, demanded_code, find_demands, flattened
from doclift.authoring.leaks import Secrets
from doclift.authoring.mine.candidates import kind_of_text
from doclift.authoring.mine.cases import (
    LONGEST_EXAMPLE,
    NewTest,
    added_part,
    added_tests,
    helpers_of,
    new_tests,
)
from doclift.authoring.mine.fail_to_pass import Unusable
from doclift.authoring.mine.message import TextKind, as_request, split_title, wanted_paragraphs
from doclift.authoring.symbols import added_lines

_MOST_CASES = 16
_MOST_DEMANDS = 12
_LONGEST_STRING = 240
_MOST_DOCUMENTATION = 2000  # characters
_MOST_EXAMPLE_LINES = 90
_MOST_BINDING_LINES = 16  # beside the examples
_MOST_UNTOLD_LINES = 90  # of new tests
_CHARACTERS_FOR_A_LINE = 10  # so much description stands for one line of a test
_THIN = 120  # characters of description, below which examples are needed
_RELEASE_NOTES = re.compile(
    r"(?:^|/)(?:change(?:log|s|set)|news|history)[^/]*(?:/[^/]+)?$|^\.changeset/", re.I
)


class PromptDraft:
    def __init__(self, text: str, change: Change, *, is_issue: bool) -> None:
        """`text` is a commit's message or an issue: a title, and then a body."""
        self._change = change
        self._secrets = Secrets(change)
        self._title, self._body = split_title(text)
        self._kind: TextKind = "issue"
        if not is_issue:
            self._kind = "fix" if kind_of_text(self._title, text) == "fix" else "feature"

    def require_solvable(self) -> None:
        """Raises `Unusable` if the tests demand more than a request could reasonably spell out."""
        missing = missing_from("\n".join([self._title, *self._description]), self._demands)
        for demand in missing:
            if demand.kind == "block" or len(demand.text) > _LONGEST_STRING:
                raise Unusable("its tests demand a long text letter for letter", demand.text)
        if code := demanded_code(self._change):
            raise Unusable("its tests read the source as text, so only one design passes", code)
        private = [d.text for d in missing if d.kind == "name" and re.match(r"_[a-z]", d.text)]
        if private:
            raise Unusable(
                "its tests use new private functions, so only one design passes", ", ".join(private)
            )
        if len(missing) > _MOST_DEMANDS:
            listed = ", ".join(demand.text for demand in missing)
            raise Unusable(f"its tests demand over {_MOST_DEMANDS} new names and strings", listed)
        # Some of the new tests will turn out to pass without the change, so there is room to spare.
        self._require_room(self._added, self._examples(self._added), leeway=2)

    def _require_room(self, tests: list[NewTest], examples: list[NewTest], leeway: int = 1) -> None:
        if len(tests) - len(examples) > leeway * _MOST_CASES:
            raise Unusable("its tests have more cases than a prompt can list")
        unshown = "\n".join(self._unshown(tests, examples))
        if len(unshown.splitlines()) > leeway * _MOST_BINDING_LINES:
            raise Unusable("its tests fix more details than a prompt can give", unshown)

    def require_description(self) -> None:
        """Raises `Unusable` if a few words would have to stand for far more tests than can be shown."""
        lines = sum(len(source.code.splitlines()) for source in self._change.tested.values())
        shown = sum(len(example.code.splitlines()) for example in self._examples(self._added))
        described = len(" ".join(self._description)) // _CHARACTERS_FOR_A_LINE
        if lines > _MOST_UNTOLD_LINES + shown + described:
            raise Unusable("its message says too little for all that its tests check")

    @property
    def _is_thin(self) -> bool:
        return len(" ".join(self._description)) < _THIN

    def text(self, failing: list[str]) -> str:
        """The prompt. `failing` are the tests that must start to pass. Raises `Unusable`."""
        title = as_request(self._title, self._secrets) or "Make the change that is described below."
        tests = new_tests(self._change, failing, most_old=_MOST_CASES)
        examples = self._examples(tests)
        self._require_room(tests, examples)
        paragraphs = [title, *self._description]
        said = "\n".join(paragraphs)
        cases = [test.case for test in tests if test not in examples and self._adds_to(said, test)]
        if cases:
            paragraphs.append(_listed("Please cover these cases:", cases))
        if examples:
            code = "\n\n".join(example.code for example in examples)
            code = "\n\n".join([*helpers_of(self._change, code), code])
            paragraphs.append(f"For example, this should pass:\n\n```{examples[0].language}\n{code}\n```")
        said = flattened("\n".join(paragraphs))
        if unshown := [line for line in self._unshown(tests, examples) if flattened(line) not in said]:
            paragraphs.append("The tests have these lines:\n\n```\n" + "\n".join(unshown) + "\n```")
        paragraphs += spelled_out(missing_from("\n".join(paragraphs), self._demands))
        paragraphs += self._documentation()
        return "\n\n".join(paragraphs)

    @cached_property
    def _description(self) -> list[str]:
        paragraphs = wanted_paragraphs(self._title, self._body, self._secrets, self._kind)
        if len(" ".join(paragraphs)) < _THIN and self._kind != "issue":
            notes = wanted_paragraphs(self._title, self._release_notes(), self._secrets, "feature")
            paragraphs += [note for note in notes if note not in paragraphs]
        return paragraphs

    def _release_notes(self) -> str:
        """What the commit adds to a change log, which tells users of the change."""
        files = {path: file for path, file in self._change.docs.items() if _RELEASE_NOTES.search(path)}
        lines: list[str] = []
        for added in added_lines(self._change.before, files).values():
            # Headings, their underlines and a changeset's front matter are no part of an entry.
            lines += [line for line in added if not re.match(r"""#|[-=~^]{3}|["'].*["']: \w+$|\.\. """, line)]
        text = re.sub(r"\A[-*] ", "", "\n".join(lines))
        return split_title(f"Notes\n{text}")[1] if 5 <= len(text.split()) <= 150 else ""

    def _examples(self, tests: list[NewTest]) -> list[NewTest]:
        """The tests to show, where the words alone say too little."""
        needs_all = self._is_thin and not (self._kind == "issue" and self._description)
        bound = [test for test in tests if any(test.holds(line) for line in self._binding)]
        bound += self._first_uses(tests)
        examples = []
        room = _MOST_EXAMPLE_LINES
        for test in dict.fromkeys([*bound, *tests]) if needs_all else dict.fromkeys(bound):
            lines = len(test.code.splitlines())
            if 0 < lines <= min(room, LONGEST_EXAMPLE):
                examples.append(test)
                room -= lines
        if needs_all and not examples and (added := added_part(self._change)):
            return [added]
        return examples

    def _first_uses(self, tests: list[NewTest]) -> list[NewTest]:
        """The shortest test of each new function, since its name does not tell what it takes and returns."""
        uses = []
        for demand in self._demands:
            if demand.kind == "name" and "(" in demand.shown:
                callers = [test for test in tests if f"{demand.text}(" in test.code]
                uses += sorted(callers, key=lambda test: len(test.code))[:1]
        return uses

    def _unshown(self, tests: list[NewTest], examples: list[NewTest]) -> list[str]:
        """The binding lines that no example has. Those of tests that pass without the change bind nobody."""
        passing = [test for test in self._added if not any(test.code == other.code for other in tests)]
        needed = []
        for line in self._binding:
            is_idle = any(test.holds(line) for test in passing) and not any(
                test.holds(line) for test in tests
            )
            if not is_idle and not any(example.holds(line) for example in examples):
                needed.append(line)
        return needed

    @cached_property
    def _added(self) -> list[NewTest]:
        return new_tests(self._change, added_tests(self._change), most_old=0)

    def _adds_to(self, said: str, test: NewTest) -> bool:
        """Whether a test's case tells more. One made from a name reads badly, so it must tell much more."""
        new = [word for word in re.findall(r"\w+", test.case.lower()) if word not in said.lower()]
        is_terse = not test.is_sentence and not self._is_thin
        return len(new) >= (3 if is_terse else 1) and not self._secrets.found_in(test.case)

    def _documentation(self) -> list[str]:
        """What the new functions that tests call say of themselves, since a name does not tell behaviour."""
        paragraphs = []
        room = _MOST_DOCUMENTATION
        for demand in self._demands:
            kept = [part for part in demand.doc.split("\n\n") if not self._secrets.found_in(part)]
            doc = "\n\n".join(kept).strip()
            if doc and len(doc) <= room:
                room -= len(doc)
                paragraphs.append(f"What `{demand.text}` should do: {doc}")
        return paragraphs

    @cached_property
    def _binding(self) -> list[str]:
        """The lines of the tests that must be shown, since a list of words would not tell their use."""
        told = "\n".join([self._title, *self._description])
        return binding_lines(self._change, told, missing_from(told, self._demands))

    @cached_property
    def _demands(self) -> list[Demand]:
        return find_demands(self._change)


def says_enough(message: str) -> bool:
    """Whether a message is likely to make a prompt in words alone."""
    return len(split_title(message)[1].strip()) >= _THIN


def missing_from(prompt: str, demands: list[Demand]) -> list[Demand]:
    """The demands that a prompt does not meet in full: a function also needs its parameters and its file."""
    missing = []
    for demand in demands:
        needs_signature = demand.kind == "name" and "(" in demand.shown and f"{demand.text}(" not in prompt
        needs_place = bool(demand.place) and not Demand("path", demand.place, demand.test).is_given_by(prompt)
        if needs_signature or needs_place or not demand.is_given_by(prompt):
            missing.append(demand)
    places = {demand.place for demand in missing}
    return [demand for demand in missing if demand.kind != "path" or demand.text not in places]


def spelled_out(demands: list[Demand]) -> list[str]:
    """Paragraphs that give names and strings."""
    names = []
    strings = []
    for demand in demands:
        shown = _quoted(demand.shown or demand.text)
        if demand.kind in ("string", "block"):
            strings.append(shown)
        elif demand.kind == "pattern":
            strings.append(f"a message that matches {shown}")
        elif demand.kind == "path":
            names.append(f"the new file {shown}")
        elif demand.place:
            names.append(f"{shown}, importable from `{demand.place}`")
        else:
            names.append(shown)
    paragraphs = []
    if names:
        paragraphs.append(_listed("Use these names:", names))
    if strings:
        paragraphs.append(_listed("Use these exact values and messages:", strings))
    return paragraphs


def _quoted(text: str) -> str:
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def _listed(heading: str, items: list[str]) -> str:
    return "\n- ".join([heading, *dict.fromkeys(items)])
