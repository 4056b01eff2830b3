"""A harness as a value: its files, and what must be installed to run them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tthe.errors import BadInput
from tthe.util.attachments import detached
from tthe.util.text_files import read_text
from tthe.util.values import canonical, sha256

MAIN = "harness.py"
NOTES = "notes.md"
EXAMPLES = "examples.jsonl"
NEAREST = "nearest.py"
SUFFIXES = {".py", ".md", ".txt", ".json", ".jsonl"}
LINE_CHARACTERS = 120
"""A longer line counts as several, so that joining lines does not make code short."""


@dataclass(frozen=True, eq=False)
class Harness:
    files: Mapping[str, str]
    """Text by relative path."""
    requirements: str = ""

    @classmethod
    def of(cls, source: str) -> "Harness":
        return cls({MAIN: source})

    @classmethod
    def read(cls, path: Path) -> "Harness":
        """A file that defines `solve`, or a folder with a `harness.py` that does."""
        if not path.is_dir():
            source, others = detached(read_text(path))
            return cls({**others, MAIN: source})
        if not (path / MAIN).is_file():
            raise BadInput(f"{path} is not a harness: it has no {MAIN}.")
        own = (file for file in sorted(path.iterdir()) if file.suffix in SUFFIXES)
        return cls({file.name: read_text(file) for file in own if not file.name.startswith(".")})

    def write(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())

    @property
    def is_one_file(self) -> bool:
        return list(self.files) == [MAIN] and not self.requirements

    @cached_property
    def manifest(self) -> str:
        hashes = {name: sha256(text) for name, text in self.files.items()}
        return canonical({"files": hashes, "requirements": self.requirements})

    @cached_property
    def key(self) -> str:
        return sha256(self.files[MAIN] if self.is_one_file else self.manifest)

    @property
    def code(self) -> dict[str, str]:
        """What people and proposers write: all but the examples, and our code that reads them."""
        return {k: v for k, v in sorted(self.files.items()) if k not in (EXAMPLES, NEAREST)}

    @property
    def lines(self) -> int:
        """Without the notes, which have their own bound."""
        lines = (line for k, text in self.code.items() if k != NOTES for line in text.splitlines())
        return sum(1 + len(line) // LINE_CHARACTERS for line in lines)

    def edited(self, changes: Mapping[str, str | None]) -> "Harness":
        """None deletes a file."""
        files = {**self.files, **changes}
        return replace(self, files={k: v for k, v in files.items() if v is not None})

    def listing(self) -> str:
        """The code as one text, for reading."""
        if list(self.code) == [MAIN]:
            return self.files[MAIN]
        return "\n".join(f"# ==> {name} <==\n{text}" for name, text in self.code.items())
