"""Checks: deciding whether what an agent left does the task."""
