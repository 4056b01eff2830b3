"""The loop: observe, propose, judge, commit. `tthe.evolution.steps` reads like the method."""
