"""claw-eval, run from a checkout that the user has."""
