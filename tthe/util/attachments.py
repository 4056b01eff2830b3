"""Further text files inside one Python file, as comments at its end."""

import json
import re
from collections.abc import Mapping

from tthe.errors import BadInput

MARK = "# Files that belong to this harness. Each line is a JSON string, and tthe reads them back."
HEADING = "# file "
PATH = re.compile(r"\w[^/\\]*(/\w[^/\\]*)*")


def attached(source: str, files: Mapping[str, str]) -> str:
    if not files and MARK not in source:
        return source
    lines = [source, MARK]
    for name, text in sorted(files.items()):
        lines.append(HEADING + json.dumps(name))
        lines += [f"# {json.dumps(line, ensure_ascii=False)}" for line in text.splitlines(True)]
    return "\n".join(lines) + "\n"


def detached(text: str) -> tuple[str, dict[str, str]]:
    """The source and its files. A checkout may have changed the line ends."""
    source, mark, rest = text.rpartition("\n" + MARK)
    if not mark:
        return text, {}
    files: dict[str, list[str]] = {}
    lines: list[str] | None = None
    for line in filter(str.strip, rest.split("\n")):
        value = _string(line.removeprefix(HEADING).removeprefix("#"))
        if value is not None and line.startswith(HEADING) and PATH.fullmatch(value):
            lines = files.setdefault(value, [])
        elif value is not None and lines is not None and not line.startswith(HEADING):
            lines.append(value)
        else:
            raise BadInput(f"Among the files at the harness's end, this is damaged: {line[:80]}")
    return source, {name: "".join(parts) for name, parts in files.items()}


def _string(text: str) -> str | None:
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, str) else None
