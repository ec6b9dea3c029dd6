from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import (
    AgentName,
    ExperimentOption,
    Github,
    PaidOptions,
    with_paid_options,
)
from doclift.cli.output import FINDINGS, show, tell
from doclift.cli.results import print_report, tell_page, write_target
from doclift.cli.spending import carry_out, exit_if_blocked, exit_if_halted
from doclift.errors import InputError
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.studies.audit.report import AuditReport, audit_github
from doclift.studies.audit.result import Audit
from doclift.studies.audit.study import AuditStudy

app = new_app()


@app.command()
@with_paid_options
def audit(
    pages: Annotated[
        list[str] | None,
        typer.Argument(metavar="PAGES", help="Files, folders or patterns. Default: READMEs and docs."),
    ] = None,
    experiment: ExperimentOption = DEFAULT_EXPERIMENT,
    agent: AgentName = None,
    changed: Annotated[
        str | None, typer.Option(metavar="REV", help="Check only pages whose text or code changed since REV.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not reuse earlier answers.")] = False,
    github: Github = False,
    *,
    paid: PaidOptions,
) -> None:
    """Find docs that disagree with the code. Exits with 1 if there are any."""
    if github and paid.as_json:
        raise InputError("--github and --json cannot be combined", "Use one of them.")
    with prepare(load_experiment(experiment, need_tasks=False), tell, paid.private) as prepared:
        study = AuditStudy(prepared, pages or [], agent, changed=changed, fresh=fresh)
        if not study.pages:
            _print(AuditReport(Audit([], study.agent, study.commit)), github, paid)
            return
        result = carry_out(study, paid)
    _print(result.report, github, paid)
    tell_page(result.run)
    exit_if_halted(result.halt)
    if not result.report.audit.with_verdict("mismatch"):
        exit_if_blocked(result.report)
        return
    if result.report.blocked_words:
        tell(f"Incomplete: {result.report.blocked_words}")
    raise typer.Exit(FINDINGS)


def _print(report: AuditReport, github: bool, paid: PaidOptions) -> None:
    if github:
        show(audit_github(report.audit))
    else:
        print_report(report, paid.as_json)
    write_target(paid.markdown, report.markdown)
