"""An observation as sentences, tables and JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from doclift.observe.result import Observation, ObservedRule
from doclift.report.numbers import dollars
from doclift.report.summary import Summary, paragraph
from doclift.report.table import Table
from doclift.wording import count, some

_ONLY_LOGS = (
    "Logs show what happened, and no cause. An agent might follow a rule without being told, and more than "
    "the rule differs between before and after."
)
_WHAT_NEXT = "To learn what a rule changes, run `doclift review`."
NO_CAUSE = f"{_ONLY_LOGS} {_WHAT_NEXT}"
_MOST_ROWS = 25
_MOST_QUOTED_RULES = 8
_MOST_QUOTES = 2
_MOST_FILES = 10
_MOST_PROBLEMS = 5


def observation_json(found: Observation) -> dict[str, Any]:
    document = asdict(found)
    document["usage"] = found.usage.model_dump()
    document["unreadable"] = [problem._asdict() for problem in found.unreadable]
    for rule in document["rules"]:
        rule.update(rule.pop("counts"))
        for counts in rule["by_agent"].values():
            del counts["breaches"]
    return {"basis": "observed", **document, "note": NO_CAUSE}


def observation_parts(found: Observation) -> Iterator[str | Table]:
    """What the terminal shows: paragraphs and tables."""
    if not found.conversations:
        yield _nothing_found(found)
        yield from _problems(found)
        return
    summary = _summary(found)
    yield summary.title
    for heading, text in summary.parts.items():
        yield f"{heading}\n{text}"
    yield from _rules(found.rules)
    yield from _skills(found)
    yield from _files(found)
    yield from _problems(found)
    if usage := _usage_words(found):
        yield usage


def _nothing_found(found: Observation) -> str:
    if found.elsewhere:
        return (
            f"No conversation was held in this repository. The logs hold {found.elsewhere:,} from other "
            "folders: --any-folder takes those too."
        )
    return "No conversation was found. If an agent keeps its logs in an unusual place, name it with --logs."


def _summary(found: Observation) -> Summary:
    agents = ", ".join(f"{agent} {number:,}" for agent, number in sorted(found.agents.items()))
    tested = f"doclift read your agents' own logs: {count(found.conversations, 'conversation')} ({agents})"
    if found.first and found.last:
        tested += f", from {found.first[:10]} to {found.last[:10]}"
    tested += ". It checked which rules of the instruction files were followed, and ran no agent."
    broken = sorted(
        (rule for rule in found.rules if rule.counts.broken), key=lambda rule: -rule.counts.broken
    )
    advice = _WHAT_NEXT
    if not found.rules:
        advice = "`doclift rules --write` writes the checks. Then run this command again."
    elif broken:
        advice = (
            f"Read below how these rules were broken: {some([rule.name for rule in broken], 3)}. {advice}"
        )
    return Summary("What do the agents' logs show?", tested, _finding(found, broken), _ONLY_LOGS, advice)


def _finding(found: Observation, broken: list[ObservedRule]) -> str:
    if not found.rules:
        return "No rule has a check yet, so none was scored."
    arisen = sum(bool(rule.counts.arose) for rule in found.rules)
    said = f"Of {count(len(found.rules), 'rule')} with a check, {arisen} arose and {len(broken)} "
    said += f"{'was' if len(broken) == 1 else 'were'} broken."
    if broken:
        counts = broken[0].counts
        often = f"in {counts.broken:,} of the {count(counts.arose, 'conversation')} in which it arose"
        said += f" Broken most often: {broken[0].name}, {often}."
    return said


def _usage_words(found: Observation) -> str:
    usage = found.usage
    used = ""
    if usage.input_tokens is not None:
        used = (
            f"These conversations took {usage.input_tokens:,} input tokens "
            f"({usage.cached_tokens:,} from the cache) and {usage.output_tokens:,} output tokens"
        )
        if usage.cost_usd is not None:
            about = "at least" if usage.partial else "about"
            used += f": {about} {dollars(usage.cost_usd)} at list prices"
        used += "."
    unpriced = f"No price is known for {some(found.unpriced_models)}." if found.unpriced_models else ""
    return paragraph(used, unpriced)


def _rules(rules: list[ObservedRule]) -> Iterator[str | Table]:
    arisen = sorted(filter(_has_row, rules), key=lambda rule: (-rule.counts.broken, -rule.counts.arose))
    if arisen:
        header = ["rule", "arose", "followed", "broken", "cannot tell", "rule added", "before that"]
        yield Table("Rules: in how many conversations since each was added", header, _rule_rows(arisen))
    if notes := _rule_notes(rules, arisen):
        yield "\n".join(notes)
    if quotes := _quotes(arisen):
        yield quotes


def _has_row(rule: ObservedRule) -> bool:
    return bool(rule.counts.arose or rule.before.arose or (rule.counts.unknown and not rule.unscored))


def _rule_notes(rules: list[ObservedRule], arisen: list[ObservedRule]) -> list[str]:
    notes = []
    if len(arisen) > _MOST_ROWS:
        notes.append(f"--json has {count(len(arisen) - _MOST_ROWS, 'more rule')}.")
    if quiet := [rule.name for rule in rules if not _has_row(rule) and not rule.unscored]:
        notes.append(f"Never seen to arise: {some(quiet, 10)}.")
    unscored: dict[str, list[str]] = {}
    for rule in rules:
        if rule.unscored:
            unscored.setdefault(rule.unscored, []).append(rule.name)
    for why, names in unscored.items():
        notes.append(f"Not scored: {some(names, 10)}. Reason: {why}.")
    if any(rule.committed is None for rule in arisen):
        notes.append("Where git does not tell when a rule was committed, every conversation counts for it.")
    return notes


def _rule_rows(rules: list[ObservedRule]) -> list[list[str]]:
    rows = []
    for rule in rules[:_MOST_ROWS]:
        counts = rule.counts
        numbers = [f"{number:,}" for number in (counts.arose, counts.followed, counts.broken)]
        numbers.append(f"{counts.unknown:,}" if counts.unknown else "")
        before = f"broken in {rule.before.broken:,} of {rule.before.arose:,}" if rule.before.arose else ""
        rows.append([rule.name, *numbers, (rule.committed or "")[:10], before])
    return rows


def _quotes(rules: list[ObservedRule]) -> str:
    lines = []
    for rule in rules[:_MOST_QUOTED_RULES]:
        if rule.counts.breaches:
            lines.append(f"  {rule.name}")
        elif rule.before.breaches:
            lines.append(f"  {rule.name}, before it was committed")
        for breach in (rule.counts.breaches or rule.before.breaches)[:_MOST_QUOTES]:
            lines.append(f"    {(breach.at or '')[:10]}  {breach.quote}")
    return (
        "\n".join(["How rules were broken lately (--json has more, with their logs)", *lines])
        if lines
        else ""
    )


def _skills(found: Observation) -> Iterator[str]:
    used = [f"{skill.name} ({skill.used:,})" for skill in found.skills if skill.used and skill.file]
    unused = [skill.name for skill in found.skills if not skill.used]
    others = [f"{skill.name} ({skill.used:,})" for skill in found.skills if not skill.file]
    lines = []
    if used:
        lines.append(f"Skills used, and in how many conversations: {some(used, 15)}.")
    if unused:
        lines.append(f"Skills never used: {some(unused, 15)}.")
    if others:
        lines.append(f"Skills used from outside the repository: {some(others)}.")
    if lines:
        yield "\n".join(lines)


def _files(found: Observation) -> Iterator[str | Table]:
    sent = [cost for cost in found.files if cost.conversations]
    unsent = [cost.path for cost in found.files if not cost.conversations]
    notes = []
    if sent:
        rows = []
        for cost in sent[:_MOST_FILES]:
            amounts = [
                "" if usd is None else dollars(usd) for usd in (cost.usd_per_conversation, cost.usd_per_month)
            ]
            rows.append([cost.path, f"{cost.tokens:,}", f"{cost.conversations:,}", *amounts])
        header = ["file", "tokens", "conversations", "cost of one", "cost a month"]
        yield Table("What today's instruction files cost, estimated", header, rows)
        span = count(round(found.days or 1), "day")
        notes.append(f"A month is 30 days at the pace of these logs, which span {span}.")
    if len(sent) > _MOST_FILES:
        notes.append(f"--json has {count(len(sent) - _MOST_FILES, 'more file')}.")
    if unsent:
        notes.append(f"Sent in none of these conversations: {some(unsent)}.")
    if notes:
        yield "\n".join(notes)


def _problems(found: Observation) -> Iterator[str]:
    if not found.unreadable:
        return
    logs = {problem.log for problem in found.unreadable}
    heading = f"{count(len(logs), 'log')} could not be read in full."
    if found.partly_read:
        heading += f" In {count(found.partly_read, 'conversation')}, a rule is therefore broken or unknown."
    lines = [f"  {problem.log}: {problem.cause}" for problem in found.unreadable[:_MOST_PROBLEMS]]
    if len(found.unreadable) > _MOST_PROBLEMS:
        lines.append(f"  --json has {len(found.unreadable) - _MOST_PROBLEMS:,} more.")
    yield "\n".join([heading, *lines])
