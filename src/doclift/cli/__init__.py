"""The command line: the only code that prints or exits."""

from doclift.cli.app import main

__all__ = ["main"]
