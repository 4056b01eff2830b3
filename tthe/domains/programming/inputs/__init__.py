"""Inputs generated from a task alone: its input format, public tests and stated constraints."""
