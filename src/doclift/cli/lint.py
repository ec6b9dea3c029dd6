from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import Github, RepoPlace
from doclift.cli.output import FINDINGS, JsonFlag, show, show_json
from doclift.errors import InputError
from doclift.instructions.checkout import open_checkout
from doclift.instructions.lint import lint as find
from doclift.report.findings import findings_github, findings_json, findings_text

app = new_app()


@app.command()
def lint(
    repo: RepoPlace = ".",
    errors_only: Annotated[bool, typer.Option("--errors-only", help="Leave out the warnings.")] = False,
    github: Github = False,
    as_json: JsonFlag = False,
) -> None:
    """Find what is wrong in instructions and docs. Exits with status 1 if there is a finding."""
    if github and as_json:
        raise InputError("--github and --json cannot be combined", "Use one of them.")
    checkout = open_checkout(repo)
    findings = [
        found for found in find(checkout.tree, checkout.repo) if found.severity == "error" or not errors_only
    ]
    if as_json:
        show_json(findings_json(findings))
    else:
        show(findings_github(findings) if github else findings_text(findings))
    if findings:
        raise typer.Exit(FINDINGS)
