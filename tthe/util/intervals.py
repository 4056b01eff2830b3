"""What all of our 90% intervals share."""

from functools import cache

from scipy.special import stdtrit

ALPHA = 0.05
"""On each side, so an interval holds 90%, and leaves out 0 just where a one-sided test rejects."""


@cache
def quantile(observations: int) -> float:
    return float(stdtrit(observations - 1, 1 - ALPHA))
