"""Free work in sandboxes, several at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from doclift.runner.bench import Bench

Item = TypeVar("Item")
Made = TypeVar("Made")


def in_parallel(bench: Bench, make: Callable[[Item], Made], items: Iterable[Item], jobs: int) -> list[Made]:
    """In the order of `items`. An error or Ctrl-C ends the checks that are running."""
    if jobs == 1:
        return [make(item) for item in items]
    with ThreadPoolExecutor(jobs) as pool:
        try:
            return list(pool.map(make, items))
        except BaseException:
            bench.rig.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise
