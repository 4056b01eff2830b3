"""Answers that are one label of a list."""

from collections.abc import Iterable
from pathlib import Path

from tthe.domains.evidence import FAILED, Outcome
from tthe.domains.text.content import plain
from tthe.errors import BadInput
from tthe.tasks.spreadsheets import composed
from tthe.util.text_files import read_text


class Labels:
    def __init__(self, listed: Path | Iterable[str]) -> None:
        lines = read_text(listed).splitlines() if isinstance(listed, Path) else listed
        self.names = list(dict.fromkeys(filter(None, (composed(x).strip() for x in lines))))
        if len(self.names) < 2:
            source = listed if isinstance(listed, Path) else "`options.labels`"
            raise BadInput(f"{source} must list at least two labels, one on each line or item.")
        # `IT` and `it` may both be labels, so the exact spelling comes first.
        self._spellings = {plain(name): name for name in reversed(self.names)}
        self._spellings |= {name: name for name in self.names}

    def outcome(self, answer: str) -> Outcome:
        label = self._spellings.get(answer.strip()) or self._spellings.get(plain(answer))
        if label is None:
            return Outcome(key=FAILED, shown="It is none of the labels.")
        return Outcome(key=f"label:{label}", shown="It is one of the labels.")
