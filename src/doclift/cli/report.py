from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import RunPath
from doclift.cli.output import JsonFlag, show_all, show_json
from doclift.records.run import Run
from doclift.report.data import json_report
from doclift.report.text import text_report
from doclift.studies.analysis import Analysis, analyse_run

app = new_app()


@app.command()
def report(
    path: RunPath,
    control: Annotated[str | None, typer.Option(metavar="ARM", help="Compare with this arm instead.")] = None,
    outcome: Annotated[
        str | None, typer.Option(metavar="CHECK", help="Compare by this check instead.")
    ] = None,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="Only the tasks with this tag.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Give a run's verdict and its evidence. Another control, outcome or tag makes it exploratory."""
    print_analysis(analyse_run(Run(path), control=control, outcome=outcome, tag=tag), as_json)


def print_analysis(analysis: Analysis, as_json: bool) -> None:
    if as_json:
        show_json(json_report(analysis))
    else:
        show_all(text_report(analysis))
