"""Reports as single pages that load nothing (docs/reports.md)."""
