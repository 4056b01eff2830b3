"""Finding a run or a study in the store, by its experiment file or by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.experiment.section import NAME_PATTERN
from tthe.experiment_file import load_experiment
from tthe.runs.registration import find_registration, registered_names
from tthe.store.files import Files
from tthe.store.store import Store
from tthe.study.plan import find_plan


@dataclass(frozen=True)
class Subject:
    store: Store
    name: str
    is_study: bool
    runs: list[str]
    """A study's runs, then any plain run of the same name."""
    settings: Experiment | None
    """As the file has them now, where a file was named."""

    def narrowed(self, run: str | None) -> "Subject":
        if run is None:
            return self
        found = [name for name in self.runs if name in (run, f"{self.name}.{run}")]
        if not found:
            raise BadInput(f"`{self.name}` has no run `{run}`. It has {', '.join(self.runs)}.")
        return replace(self, name=found[0], is_study=False, runs=found[:1])

    def sole_run(self) -> str:
        if self.name in self.runs:
            return self.name
        if len(self.runs) != 1:
            raise BadInput(f"`{self.name}` is a study. Add --run, one of {', '.join(self.runs)}.")
        return self.runs[0]


def find_subject(wanted: str | Path, url: str, overrides: Sequence[str] = ()) -> Subject:
    """A file wins over a name, unless only the name has results."""
    path, name = Path(wanted), str(wanted)
    is_name = re.fullmatch(NAME_PATTERN, name) is not None
    is_file = path.is_file() or (path / "experiment.toml").is_file()
    reads_file = is_file or not is_name or path.suffix == ".toml"
    settings = load_experiment(path, overrides) if reads_file else None
    if overrides and not settings:
        raise BadInput(f"--set changes an experiment file, and there is no file `{name}`.")
    # Opening a store would create it.
    if Files(url).read("format.json") is None:
        raise BadInput(f"There is no store at {url}. Run an experiment first, or set TTHE_HOME.")
    store = Store(url)
    if settings and (found := _named(store, settings.name, settings)):
        return found
    if is_name and not overrides and (found := _named(store, name, None)):
        return found
    known = sorted({*registered_names(store), *store.files.names("studies")})
    raise BadInput(
        f"The store at {url} has no experiment or study `{settings.name if settings else name}`. "
        + (f"It has {', '.join(known[:20])}." if known else "Start one with `tthe run`.")
    )


def _named(store: Store, name: str, settings: Experiment | None) -> Subject | None:
    plan = find_plan(store, name)
    names = [*(plan.experiments if plan else ()), name]
    runs = [run for run in names if find_registration(store, run)]
    return Subject(store, name, plan is not None, runs, settings) if runs else None
