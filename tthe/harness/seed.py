"""The harness that an experiment starts from, and others that its user names."""

import json
from pathlib import Path

from pydantic import BaseModel

from tthe.domains.base import Domain
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.harness.agent_folder import read_agent
from tthe.harness.files import EXAMPLES, MAIN, Harness
from tthe.util.values import Json


def seed_of(experiment: Experiment, domain: Domain | type[Domain]) -> Harness:
    if experiment.agent:
        return read_agent(experiment)
    if experiment.harness:
        return read_own(experiment, experiment.harness)
    if not hasattr(domain, "seed_harness"):
        raise BadInput(f"Domain `{experiment.domain}` has no `seed_harness`. Set `harness`.")
    return Harness.of(domain.seed_harness)


def read_own(experiment: Experiment, path: Path) -> Harness:
    """A folder's text files all join the harness, where proposers would read any gold."""
    harness, tasks = Harness.read(path), experiment.tasks
    places = [place.resolve() for place in (tasks.path, tasks.labels, tasks.feedback) if place]
    for file in (path / name for name in harness.files if name != MAIN and path.is_dir()):
        if any(map(file.resolve().is_relative_to, places)):
            raise BadInput(
                f"{file} holds tasks or labels, which a harness must not. Name {path / MAIN}, or "
                "give the harness a folder of its own."
            )
    _check_examples(harness.files.get(EXAMPLES, ""), path)
    return harness


class _Example(BaseModel):
    prompt: str
    answer: Json


def _check_examples(lines: str, path: Path) -> None:
    for number, line in enumerate(lines.split("\n"), 1):
        try:
            if line.strip():
                _Example.model_validate(json.loads(line))
        except ValueError:
            raise BadInput(
                f"Line {number} of {EXAMPLES} in {path} must be JSON with `prompt` and `answer`."
            ) from None
