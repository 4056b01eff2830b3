"""Tasks, and reading them from benchmarks' and users' files."""
