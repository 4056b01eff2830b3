"""Proposing harnesses, and the gates that they must pass."""
