"""An experiment keeps the defaults that it started with, since its results rest on them."""

import json
from typing import Any

from tthe.experiment import Experiment
from tthe.runs.tables import TRACES
from tthe.store.store import Store
from tthe.store.tables import Revisions

FORMER: dict[tuple[str, str], Any] = {
    ("model", "max_tokens"): 4096,
    ("search", "branches"): 3,
    ("judge", "recheck"): 10,
}


def settings_files(store: Store, name: str) -> Revisions:
    return Revisions(store.files, f"experiments/{name}/settings", ".json")


def stored_settings(store: Store, name: str) -> Any:
    """The latest registration as JSON, or None. It gains the options that it came before."""
    files = settings_files(store, name)
    if (latest := files.latest()) is None:
        return None
    stored = json.loads(files.get(latest))
    if stored["experiment"]["domain"] == "sql":
        stored["experiment"]["options"].setdefault("match", "bird")
    return stored


def with_former_defaults(store: Store, experiment: Experiment) -> Experiment:
    """Where the experiment's file leaves a setting unset, and the store has its former default."""
    if (stored := stored_settings(store, experiment.name)) is None:
        return experiment
    was = stored["experiment"]
    for (table, key), value in FORMER.items():
        section = getattr(experiment, table)
        if key not in section.model_fields_set and was[table][key] == value:
            experiment = experiment.model_copy(
                update={table: section.model_copy(update={key: value})}
            )
    if experiment.options.get("match", "") is None and was["options"].get("match") == "bird":
        return experiment.model_copy(update={"options": {**experiment.options, "match": "bird"}})
    return experiment


def with_settled_options(store: Store, experiment: Experiment) -> Experiment:
    """For the domain: what the task file decided stays, even if that file is converted."""
    settled = (stored_settings(store, experiment.name) or {}).get("settled_options", {})
    kept = {key: value for key, value in settled.items() if experiment.options.get(key) is None}
    if not (kept and store.partition(experiment.name, 0).file(TRACES)):
        return experiment
    return experiment.model_copy(update={"options": {**experiment.options, **kept}})
