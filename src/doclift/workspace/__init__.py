"""Snapshots of a repository, the edits that make an arm, and the patch that an agent leaves."""
