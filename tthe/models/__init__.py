"""Reaching the frozen model: providers, the reply cache, retries and the budget."""
