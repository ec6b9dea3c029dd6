"""Turning results into text, JSON, HTML, Markdown and CSV."""
