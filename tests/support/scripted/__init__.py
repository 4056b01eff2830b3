"""A model endpoint whose replies come from a function. It tests plumbing, never accuracy."""
