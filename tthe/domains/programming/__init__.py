"""Programming problems with public and hidden tests, as in LiveCodeBench."""
