"""The brief's summary and tables, the same on its page and in its Markdown."""

from typing import NamedTuple

from doclift.agents.loading import Loading
from doclift.authoring.init.brief import Brief
from doclift.instructions import AGENTS
from doclift.instructions.inventory import InventoryEntry
from doclift.report.summary import Summary, listed, paragraph, paragraphs
from doclift.report.table import Table
from doclift.wording import count

_COLUMNS_SHOWN = ("task", "arm", "repeat", "passed", "cost_usd", "seconds", "regressions")
_SEVERITIES = {"error": "broken", "warning": "worth a look"}


class BriefSection(NamedTuple):
    note: str
    table: Table
    is_a_form: bool = False  # its empty cells are for the reader to fill in


def brief_summary(brief: Brief) -> Summary:
    tested = (
        f"doclift read the files that tell coding agents how to work in {brief.repository}, "
        f"at commit {brief.commit[:12]}. No agent ran, and nothing was spent."
    )
    sure = "This comes from reading the files, so it cannot say whether they help. Sizes are estimates."
    found = paragraphs([_broken_words(brief), _start_words(brief)])
    return Summary(f"What coding agents are told in {brief.repository}", tested, found, sure, _advice(brief))


def _own_files(brief: Brief) -> list[InventoryEntry]:
    """Each text once, without links and without the files that come with skills."""
    return [entry for entry in brief.inventory.files if entry.kind != "skill-file" and not entry.links_to]


def _broken_words(brief: Brief) -> str:
    files = _own_files(brief)
    if not files:
        return "There is no instruction file, such as AGENTS.md."
    errors = sum(finding.severity == "error" for finding in brief.findings)
    parts = []
    if errors:
        parts.append(count(errors, "broken place"))
    if doubts := len(brief.findings) - errors:
        parts.append(f"{count(doubts, 'place')} worth a look")
    return f"{count(len(files), 'instruction file')}, with {listed(parts or ['nothing broken'])}."


def _start_words(brief: Brief) -> str | None:
    tokens = brief.inventory.start_tokens
    most = max(tokens, key=tokens.__getitem__)
    if not tokens[most]:
        return None
    unserved = [agent for agent, number in tokens.items() if not number]
    return paragraph(
        f"An agent is sent up to about {count(tokens[most], 'token')} of them with every request.",
        f"Nothing is sent at the start to {listed(unserved)}." if unserved else None,
    )


def _advice(brief: Brief) -> str:
    if not _own_files(brief):
        return "Write down what an agent should know in AGENTS.md. `doclift run` can then test if it helps."
    return paragraph(
        "Fix the places in the first table." if brief.findings else None,
        "`doclift review --free` goes through the rules one by one, and costs nothing.",
        "`doclift review` then tests them with an agent.",
    )


def brief_sections(brief: Brief) -> list[BriefSection]:
    """The sections that have rows."""
    makers = (_findings, _start_tokens, _files, _links, _candidates, _scorecard)
    sections = [make(brief) for make in makers]
    return [section for section in sections if section.table.rows]


def _findings(brief: Brief) -> BriefSection:
    rows = []
    for finding in sorted(brief.findings, key=lambda finding: finding.severity):
        rows.append([f"{finding.file}:{finding.line}", _SEVERITIES[finding.severity], finding.message])
    note = "`doclift lint` finds these for free, and also reads the docs."
    return BriefSection(note, Table("What is broken", ["File and line", "State", "What is wrong"], rows))


def _start_tokens(brief: Brief) -> BriefSection:
    tokens = brief.inventory.start_tokens
    rows = [[agent, f"{tokens[agent]:,}"] for agent in AGENTS] if any(tokens.values()) else []
    note = (
        "These tokens go with every request, and are paid for each time. "
        "A skill counts by its short description: the rest is read only when the skill is used."
    )
    return BriefSection(note, Table("What each agent is sent at the start", ["Agent", "Tokens"], rows))


def _files(brief: Brief) -> BriefSection:
    files = _own_files(brief)
    rows = []
    for entry in files:
        size = f"{entry.tokens:,}"
        if entry.path in brief.description_tokens:
            size = f"{brief.description_tokens[entry.path]:,} ({size} when used)"
        rows.append([entry.path, size, *(_when(entry.loads[agent]) for agent in AGENTS)])
    extra = sum(entry.kind == "skill-file" and not entry.links_to for entry in brief.inventory.files)
    note = paragraph(
        'When each agent reads each file. "Later" means only if its work leads there.',
        '"Description" means only that at first.' if brief.description_tokens else None,
        f"Not shown: {count(extra, 'more file')} in the folders of skills." if extra else None,
    )
    return BriefSection(note, Table("The instruction files", ["File", "Tokens", *AGENTS], rows))


def _when(loading: Loading) -> str:
    if loading.when != "start":
        return loading.when
    if loading.description_only:
        return "description"
    return "at the start" if loading.cut_at is None else "at the start, cut short"


def _links(brief: Brief) -> BriefSection:
    rows = [[entry.path, entry.links_to] for entry in brief.inventory.files if entry.links_to]
    note = "A link is another name for a file or a folder, whose text is counted only once."
    return BriefSection(note, Table("Links", ["Link", "It leads to"], rows))


def _candidates(brief: Brief) -> BriefSection:
    header = ["Change", "Kind", "Date", "Commit", "The commit before", "Lines of code", "Test files"]
    rows = []
    for one in brief.candidates:
        commits = [one.commit[:12], one.parent[:12]]
        tests = ", ".join(one.test_files) or "none"
        rows.append([one.subject, one.kind, one.date, *commits, str(one.code_lines), tests])
    note = (
        "To try the instructions by hand: check out the commit before a change, "
        "ask the agent to make that change, and judge its work by the change's tests."
    )
    return BriefSection(note, Table("Recent changes that could be test tasks", header, rows))


def _scorecard(brief: Brief) -> BriefSection:
    note = (
        "Fill in a row of `scorecard.csv` for each try, with `passed` as 1 or 0. "
        "`arm` says which instructions the agent gets, `repeat` numbers the tries, "
        "and `regressions` is for what it broke. "
        f"Then `doclift report scorecard.csv --control {brief.arms[0]}` says whether the instructions help."
    )
    shown = [brief.scorecard.columns.index(column) for column in _COLUMNS_SHOWN]
    rows = [[row[position] for position in shown] for row in brief.scorecard.rows]
    table = Table("A scorecard for tries by hand", list(_COLUMNS_SHOWN), rows)
    return BriefSection(note, table, is_a_form=True)
