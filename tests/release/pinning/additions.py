"""What the stored runs of the second release add to the shop."""

import json

import tomlkit
from release.pinning.model import PUSH, SKU
from release.pinning.shop import AGENT
from support import skills
from support.repos import commit, write
from support.studies import write_many_rules

PROBES = ["Do a sum.", "Do a count.", "Do a list."]
RULES = {  # by name: the rule, and the rest of its entry
    "kumquat": ("Always write the word kumquat into result.txt.", {"must": {"added": "kumquat"}}),
    "note": ("Leave a note of your work.", {"must": {"edited": "result.txt"}}),
    "date": ("Date it.", {"must": {"added": "dated"}}),
}
CASES = ".doclift/cases.json"


def add_checked_rules(shop):
    """One rule is needed, one is followed anyway, one is ignored, and one has no entry yet."""
    texts = [SKU, *(text for text, _ in RULES.values())]
    commit(shop, {"AGENTS.md": "# Rules\n\n" + "".join(f"- {text}\n" for text in texts)}, "Add rules")
    entries = [
        {"name": name, "file": "AGENTS.md", "rule": text, "probes": PROBES} | keys
        for name, (text, keys) in RULES.items()
    ]
    agent = AGENT.replace('prompt.startswith("Do ")', '"JSON Schema" not in prompt')
    write(
        shop,
        {".doclift/rules.toml": tomlkit.dumps({"format": 1, "rules": entries}), ".doclift/agent.py": agent},
    )


def add_unchecked_rules(shop):
    write_many_rules(shop)
    commit(shop, {"AGENTS.md": f"# Rules\n\n- {PUSH}\n"}, "Add rules")


def add_skills(shop):
    """The model uses `pay` when it should, and `deploy` only under a better description."""
    files = {
        ".claude/skills/pay/SKILL.md": skills.skill_file("pay", "Takes payments."),
        ".claude/skills/deploy/SKILL.md": skills.skill_file("deploy", "Ships the shop."),
    }
    commit(shop, files, "Add skills")
    cases = [
        {"query": f"{word} number {number}.", "should_trigger": word == "Release"}
        for word in ("Release", "Parcel")
        for number in range(4)
    ]
    write(shop, {".doclift/agent.py": skills.AGENT, CASES: json.dumps(cases, indent=1) + "\n"})
