"""Finding a run or a study in the store, by its experiment file or by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.experiment.section import NAME_PATTERN
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.runs.registration import find_registration, read_registration, registered_names
from tthe.store.files import Files
from tthe.store.store import Store
from tthe.study.plan import find_plan


@dataclass(frozen=True)
class Subject:
    home: Home
    store: Store
    name: str
    is_study: bool
    runs: list[str]
    """A study's runs, then any plain run of the same name."""
    settings: Experiment | None
    """As the file has them now, where a file was named."""
    wanted: list[str]
    """The words that name it on a command line."""

    @cached_property
    def experiment(self) -> Experiment:
        """Of a single run. A study's run takes only the prices from the file."""
        if self.settings and self.settings.name == self.name:
            return self.settings
        stored = read_registration(self.store, self.name).experiment
        if not (self.settings and (prices := self.settings.budget.prices)):
            return stored
        budget = stored.budget.model_copy(update={"prices": prices})
        return stored.model_copy(update={"budget": budget})

    def narrowed(self, run: str | None) -> "Subject":
        if run is None:
            return self
        found = [name for name in self.runs if name in (run, f"{self.name}.{run}")]
        if not found:
            raise BadInput(f"`{self.name}` has no run `{run}`. It has {', '.join(self.runs)}.")
        wanted = self.wanted if found[0] == self.name else found[:1]
        return replace(self, name=found[0], is_study=False, runs=found[:1], wanted=wanted)

    def sole_run(self) -> str:
        if self.name in self.runs:
            return self.name
        if len(self.runs) != 1:
            raise BadInput(f"`{self.name}` is a study. Add --run, one of {', '.join(self.runs)}.")
        return self.runs[0]


def command_words(wanted: str, overrides: Sequence[str]) -> list[str]:
    return [wanted, *(word for override in overrides for word in ("--set", override))]


def run_subject(home: Home, experiment: Experiment, wanted: Sequence[str]) -> Subject:
    name = experiment.name
    return Subject(home, Store(home.store), name, False, [name], experiment, list(wanted))


def find_subject(
    wanted: str | Path, overrides: Sequence[str] = (), home: Home | None = None
) -> Subject:
    """A file wins over a name, unless only the name has results."""
    path, name = Path(wanted), str(wanted)
    is_name = re.fullmatch(NAME_PATTERN, name) is not None
    is_file = path.is_file() or (path / "experiment.toml").is_file()
    reads_file = is_file or not is_name or path.suffix == ".toml"
    settings = load_experiment(path, overrides) if reads_file else None
    if overrides and not settings:
        raise BadInput(f"--set changes an experiment file, and there is no file `{name}`.")
    home = home or (Home.of(settings) if settings else Home.from_environment())
    url = home.store
    # Opening a store would create it.
    if Files(url).read("format.json") is None:
        raise BadInput(f"There is no store at {url}. Run an experiment first, or set TTHE_HOME.")
    store = Store(url)
    words = command_words(name, overrides)
    if settings and (found := _named(home, store, settings.name, settings, words)):
        return found
    if is_name and not overrides and (found := _named(home, store, name, None, words)):
        return found
    known = sorted({*registered_names(store), *store.files.names("studies")})
    raise BadInput(
        f"The store at {url} has no experiment or study `{settings.name if settings else name}`. "
        + (f"It has {', '.join(known[:20])}." if known else "Start one with `tthe run`.")
    )


def _named(
    home: Home, store: Store, name: str, settings: Experiment | None, wanted: list[str]
) -> Subject | None:
    plan = find_plan(store, name)
    names = [*(plan.experiments if plan else ()), name]
    runs = [run for run in names if find_registration(store, run)]
    return Subject(home, store, name, plan is not None, runs, settings, wanted) if runs else None
