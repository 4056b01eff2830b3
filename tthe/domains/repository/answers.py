"""An answer is a diff, under `#` lines that `git apply` and `patch` skip.

Those lines carry the agent's reproduction, so that a judge can run it on another answer, and
notes such as why the diff is empty.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

NOTE, SCRIPT = "# ", "#> "
_PREAMBLE = re.compile(r"(?:#.*(?:\n|\Z))*")
_SECTION = re.compile(r"^(?=diff --git )", re.MULTILINE)
_PATH = re.compile(r'diff --git (?:a/(.*) b/\1$|.* "?b/(.*?)"?$)', re.MULTILINE)

_HASH = {".py", ".pyi", ".pyx", ".sh", ".rb", ".pl", ".r", ".toml", ".yaml", ".yml", ".cfg"}
_SLASH = {".c", ".h", ".cc", ".cpp", ".cs", ".go", ".java", ".kt", ".rs", ".php", ".swift"}
_SLASH |= {".js", ".jsx", ".ts", ".tsx"}
_STRING = r"""("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')"""
_HASH_COMMENT = re.compile(rf"{_STRING}|(?<!\$)(?<!\$\{{)#.*")
_SLASH_COMMENT = re.compile(rf"{_STRING}|//.*|/\*.*?(?:\*/|$)")
LINE_CHARACTERS = 2000


@dataclass(frozen=True)
class Answer:
    patch: str
    reproduction: str = ""
    notes: Sequence[str] = ()

    @classmethod
    def parse(cls, text: str) -> "Answer":
        patch = _PREAMBLE.sub("", text, count=1)
        lines = text[: len(text) - len(patch)].split("\n")
        script = [line.removeprefix(SCRIPT) for line in lines if line.startswith(SCRIPT)]
        notes = tuple(line.removeprefix(NOTE) for line in lines if line.startswith(NOTE))
        # git calls a patch corrupt when its last line has no end.
        ended = patch.removesuffix("\n") + "\n" if patch.strip() else ""
        return cls(ended, "\n".join(script), notes)

    def __str__(self) -> str:
        lines = [NOTE + " ".join(note.split()) for note in self.notes]
        if self.reproduction:
            lines += [SCRIPT + line for line in self.reproduction.split("\n")]
        return "".join(f"{line}\n" for line in lines) + self.patch


@dataclass(frozen=True)
class FileDiff:
    path: str
    text: str

    @property
    def header(self) -> str:
        return re.split(r"\n(?:@@|GIT binary patch)", self.text, maxsplit=1)[0]

    @property
    def is_new(self) -> bool:
        return "\nnew file mode" in self.header

    @property
    def is_deleted(self) -> bool:
        return "\ndeleted file mode" in self.header

    def count(self, sign: str) -> int:
        """Lines added (`+`) or removed (`-`)."""
        return self.text.count(f"\n{sign}", len(self.header))


def file_diffs(patch: str) -> list[FileDiff]:
    """The parts of a diff in git's format."""
    return [
        FileDiff(found[1] or found[2] or "", part)
        for part in _SECTION.split(patch)
        if (found := _PATH.match(part))
    ]


def without_comments(patch: str) -> str:
    """For reading only: hunks no longer add up, and binary data is left out."""
    patch = re.sub(r"(?m)^(GIT binary patch\n)(?:(?!diff --git ).*\n)*", r"\1", patch)
    kept, comment = [], None
    for whole in patch.split("\n"):
        line = whole[:LINE_CHARACTERS]
        if line.startswith("+++ b/"):
            suffix = PurePosixPath(line.split("\t")[0]).suffix.lower()
            comment = _HASH_COMMENT if suffix in _HASH else None
            comment = _SLASH_COMMENT if suffix in _SLASH else comment
        elif line.startswith("+") and comment:
            line = comment.sub(r"\1", line).rstrip()
        if line != "+" and not line.startswith("index "):
            kept.append(line)
    return "\n".join(kept)
