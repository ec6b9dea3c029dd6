from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import Github, RepoPlace
from doclift.cli.output import FINDINGS, JsonFlag, show, show_json, tell
from doclift.errors import InputError
from doclift.git import CommitTree
from doclift.git.repo import split_paths
from doclift.instructions.checkout import Checkout, open_checkout
from doclift.instructions.lint import FileSize, LintFinding
from doclift.instructions.lint import lint as find
from doclift.instructions.lint.sizes import read_size
from doclift.report.findings import findings_github, findings_json, findings_text
from doclift.wording import count

app = new_app()

InstructionsOnly = Annotated[
    bool, typer.Option("--instructions-only", help="Check only what agents load or run.")
]
MaxSize = Annotated[
    str | None,
    typer.Option(metavar="SIZE", help="Report larger instruction files: 200lines, 2000tokens or 8KiB."),
]
BaselinePath = Annotated[Path | None, typer.Option(metavar="FILE", help="Hide the findings that FILE lists.")]
NewBaselinePath = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save today's findings for --baseline.")
]
Against = Annotated[
    str | None, typer.Option(metavar="REV", help="Hide the findings that git revision REV has too.")
]


@app.command()
def lint(
    repo: RepoPlace = ".",
    errors_only: Annotated[bool, typer.Option("--errors-only", help="Hide the warnings.")] = False,
    instructions_only: InstructionsOnly = False,
    max_size: MaxSize = None,
    baseline: BaselinePath = None,
    write_baseline: NewBaselinePath = None,
    against: Against = None,
    github: Github = False,
    as_json: JsonFlag = False,
) -> None:
    """Find mistakes in instruction files and docs. Exits with 1 if there is one."""
    _refuse_together({"--github": github, "--json": as_json})
    _refuse_together({"--write-baseline": write_baseline, "--baseline": baseline})
    _refuse_together({"--write-baseline": write_baseline, "--against": against})
    limit = None if max_size is None else read_size(max_size)
    checkout = open_checkout(repo)
    _warn_if_shallow(checkout)
    findings = find(checkout.tree, checkout.repo, instructions_only=instructions_only, max_size=limit)
    if write_baseline:
        _write(write_baseline, _wanted(findings, errors_only), as_json)
        return
    new = findings
    if against is not None:
        new = _new_since(against, checkout, new, instructions_only, limit)
    if baseline:
        # What is new to one of the two, and known to the other, is known.
        unlisted = _not_listed_in(baseline, findings)
        new = [finding for finding in new if finding in unlisted]
    new = _wanted(new, errors_only)
    known = len(_wanted(findings, errors_only)) - len(new)
    if as_json:
        show_json(findings_json(new, known))
    else:
        show(findings_github(new, known) if github else findings_text(new, known))
    if new:
        raise typer.Exit(FINDINGS)


def _refuse_together(options: dict[str, object]) -> None:
    if all(options.values()):
        raise InputError(f"{' and '.join(options)} cannot be combined", "Use one of them.")


def _warn_if_shallow(checkout: Checkout) -> None:
    if checkout.repo and checkout.repo.text("rev-parse", "--is-shallow-repository") == "true":
        tell(
            "This clone is shallow, so lint cannot see what older commits removed. "
            "Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
        )


def _wanted(findings: list[LintFinding], errors_only: bool) -> list[LintFinding]:
    return [finding for finding in findings if finding.severity == "error" or not errors_only]


def _write(path: Path, findings: list[LintFinding], as_json: bool) -> None:
    from doclift.instructions.lint.baseline import write_baseline  # pydantic would slow every start

    write_baseline(path, findings)
    if as_json:
        show_json(findings_json([], known=len(findings)))
    else:
        show(f"Wrote {count(len(findings), 'finding')} to {path}. Commit it, and pass it as --baseline.")


def _not_listed_in(path: Path, findings: list[LintFinding]) -> set[LintFinding]:
    from doclift.instructions.lint.baseline import read_baseline

    return set(read_baseline(path).new_findings(findings))


def _new_since(
    revision: str,
    checkout: Checkout,
    findings: list[LintFinding],
    instructions_only: bool,
    limit: FileSize | None,
) -> list[LintFinding]:
    from doclift.instructions.lint.baseline import Baseline, entry_of

    if not checkout.repo:
        raise InputError("--against needs a git repository", "Use --baseline.", file=checkout.tree.root)
    tree = CommitTree(checkout.repo, revision)
    if not findings:
        return []
    earlier = find(tree, checkout.repo, tree.commit, instructions_only=instructions_only, max_size=limit)
    fields = split_paths(
        checkout.repo.run("diff-index", "-z", "-M", "--name-status", "--diff-filter=R", tree.commit)
    )
    renamed = dict(zip(fields[1::3], fields[2::3], strict=True))
    entries = [entry._replace(file=renamed.get(entry.file, entry.file)) for entry in map(entry_of, earlier)]
    return Baseline(entries).new_findings(findings)
