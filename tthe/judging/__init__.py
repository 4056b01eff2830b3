"""Choosing one candidate without labels. `tthe.judging.judges` has the three judges."""
