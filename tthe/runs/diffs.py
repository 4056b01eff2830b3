"""The difference between two stored harnesses."""

import difflib

from tthe.store.store import Store


def harness_diff(store: Store, before: str, after: str) -> str:
    old, new = (store.harnesses.get(key).splitlines() for key in (before, after))
    return "\n".join(difflib.unified_diff(old, new, before[:12], after[:12], lineterm=""))
