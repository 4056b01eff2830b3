"""The change from one set of files to another, as a patch that `git apply` takes.

It has no `diff --git` lines. With them, git reads the paths from the repository's root, and in an
agent's subfolder would skip every file without a word.
"""

import difflib
import json
import re
from collections.abc import Iterator, Mapping


def patch(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    names = sorted({*before, *after})
    return "".join(line for n in names for line in _file(n, before.get(n), after.get(n)))


def _file(name: str, old: str | None, new: str | None) -> Iterator[str]:
    if old is None and new == "":
        new = "\n"  # The format cannot create an empty file.
    left, right = _heading(f"a/{name}", old), _heading(f"b/{name}", new)
    for line in difflib.unified_diff(_lines(old), _lines(new), left, right):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _heading(path: str, text: str | None) -> str:
    if text is None:
        return "/dev/null"
    return json.dumps(path, ensure_ascii=False) if re.search(r'[\s"\\]', path) else path


def _lines(text: str | None) -> list[str]:
    """Only a line feed ends a line for git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text or "")
