"""Where state lives."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tthe.errors import BadInput
from tthe.util.values import digest

if TYPE_CHECKING:
    from tthe.experiment import Experiment

HOME, DEFAULT = "TTHE_HOME", ".tthe"
POINTER = ".tthe-home"
"""A file beside an experiment that says where its home is."""
STORE, POSTGRES, REDIS = "TTHE_STORE", "TTHE_POSTGRES", "TTHE_REDIS"


@dataclass(frozen=True)
class Cluster:
    """The servers that machines share. Their URLs may hold passwords, so nothing prints them."""

    postgres: str = field(repr=False)
    """Dagster's history, and the locks and running totals."""
    redis: str = field(repr=False)
    """The queue of runs."""


@dataclass(frozen=True)
class Home:
    root: Path
    shared_store: str | None = None
    cluster: Cluster | None = None

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(_path(os.environ.get(HOME) or DEFAULT), _shared_store(), _cluster())

    @classmethod
    def of(cls, experiment: "Experiment") -> "Home":
        """`$TTHE_HOME`, or else the home that this experiment has used, from whichever folder."""
        home = cls.from_environment()
        if os.environ.get(HOME):
            return home
        folder = experiment.folder
        noted = _noted_home(folder)
        places = [*noted, home.root, *(place / DEFAULT for place in (folder, *folder.parents))]
        root = [*(place for place in places if _holds(place, experiment)), *noted, home.root][0]
        if [root] != noted:
            with suppress(OSError):
                (folder / POINTER).write_bytes(os.fsencode(os.path.relpath(root, folder)))
        return replace(home, root=root)

    @property
    def store(self) -> str:
        """The write-once store, as a path or URL that fsspec opens."""
        return self.shared_store or str(self.root / "store")

    @property
    def state(self) -> Path:
        """Locks and running totals: what changes, and so cannot live in the store."""
        return self.root / "state"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    @property
    def inputs(self) -> Path:
        """A worker's copies of experiments' files, gold included."""
        return self.root / "inputs"

    def start_mark(self, experiment: str) -> Path:
        """Touched by a command that will register the experiment in a moment."""
        return self.state / "starting" / experiment


def cache_folder() -> Path:
    """What can be rebuilt and is shared by all homes, such as task environments."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "tthe"


def receipt_of(path: Path) -> Path:
    """Where it is noted what a command wrote to `path`."""
    return cache_folder() / "written" / digest(str(path.resolve()))


def _noted_home(folder: Path) -> list[Path]:
    try:
        root = (folder / os.fsdecode((folder / POINTER).read_bytes()).strip()).resolve()
    except OSError:
        return []
    return [root] if root.is_dir() else []


def _holds(root: Path, experiment: "Experiment") -> bool:
    """Another folder's experiment may have the same name."""
    try:
        settings = max(root.glob(f"store/experiments/{experiment.name}/settings/[0-9]*.json"))
        return Path(json.loads(settings.read_bytes())["experiment"]["folder"]) == experiment.folder
    except (OSError, ValueError, KeyError):
        return False


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def _shared_store() -> str | None:
    place = os.environ.get(STORE, "").strip()
    if "://" not in place:
        return str(_path(place)) if place else None
    # This URL is printed, and kept in the history.
    if "@" in place or "?" in place or not place.partition("://")[2].strip("/"):
        raise BadInput(
            f"${STORE} must read s3://bucket/folder. Credentials belong in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, and a server's address in AWS_ENDPOINT_URL."
        )
    return place


def _cluster() -> Cluster | None:
    given = {name: os.environ.get(name, "").strip() for name in (STORE, POSTGRES, REDIS)}
    if not (given[POSTGRES] or given[REDIS]):
        return None
    if missing := [f"${name}" for name, value in given.items() if not value]:
        raise BadInput(f"A cluster needs {' and '.join(missing)} as well.")
    if not given[POSTGRES].startswith(("postgresql://", "postgres://")):
        raise BadInput(f"${POSTGRES} must read postgresql://user:password@host:5432/database.")
    if not given[REDIS].startswith(("redis://", "rediss://")):
        raise BadInput(f"${REDIS} must read redis://:password@host:6379/0.")
    return Cluster(given[POSTGRES], given[REDIS])
