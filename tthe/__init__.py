"""Test-Time Harness Evolution: improve an agent's harness from its own traces, without labels."""

__version__ = "0.1.0"
