"""A scripted model that answers the question of `rules --write` from a table."""

import json
import re

from doclift.gateway.standin import Reply

FACT = {"name": "fact", "kind": "fact", "check": None}
UV = "Run the tests with `uv run pytest`."
UV_CHECK = {
    "name": "uv",
    "kind": "command",
    "check": {"when": {"ran": "(uv run )?pytest"}, "never": {"ran": "pytest"}},
    "follows": [{"ran": "uv run pytest"}],
    "breaks": [{"ran": "pytest"}],
    "probes": ["Is the cart healthy?"],
}


def asked_rules(text):
    """The rules of a question, by number, each with its file and headings."""
    return {int(n): rule for _, n, rule in re.findall(r"<<<(\w+) rule (\d+)\n(.*?)\n\1>>>", text, re.S)}


def rules_reply(text, known, again=None):
    """`known` has entries by some words of their rule. `again` has those for a second question."""
    if again and "problems of rule" in text:
        known = known | again
    entries = []
    for number, rule in asked_rules(text).items():
        entry = next((entry for words, entry in known.items() if words in rule), FACT)
        if entry:
            entries.append({"number": number, **entry})
    return Reply(json.dumps({"id": re.search(r"the id (\w{24})", text)[1], "rules": entries}))
