"""Checking docs pages against the code that really runs."""

from doclift.studies.audit.result import Audit, Contradiction, PageAudit, Quote, read_audit

__all__ = ["Audit", "Contradiction", "PageAudit", "Quote", "read_audit"]
