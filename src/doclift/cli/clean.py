from collections import Counter

from doclift import cache
from doclift.cli.app import new_app
from doclift.cli.output import JsonFlag, show, show_json
from doclift.files import cache_folder
from doclift.limits import MIB

app = new_app()


@app.command()
def clean(as_json: JsonFlag = False) -> None:
    """Empty the cache. Runs, and files in use, are kept."""
    removed, in_use = cache.clean()
    if as_json:
        show_json({"cache": str(cache_folder()), "removed_bytes": removed, "in_use_bytes": in_use})
        return
    if removed:
        show(f"Removed {_sizes(removed)} from {cache_folder()}.")
    if in_use:
        show(f"Kept {_sizes(in_use)}, which a running command uses.")
    if not (removed or in_use):
        show(f"The cache in {cache_folder()} is empty.")


def _sizes(by_kind: Counter[str]) -> str:
    parts = ", ".join(f"{kind} {size / MIB:,.1f}" for kind, size in by_kind.most_common())
    return f"{by_kind.total() / MIB:,.1f} MiB ({parts})"
