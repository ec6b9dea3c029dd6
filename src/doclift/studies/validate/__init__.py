"""Proving, without an agent, that a task can show a difference between arms."""

from doclift.studies.validate.validation import Validation, validate_task, validate_tasks

__all__ = ["Validation", "validate_task", "validate_tasks"]
