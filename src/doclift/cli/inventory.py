from doclift.cli.app import new_app
from doclift.cli.options import RepoPlace
from doclift.cli.output import JsonFlag, show, show_json
from doclift.instructions.checkout import open_checkout
from doclift.instructions.inventory import inventory as take_inventory
from doclift.report.inventory import inventory_json, inventory_text

app = new_app()


@app.command()
def inventory(
    repo: RepoPlace = ".",
    as_json: JsonFlag = False,
) -> None:
    """List the instruction files, their sizes, and when each agent loads them."""
    checkout = open_checkout(repo)
    found = take_inventory(checkout.tree, checkout.above)
    if as_json:
        show_json(inventory_json(found))
    else:
        show(inventory_text(found))
