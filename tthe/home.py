"""Where state lives."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("TTHE_HOME") or ".tthe").expanduser().resolve())

    @property
    def store(self) -> str:
        """The write-once store, as a path or URL that fsspec opens."""
        return str(self.root / "store")

    @property
    def state(self) -> Path:
        """Locks and running totals: what changes, and so cannot live in the store."""
        return self.root / "state"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"


def cache_folder() -> Path:
    """What can be rebuilt and is shared by all homes, such as task environments."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "tthe"
