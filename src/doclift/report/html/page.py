"""Filling a template. Values are escaped, and the page's policy forbids all but its one script."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from doclift.report import numbers
from doclift.report.safe_text import printable
from doclift.wording import count


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def _with_code(sentence: str) -> Markup:
    """Our sentences put commands between backticks."""
    pieces = printable(sentence).split("`")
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
    spellings = ("confidence", "dollars", "percent", "points", "span", "times")
    environment.filters.update(
        {name: getattr(numbers, name) for name in spellings}, counted=count, code=_with_code
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render(template: str, **values: Any) -> str:
    style, script = (
        files(__package__).joinpath("templates", name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    fingerprint = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        _environment()
        .get_template(template)
        .render(style=Markup(style), script=Markup(script), fingerprint=fingerprint, **values)
    )
