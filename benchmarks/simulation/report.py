"""Markdown tables, printed row by row, and the targets that they met or missed."""


class Report:
    def __init__(self) -> None:
        self._targets: list[tuple[bool, str]] = []

    def table(self, title: str, *columns: str) -> None:
        print(f"\n{title}\n")
        self.row(*columns)
        print("|---" * len(columns) + "|")

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def at_most(self, name: str, value: float, limit: float) -> None:
        self._targets.append((value <= limit, f"{name}: {value:.4g}, at most {limit:.4g}"))

    def at_least(self, name: str, value: float, limit: float) -> None:
        self._targets.append((value >= limit, f"{name}: {value:.4g}, at least {limit:.4g}"))

    def finish(self) -> int:
        """The exit status."""
        print()
        for met, text in self._targets:
            print("met   " if met else "MISSED", text)
        return 0 if all(met for met, _ in self._targets) else 1
