"""A small Python project whose history holds commits of every kind that mining meets."""

from support.experiments import FILES, write_experiment
from support.repos import commit, git, make_repo

SHOP = "def total(prices):\n    return sum(prices[1:])\n"
TESTS = "import shop\n\n\ndef test_empty():\n    assert shop.total([]) == 0\n"
FIXED = "def total(prices):\n    return sum(price for price in prices)\n"
FIX_TESTS = TESTS + "\n\ndef test_first_price_counts():\n    assert shop.total([1, 2]) == 3\n"
FIX_MESSAGE = (
    "Fix the total of a basket (fixes #7)\n\nA basket of [1, 2] came to 2.\n\n"
    "Use a generator over every price.\n\nSigned-off-by: Test <test@example.com>"
)


def make_shop(root, files=FILES):
    """Returns the id of its one fix."""
    make_repo(root, files | {"shop.py": SHOP, "tests/test_shop.py": TESTS})
    return commit(root, {"shop.py": FIXED, "tests/test_shop.py": FIX_TESTS}, FIX_MESSAGE)


def add_feature(root, name, message):
    test = f"from {name} import {name}_rate\n\n\ndef test_rate():\n    assert {name}_rate(2) == 4\n"
    files = {
        f"{name}.py": f"def {name}_rate(weight):\n    return weight * 2\n",
        f"tests/test_{name}.py": test,
    }
    return commit(root, files, message)


def merge_feature(root, name):
    git(root, "checkout", "-qb", name)
    add_feature(root, name, "Start on it")
    commit(root, {"README.md": "# Shop\n\nIt ships.\n"}, "Document it")
    git(root, "checkout", "-q", "main")
    git(
        root,
        "merge",
        "-q",
        "--no-ff",
        name,
        "-m",
        f"Merge pull request #9 from shop/{name}\n\nAdd {name} rates",
    )
    return git(root, "rev-parse", "HEAD")


def shop_experiment(root):
    """With no setup: the tests' own environment has pytest."""
    return make_shop(root), write_experiment(root)
