"""What an open trial shows: the text that it was given, what the agent did, and its records."""

from collections.abc import Iterator
from dataclasses import dataclass

from doclift.actions.model import Actions
from doclift.errors import InputError
from doclift.records.history import ANSWER, OUTPUT, PATCH, PROMPT, AttemptFolder
from doclift.records.results import Result
from doclift.records.run import Run
from doclift.records.transcript import Transcript
from doclift.report.actions import action_lines, stored_actions, told_actions
from doclift.report.trial import check_words, delivery_lines, rule_lines, shorten, step_lines
from doclift.wording import one_line

# In characters.
_ONE_TEXT = 20_000
_ONE_PART = 400
_VERBS = {"ran": "ran", "read": "read", "edited": "edited", "skill": "used the skill", "tool": "called"}
_MOST_DEEDS = 300


@dataclass(frozen=True)
class SectionHead:
    key: str
    title: str
    note: str = ""
    is_open: bool = True


# In the order of the page.
SECTIONS = (
    SectionHead("prompt", "The request to the agent"),
    SectionHead("checks", "Checks", "The tests of the agent's work."),
    SectionHead("rules", "Rules that it followed or broke"),
    SectionHead("patch", "Its changes to the files"),
    SectionHead("left_out", "Changes that no check saw"),
    SectionHead("restored", "Protected files that it changed", "They were put back before the checks."),
    SectionHead("answer", "Its last message"),
    SectionHead("actions", "All that it did, in order", is_open=False),
    SectionHead("delivered", "Which instructions reached the model", is_open=False),
    SectionHead("steps", "Its conversation with the model", "Long messages are shortened.", is_open=False),
    SectionHead("output", "What its program printed", is_open=False),
)


class StoredTrial:
    """The last attempt of a trial, read from its folder."""

    def __init__(self, run: Run, result: Result, folder: str) -> None:
        self._result = result
        self._folder = AttemptFolder(run.path / folder)
        self._damage = ""
        self.transcript: Transcript | None = None
        try:
            self.transcript = run.transcript(result.trial, self._folder)
        except InputError as error:  # one damaged transcript must not cost the run its report
            self._damage = f"The transcript cannot be shown: {error.cause}"
        self._actions = stored_actions(self._folder, self.transcript)

    @property
    def hides_commands(self) -> bool:
        return "ran" in self._actions.unseen

    def deeds(self) -> str:
        """Each distinct thing that the agent did, one to a line: a verb, a tab, and the rest."""
        lines = list(dict.fromkeys(_deeds(self._actions)))
        if len(lines) > _MOST_DEEDS:
            lines[_MOST_DEEDS:] = [f"did more:\t{len(lines) - _MOST_DEEDS:,} things that are not compared"]
        return "\n".join(lines)

    def sections(self) -> dict[str, str]:
        """The texts that are not empty, by their key in `SECTIONS`."""
        result = self._result
        folder = self._folder
        steps = self._steps()
        found = {
            "prompt": folder.text(PROMPT),
            "checks": "\n".join(map(check_words, result.checks)),
            "rules": "\n".join(rule_lines(result)),
            "patch": folder.text(PATCH) or "It changed no file.",
            "left_out": "\n".join(result.attempt.left_out if result.attempt else []),
            "restored": "\n".join(result.grade.restored if result.grade else []),
            "answer": folder.text(ANSWER),
            "actions": "\n".join(action_lines(self._actions)),
            "delivered": "\n".join(delivery_lines(result.attempt)) if result.attempt else "",
            "steps": steps,
            "output": "" if steps else folder.text(OUTPUT),
        }
        return {key: shorten(text.rstrip(), _ONE_TEXT) for key, text in found.items() if text.strip()}

    def _steps(self) -> str:
        if not self.transcript:
            return self._damage
        share = _ONE_TEXT // (len(self.transcript.parts) + 1)
        return "\n".join(step_lines(self.transcript, max(share, _ONE_PART)))


def _deeds(actions: Actions) -> Iterator[str]:
    """The actions, and then the lines that the edits added."""
    skill_calls = {action.call for action in actions.of_kind("skill")}
    told = []
    for action in told_actions(actions):
        is_told_as_a_skill = action.kind == "tool" and action.call in skill_calls
        if action.kind in _VERBS and not is_told_as_a_skill:
            told.append(action)
    for action in told:
        yield f"{_VERBS[action.kind]}\t{one_line(action.subject, _ONE_PART)}"
    for action in told:
        for line in filter(str.strip, action.added):
            yield f"wrote in {one_line(action.subject, _ONE_PART)}\t{one_line(line, _ONE_PART)}"
