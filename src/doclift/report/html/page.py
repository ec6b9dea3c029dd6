"""Filling a template. Values are escaped, and the page's policy forbids all but its one script."""

import base64
import hashlib
import re
from collections import Counter
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from doclift.records.run import Run
from doclift.report import numbers
from doclift.report.html.marks import trial_address
from doclift.report.html.terms import Terms
from doclift.report.safe_text import printable
from doclift.report.summary import Summary
from doclift.report.words import OUTCOMES
from doclift.wording import count

# In the order in which they are joined: a later one builds on those before it.
_STYLES = ("base", "summary", "charts", "tables", "marks", "file", "trial", "print")
_SCRIPTS = (
    "elements",
    "addresses",
    "marks",
    "patch",
    "printing",
    "trial_data",
    "differences",
    "trial_view",
    "dialog",
)


class _Anchors:
    """Gives each section of a page an address of its own, made from its title."""

    def __init__(self) -> None:
        self._used = Counter({"patch": 1, "summary": 1, "trial-data": 1, "opened": 1})

    def __call__(self, title: str) -> str:
        name = "-".join(re.findall(r"[^\W_]+", printable(title).lower())[:6]) or "section"
        self._used[name] += 1
        return name if self._used[name] == 1 else f"{name}-{self._used[name]}"


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def _without_local_paths(sentence: str, run: Run) -> str:
    """A page is read on other machines, so the run and its files go by their names alone."""
    for folder in (run.path.resolve(), run.path.absolute(), run.path):
        if len(folder.parts) > 1:
            sentence = sentence.replace(f"{folder}/", "").replace(str(folder), run.path.resolve().name)
    experiment = Path(run.plan.source).parent
    return sentence.replace(f"{experiment}/", f"{experiment.name}/") if experiment.name else sentence


@pass_context
def _sentence(context: Context, sentence: str) -> Markup:
    """Mark up the commands that our sentences put between backticks."""
    if run := context.get("run"):
        sentence = _without_local_paths(sentence, run)
    pieces = printable(sentence).split("`")
    if len(pieces) % 2 == 0:  # a stray backtick, from a text that was cut short
        pieces[-2:] = ["`".join(pieces[-2:])]
    return Markup().join(
        Markup("<code>%s</code>") % piece if position % 2 else piece for position, piece in enumerate(pieces)
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=count,
        dollars=numbers.dollars,
        percent=numbers.percent,
        printable=printable,
        sentence=_sentence,
        span=numbers.span,
        trial_address=trial_address,
    )
    environment.globals["outcome_words"] = OUTCOMES
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _joined(folder: str, names: tuple[str, ...], suffix: str) -> str:
    package = files(__package__)
    return "\n".join(package.joinpath(folder, name + suffix).read_text("utf-8") for name in names)


def render(template: str, summary: Summary, run: Run | None, **values: Any) -> str:
    """Fill a template, with the style sheets and the scripts inside the page."""
    script = '"use strict";\n' + _joined("scripts", _SCRIPTS, ".js")
    page = _environment().get_template(template)
    return page.render(
        summary=summary,
        run=run,
        anchor=_Anchors(),
        terms=Terms(),
        style=Markup(_joined("styles", _STYLES, ".css")),
        script=Markup(script),
        fingerprint=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
