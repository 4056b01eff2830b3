"""Choosing one candidate without labels. `tthe.evolution.judge.judges` has the three judges."""
