from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import (
    AgentName,
    OwnExperiment,
    PaidOptions,
    RepoPlace,
    with_paid_options,
)
from doclift.cli.output import show_all, show_json, tell
from doclift.errors import InputError
from doclift.instructions.catalog import catalog
from doclift.instructions.checkout import open_checkout
from doclift.records.plan import FORMAT
from doclift.report.outline import outline_text
from doclift.spec.rules import DEFAULT_RULES, RULES_FILE, load_rules
from doclift.studies.rules.listing import rule_rows, rules_outline

app = new_app()


@app.command()
@with_paid_options
def rules(
    repo: RepoPlace = ".",
    write: Annotated[
        bool, typer.Option("--write", help="Pay a model to write a check for each rule.")
    ] = False,
    experiment: OwnExperiment = None,
    agent: AgentName = None,
    *,
    paid: PaidOptions,
) -> None:
    """List the rules of all instruction files. Only --write costs money."""
    if not write:
        if agent or paid.out or paid.wait:
            raise InputError("--agent, --out and --wait are for writing checks", "Add --write.")
        if paid.markdown:
            raise InputError("--markdown is for the report on written checks", "Add --write.")
        _list(repo, experiment, paid.as_json)
        return
    # Imported here, so that the free list starts quickly.
    from doclift.authoring.init.start import find_or_start
    from doclift.cli.spending import carry_out, conclude
    from doclift.runner.prepared import prepare
    from doclift.spec.load import load_experiment
    from doclift.studies.rules.study import RulesStudy

    loaded = load_experiment(experiment or find_or_start(repo, tell), need_tasks=False)
    with prepare(loaded, tell, paid.private) as prepared:
        study = RulesStudy(prepared, loaded.own_repo(), agent or next(iter(loaded.spec.agents)))
        result = carry_out(study, paid)
    conclude(result, paid)


def _list(repo: str, experiment: Path | None, as_json: bool) -> None:
    tree = open_checkout(repo).tree
    path = experiment.with_name(RULES_FILE) if experiment else tree.root / DEFAULT_RULES
    listed = catalog(tree, load_rules(path))
    rows = rule_rows(listed)
    orphans = [entry.name for entry in listed.orphans]
    if as_json:
        show_json({"format": FORMAT, "rules": [row.model_dump() for row in rows], "orphans": orphans})
    else:
        show_all(outline_text(rules_outline(rows, orphans)))
