"""Turning commits into tasks."""
