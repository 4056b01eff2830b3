"""The gain on unseen tasks, with a real solver and no labels. `python -m benchmarks.gain -h`."""
