"""Resolving issues in a repository: SWE-bench, or the user's own."""
