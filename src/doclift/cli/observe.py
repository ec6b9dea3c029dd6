import gc
from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import AnyFolder, Logs, RepoPlace
from doclift.cli.output import JsonFlag, show, show_json
from doclift.instructions.checkout import open_checkout
from doclift.observe import Observation, ObserveOptions
from doclift.observe import observe as observe_logs
from doclift.observe.report import observation_json, observation_parts
from doclift.report.table import Table
from doclift.spec.rules import DEFAULT_RULES, load_rules

app = new_app()


@app.command()
def observe(
    repo: RepoPlace = ".",
    logs: Logs = None,
    any_folder: AnyFolder = False,
    days: Annotated[
        int | None, typer.Option(min=1, max=100_000, metavar="N", help="Read only the last N days.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Count how often your agents followed each rule, from their own logs."""
    checkout = open_checkout(repo)
    rules = load_rules(checkout.tree.root / DEFAULT_RULES)
    gc.freeze()  # or the collector would go through every module again and again
    gc.set_threshold(20_000)
    found = observe_logs(checkout, rules, ObserveOptions(logs or (), any_folder, days))
    if as_json:
        show_json(observation_json(found))
    else:
        _print(found)


def _print(found: Observation) -> None:
    from doclift.report.terminal import draw  # slow to import

    for position, part in enumerate(observation_parts(found)):
        if isinstance(part, Table):
            show(draw(part))
        else:
            show(f"\n{part}" if position else part)
