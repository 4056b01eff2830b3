"""The reference files of the two code domains, as experiments that call no model."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.runs.session import Session, open_session

FILES = {
    "datascience": "ds1000/ds1000.jsonl",
    "programming": "livecodebench/with_hidden_tests.jsonl",
}


def reference_file(name: str) -> Path:
    return Path(os.environ["TTHE_REFERENCE_DATA"]).resolve() / name


def answers_file(domain: str) -> Path:
    return reference_file(FILES[domain]).with_name("answers.jsonl")


def rows_of(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


@contextmanager
def experiment_file(domain: str, tasks: Path, ids: Sequence[str] = ()) -> Iterator[Path]:
    lines = [
        f'domain = "{domain}"',
        f"tasks.path = {json.dumps(str(tasks))}",
        'tasks.ids = "ids.json"' if ids else "",
        'model = { name = "never-called", base_url = "http://127.0.0.1:1" }',
        'judge.kind = "signals"',
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ids.json").write_text(json.dumps(list(ids)))
        (path := Path(folder, f"{domain}.toml")).write_text("\n".join(lines))
        yield path


@contextmanager
def opened(
    domain: str, tasks: Path | None = None, overrides: Sequence[str] = (), home: Path | None = None
) -> Iterator[Session]:
    """Outcomes and grades are recorded in `home`, by default a temporary folder."""
    with experiment_file(domain, tasks or reference_file(FILES[domain])) as path:
        experiment = load_experiment(path, overrides)
        with open_session(experiment, Home(home or path.with_name("home"))) as session:
            yield session
