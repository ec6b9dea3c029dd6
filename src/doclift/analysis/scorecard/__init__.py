"""Analysing a scorecard: a CSV with a row for each trial, from any source (docs/other-tools.md)."""

from doclift.analysis.scorecard.design import analyse_scorecard

__all__ = ["analyse_scorecard"]
