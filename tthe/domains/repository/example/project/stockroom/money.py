"""Amounts are whole cents."""


def format_cents(cents):
    return f"${cents // 100}.{cents % 100:02d}"


def split_evenly(cents, people):
    """Shares of a bill."""
    return [cents // people] * people
