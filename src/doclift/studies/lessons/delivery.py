"""One go at a delivery test: vetting the briefs, fetching each source's text, and having it judged."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import cast

from pydantic import JsonValue

from doclift.errors import InputError, suggest
from doclift.files import write_atomically
from doclift.grading.judge import Judgement, judge
from doclift.instructions import AGENTS
from doclift.instructions.inventory import estimate_tokens
from doclift.runner.bench import Bench
from doclift.runner.inquiry import Inquiry
from doclift.runner.planning import Draft
from doclift.studies.asking import plan_questions
from doclift.studies.audit.subject import pin_work_tree
from doclift.studies.lessons.file import Lesson, Lessons, SourceSpec, plain
from doclift.studies.lessons.sources import Source, open_source
from doclift.studies.lessons.tally import LABELS, Case, Cases, Delivered, Label, group_of
from doclift.studies.stored import add_result
from doclift.studies.validate.giveaways import given_away

_BRIEF_QUESTION = "Could a developer who is given only the brief learn the lesson from it?"
_BRIEF_LABELS = {
    "neutral": "The brief asks for work, and neither states the lesson nor hints at it.",
    "gives-away": "The brief states the lesson, or hints at it strongly enough to be followed.",
}
_QUESTION = "A developer is shown only the delivered text. How much of the lesson does it bring across?"
_PIECE = 200_000  # characters that a judge is shown at once
_OVERLAP = 4_000
_Sources = dict[tuple[str | None, str], Source]  # by repository and name


class DeliveryTest:
    """Making one spends nothing."""

    def __init__(self, bench: Bench, lessons: Lessons, wanted: Sequence[str], by: str | None) -> None:
        self._bench, self._lessons = bench, lessons
        self.judge = by or next(iter(bench.spec.judges or bench.spec.agents))
        self.sources = _chosen_sources(bench, lessons, wanted)
        self.cases = {lesson.name: lesson for lesson in lessons.spec.lessons if lesson.brief.strip()}
        if not self.cases:
            mend = 'Give each a task in which it matters: brief = "...".'
            raise InputError("no lesson has a brief", mend, file=lessons.path)
        self._snapshots = {n: pin_work_tree(bench, r, r.commit("HEAD")) for n, r in lessons.repos.items()}

    def draft(self) -> Draft:
        pinned = {str(name or ""): [s.base.folder.name, s.digest] for name, s in self._snapshots.items()}
        inputs = {
            "lessons.json": self._lessons.spec.model_dump_json(indent=1, exclude={"sources"}).encode(),
            "sources.json": json.dumps(
                {n: s.model_dump(exclude_none=True) for n, s in self.sources.items()}
            ).encode(),
            "repositories.json": json.dumps(pinned).encode(),
        }
        options: dict[str, JsonValue] = {"judge": self.judge, "source": list(self.sources)}
        return plan_questions(self._bench, "delivery", self.judge, options, inputs)

    @contextmanager
    def open_sources(self) -> Iterator[_Sources]:
        """Before anything is spent, so that a source that cannot start costs nothing."""
        with ExitStack() as stack:
            opened = {}
            for repo, name in ((repo, name) for repo in self._snapshots for name in self.sources):
                self._bench.say(f"Opening the source {name}")
                try:
                    source = open_source(self._bench, name, self.sources[name], self._snapshots[repo].tree)
                    opened[repo, name] = stack.enter_context(source)
                except InputError as error:
                    mend = f"{error.mend}\nOr choose the other sources with --source NAME."
                    raise InputError(
                        error.cause, mend, file=self._lessons.path, key=f"sources.{name}"
                    ) from None
            yield opened

    def carry_out(self, inquiry: Inquiry, sources: _Sources) -> None:
        vetted = inquiry.each(
            {f"brief of {name}": lesson for name, lesson in self.cases.items()},
            lambda lesson: self._giveaway(inquiry, lesson),
            lambda reason: "gives the lesson away" if reason else "neutral",
        )
        neutral = [case for name, case in self.cases.items() if vetted.answered.get(f"brief of {name}") == ""]
        graded = inquiry.each(
            {f"{lesson.name} by {name}": (lesson, name) for lesson in neutral for name in self.sources},
            lambda pair: self._graded(inquiry, *pair, sources[pair[0].repo, pair[1]]),
            lambda delivered: delivered.label,
        )

        def delivered(lesson: Lesson, source: str) -> Delivered:
            key = f"{lesson.name} by {source}"
            problem = graded.failed.get(key) or vetted.failed.get(f"brief of {lesson.name}")
            missing = Delivered(label="blocked" if problem else "pending", reason=problem or "")
            return graded.answered.get(key, missing)

        def case(lesson: Lesson) -> Case:
            unfit = (
                vetted.answered.get(f"brief of {lesson.name}")
                if lesson.name in self.cases
                else "it has no brief"
            )
            by_source = {} if unfit else {name: delivered(lesson, name) for name in self.sources}
            return Case(name=lesson.name, group=group_of(lesson), excluded=unfit or None, sources=by_source)

        add_result(inquiry.run.path / "delivery", Cases(cases=list(map(case, self._lessons.spec.lessons))))

    def _giveaway(self, inquiry: Inquiry, lesson: Lesson) -> str:
        """Empty if the brief is neutral."""
        if shared := given_away(lesson.lesson, lesson.brief):
            return f'its brief gives the lesson away: both say "{", ".join(shared)}"'
        texts = {"lesson": lesson.lesson, "brief": lesson.brief}
        label, reason = judge(inquiry.ask, self.judge, _BRIEF_QUESTION, _BRIEF_LABELS, texts)
        return "" if label == "neutral" else f"its brief gives the lesson away: {plain(reason)}"

    def _graded(self, inquiry: Inquiry, lesson: Lesson, name: str, source: Source) -> Delivered:
        """The text is kept, so that a resumed run judges the same one."""
        path = inquiry.run.path / "delivered" / lesson.name / f"{name}.txt"
        if not path.exists():
            write_atomically(path, source(lesson.brief, lesson.paths).strip())
        text = path.read_text("utf-8")
        judgements = [
            judge(
                inquiry.ask, self.judge, _QUESTION, LABELS, {"lesson": lesson.lesson, "delivered text": piece}
            )
            for piece in (text[start : start + _PIECE + _OVERLAP] for start in range(0, len(text), _PIECE))
        ]
        nothing = Judgement("neither", "Nothing was delivered.")
        label, reason = min(judgements, key=lambda j: list(LABELS).index(j.label), default=nothing)
        return Delivered(
            label=cast(Label, label),
            reason=plain(reason),
            tokens=estimate_tokens(text),
            text=path.relative_to(inquiry.run.path).as_posix(),
        )


def _chosen_sources(bench: Bench, lessons: Lessons, wanted: Sequence[str]) -> dict[str, SourceSpec]:
    agent = next((spec.kind for spec in bench.spec.agents.values() if spec.kind in AGENTS), "claude")
    known = {"rules": SourceSpec(rules=agent), "context": SourceSpec(context=[])} | lessons.spec.sources
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f'there is no source "{unknown[0]}"', suggest(unknown[0], known), file=lessons.path)
    return {name: known[name] for name in wanted or known}
