"""Snippets that use data-science libraries, as in DS-1000."""
