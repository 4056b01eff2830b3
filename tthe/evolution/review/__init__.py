"""Review: the judge rules on answers, and its rulings add up to cases."""

from tthe.evolution.review.cases import rule_on

__all__ = ["rule_on"]
