from pathlib import Path
from typing import Annotated

import typer

from doclift.authoring.mine import mining
from doclift.authoring.mine.report import mining_advice, mining_json, mining_text
from doclift.cli.app import new_app
from doclift.cli.options import DEFAULT_JOBS, AgentName, ExperimentPath, Markdown, Out, Wait, Yes
from doclift.cli.output import JsonFlag, show_all, show_json, tell
from doclift.cli.results import check_targets, tell_page, write_target
from doclift.cli.spending import Terminal, exit_if_blocked, exit_if_halted, print_result
from doclift.errors import InputError
from doclift.runner.active_run import RunOptions
from doclift.runner.prepared import prepare
from doclift.runner.study import run_study
from doclift.spec.load import DEFAULT_EXPERIMENT, LoadedExperiment, load_experiment
from doclift.studies.rewrite.drafts import mined_drafts
from doclift.studies.rewrite.study import RewriteStudy, tasks_to_mine

app = new_app()


@app.command()
def mine(
    path: ExperimentPath = DEFAULT_EXPERIMENT,
    commit: Annotated[list[str] | None, typer.Option(metavar="SHA", help="Try only this commit.")] = None,
    test: Annotated[
        str | None,
        typer.Option(metavar="CMD", help="The command that runs {tests} and writes {junit}."),
    ] = None,
    count: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Add N tasks.")
    ] = mining.DEFAULT_COUNT,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=1, max=512, metavar="N", help="Try N commits at a time.")
    ] = DEFAULT_JOBS,
    rewrite: Annotated[
        bool, typer.Option("--rewrite", help="Then pay a model to write clearer prompts.")
    ] = False,
    agent: AgentName = None,
    out: Out = None,
    yes: Yes = False,
    wait: Wait = False,
    markdown: Markdown = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn commits that change code and tests into tasks. Only --rewrite costs money."""
    if (agent or out or wait or markdown) and not rewrite:
        raise InputError("--agent, --out, --wait and --markdown are for rewriting prompts", "Add --rewrite.")
    check_targets(path, markdown)
    experiment = load_experiment(path, need_tasks=False)
    agent = agent or next(iter(experiment.spec.agents))
    with prepare(experiment, tell) as prepared:
        if rewrite:
            count = tasks_to_mine(prepared, agent, count, out)
        mined = mining.mine(prepared, revisions=commit or [], test_command=test, count=count, jobs=jobs)
    if rewrite and mined.stopped != "interrupted":
        experiment = load_experiment(path, need_tasks=False)
        if mined_drafts(experiment):
            _rewrite(
                experiment, mined, agent, RunOptions(out, jobs, wait), markdown, yes=yes, as_json=as_json
            )
            return
    if as_json:
        show_json(mining_json(mined))
        tell(mining_advice(mined))
    else:
        show_all(mining_text(mined))
    if mined.stopped == "interrupted":
        raise KeyboardInterrupt


def _rewrite(
    experiment: LoadedExperiment,
    mined: mining.Mined,
    agent: str,
    options: RunOptions,
    markdown: Path | None,
    *,
    yes: bool,
    as_json: bool,
) -> None:
    if mined.wanted and not as_json:
        show_all(mining_text(mined))
    with prepare(experiment, tell, [options.out] if options.out else []) as prepared:
        result = run_study(RewriteStudy(prepared, mined_drafts(experiment), agent), options, Terminal(yes))
    if as_json:
        show_json(mining_json(mined) | result.report.json())
        tell_page(result.run)
    else:
        print_result(result, as_json=False)
    write_target(markdown, result.report.markdown)
    exit_if_halted(result.halt)
    exit_if_blocked(result.report)
