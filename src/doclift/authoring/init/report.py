"""The brief as Markdown, HTML, JSON and a blank scorecard, and what `init` says of its work."""

import csv
import io
import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from doclift.authoring.init.brief import Brief
from doclift.authoring.init.sections import brief_sections, brief_summary
from doclift.authoring.init.start import EXPERIMENT, InitResult
from doclift.report.html.page import render
from doclift.report.inventory import inventory_json
from doclift.report.safe_text import markdown_sentences, markdown_text, printable
from doclift.report.table import Table
from doclift.spec.load import DEFAULT_EXPERIMENT


def brief_files(brief: Brief) -> dict[str, str]:
    """The brief in each format, by its name in the experiment's folder."""
    scorecard = io.StringIO()
    csv.writer(scorecard, lineterminator="\n").writerows([brief.scorecard.columns, *brief.scorecard.rows])
    return {
        "brief.md": brief_markdown(brief),
        "brief.html": brief_page(brief),
        "brief.json": json.dumps(brief_json(brief), indent=2) + "\n",
        "scorecard.csv": scorecard.getvalue(),
    }


def brief_page(brief: Brief) -> str:
    return render("brief.html", brief_summary(brief), None, brief=brief, sections=brief_sections(brief))


def brief_json(brief: Brief) -> dict[str, Any]:
    return {"format": 1} | asdict(brief) | {"inventory": inventory_json(brief.inventory)}


def brief_markdown(brief: Brief) -> str:
    summary = brief_summary(brief)
    blocks = [f"# {markdown_text(summary.title)}"]
    for heading, text in summary.parts.items():
        blocks += [f"## {heading}", *map(markdown_sentences, text.split("\n"))]
    for section in brief_sections(brief):
        blocks += [f"## {section.table.title}", section.note, _table(section.table)]
    blocks += _texts(brief)
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> str:
    lines = [table.header, ["---"] * len(table.header)]
    lines += [[markdown_text(cell) for cell in row] for row in table.rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _texts(brief: Brief) -> Iterator[str]:
    if brief.instructions:
        yield "## Instructions"
        yield (
            "A fingerprint is a code that changes whenever the text does. "
            f"That of all these files is `{brief.fingerprint}`, and results hold for that text alone."
        )
    for file in brief.instructions:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", file.text))])
        yield f"### {markdown_text(file.path)}\n\nFingerprint `{file.fingerprint}`."
        yield f"{fence}text\n{printable(file.text).rstrip()}\n{fence}"


def start_json(start: InitResult, written: list[str]) -> dict[str, Any]:
    return {
        "experiment": str(start.folder.absolute() / EXPERIMENT),
        "written": [str(start.folder.absolute() / name) for name in written],
        "agent": start.agent,
        "model": start.model,
        "tools": [
            {"language": s.language, "installer": s.installer, "runner": s.runner} for s in start.stacks
        ],
        "notes": start.notes,
        "brief": brief_json(start.brief),
    }


def start_text(start: InitResult, written: list[str], kept: list[str]) -> str:
    path = os.path.relpath(start.folder / EXPERIMENT)
    named = "" if path == str(DEFAULT_EXPERIMENT) else f" {shlex.quote(path)}"
    tools = "; ".join(f"{s.language.capitalize()} with {s.installer} and {s.runner}" for s in start.stacks)
    first, *others = (f'"{arm}"' for arm in start.brief.arms)
    found = [
        f"Agent   {start.agent} ({start.model})",
        f"Tests   {tools or 'none found'}",
        f"Compare {', '.join(others)} against {first} (these conditions are called arms)",
        f"Wrote   {', '.join(written)} in {os.path.relpath(start.folder)}",
    ]
    if kept:
        found.append(f"Kept    {', '.join(kept)}, which were there")
    steps = {
        "mine": "turn commits into tasks",
        "validate": "check that each task can be solved, and can be failed",
        "plan": "see what a run would cost",
    }
    width = len(f"doclift validate{named}") + 3
    following = ["  " + f"doclift {command}{named}".ljust(width) + why for command, why in steps.items()]
    paragraphs = [found, [f"Note: {note}" for note in start.notes], ["Next, all for free:", *following]]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
