import os
import platform
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.output import JsonFlag, err, show, show_json, tell
from doclift.cli.review import review
from doclift.cli.run import run
from doclift.cli.spending import confirm
from doclift.demo import model
from doclift.demo.folder import configure, lay_out, port_of, spec_for
from doclift.demo.server import SLOTS, serving
from doclift.errors import InputError
from doclift.runner.host import Host
from doclift.sandbox.bwrap import OTHER_KINDS
from doclift.spec.experiment import SandboxSpec

app = new_app()

LIMITS = (
    "This shows how doclift measures, and nothing about real agents. The model is tiny, writes one "
    "function and explores nothing, and the rules and tasks were chosen to show an effect."
)


class DemoSandbox(StrEnum):
    bwrap = "bwrap"
    process = "process"


@app.command()
def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="FOLDER", help="Where to put the example. Default: a new folder here."),
    ] = None,
    as_review: Annotated[bool, typer.Option("--review", help="Show a review of eight rules.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Download and run without asking.")] = False,
    download_only: Annotated[bool, typer.Option("--download-only", help="Only download the model.")] = False,
    sandbox: Annotated[
        DemoSandbox | None,
        typer.Option(metavar="bwrap|process", help="With process, the code runs without a sandbox."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Try doclift on a small local model. It needs no key and costs nothing."""
    model.require_extra()
    if download_only:
        _download_only(yes, as_json)
        return
    folder = folder or Path("doclift-demo-review" if as_review else "doclift-demo")
    spec = spec_for(folder)
    if (sandbox or spec.sandbox.kind) == DemoSandbox.bwrap:
        _require_bwrap()
    show(f"The demo runs {model.NAME} on your CPU for a few minutes, on an example in {folder}.", err)
    _announce_download()
    confirm(yes, "use your disk and CPU")
    _prepare_model()
    experiment = lay_out(folder, for_review=as_review)
    os.environ.pop("OPENAI_API_KEY", None)  # or the gateway would pass it to the local model
    with serving(model.converted_path(), port_of(spec)) as base_url:
        configure(experiment, base_url, sandbox and sandbox.value)
        if as_review:
            # The demo has no logs, and the user's are none of its business.
            review(experiment, logs=[experiment.with_name("tasks")], jobs=SLOTS, yes=True, as_json=as_json)
        else:
            run(experiment, jobs=SLOTS, yes=True, as_json=as_json)
    show(f"\n{LIMITS}\nTo try a real agent, see the comments in {experiment}.", err)


def _require_bwrap() -> None:
    """Before the download, and with a fix that suits the demo."""
    try:
        with Host(SandboxSpec(), Path.cwd(), []):
            pass
    except InputError as error:
        own = error.mend.removesuffix(OTHER_KINDS) if platform.system() == "Linux" else ""
        fix = (
            f"{own}To do without isolation, add `--sandbox process`: "
            "the few lines that the model writes then run as you, and the report says so."
        )
        raise InputError(error.cause, fix) if error.key == "sandbox.kind" else error from None


def _download_only(yes: bool, as_json: bool) -> None:
    if _announce_download():
        confirm(yes, "download a model")
    _prepare_model()
    if as_json:
        show_json({"model": str(model.converted_path())})
    else:
        show(f"The model is ready: {model.converted_path()}")


def _announce_download() -> bool:
    if model.converted_path().exists() or model.downloaded():
        return False
    show(
        f"It will download {model.DOWNLOAD_MB} MB from https://huggingface.co/{model.MODEL} (Apache 2.0) "
        f"into {model.cache_home()}, and keep a converted copy of {model.CONVERTED_MB} MB there.",
        err,
    )
    return True


def _prepare_model() -> None:
    if not model.converted_path().exists():
        source = model.downloaded() or model.download()
        tell("Converting the model for llama.cpp, once.")
        model.store_converted(source)
