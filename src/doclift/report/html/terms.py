"""Terms that a reader may not know, explained where a page first uses them."""

import re

_MEANINGS = {
    "token": "a piece of text, about three quarters of a word. Models are paid by the token.",
    "patch": "a file of changes that git can apply.",
    "skill": "instructions for one kind of job, which the agent reads only when it chooses to.",
    "hook": "a command that runs by itself while the agent works.",
    "linter": "a program that checks code for mistakes and style.",
    "lint": "doclift's free check of the files, which runs no agent.",
    "rules.toml": "doclift's file that says what kind each rule is, and how to check it.",
    "probe": "a short request that was written to bring up one rule.",
    "scorecard": "a table of results, with a row for each trial.",
}
_QUOTED = re.compile(r'"[^"\n]*"')  # the user's own names, such as a rule called "lint"


class Terms:
    """Remembers which terms one page has explained."""

    def __init__(self) -> None:
        self._unexplained = dict(_MEANINGS)

    def first_used_in(self, text: str) -> dict[str, str]:
        """The terms of a text that are not explained yet, with their meanings."""
        ours = _QUOTED.sub("", text)
        used = [term for term in self._unexplained if re.search(rf"(?i)\b{re.escape(term)}s?\b", ours)]
        return {term: self._unexplained.pop(term) for term in used}
