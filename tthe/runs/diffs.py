"""The difference between two stored harnesses' code."""

import difflib

from tthe.harness.files import MAIN
from tthe.harness.stored import cached_harness
from tthe.store.store import Store


def harness_diff(store: Store, before: str, after: str) -> str:
    old, new = (cached_harness(store, key).code for key in (before, after))
    lines: list[str] = []
    for name in sorted(old | new):
        was, now = (files.get(name, "").splitlines() for files in (old, new))
        left, right = (
            key[:12] if name == MAIN else f"{key[:12]}/{name}" for key in (before, after)
        )
        lines += difflib.unified_diff(was, now, left, right, lineterm="")
    return "\n".join(lines)
