"""A DataFrame often comes from a file in the agent's folder, and that file may hold gold."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
from pathspec.patterns.gitwildmatch import GitWildMatchPattern

from tthe.errors import BadInput
from tthe.experiment_file import TomlTable, build_experiment, overridden
from tthe.harness.agent_folder import data_files
from tthe.tasks.formats import file_rows


def without_copies(table: TomlTable, tasks: pd.DataFrame) -> TomlTable:
    """Excludes workbooks and Parquet files with most of the tasks. `read_agent` sees to text."""
    experiment = build_experiment({**table, "name": "unnamed"}, Path.cwd(), "tthe.evolve")
    assert experiment.agent
    marks = {_longest(row) for row in tasks.itertuples(index=False)}
    copies = [
        f"/{GitWildMatchPattern.escape(name)}"
        for name, file in data_files(experiment).items()
        if 2 * len(marks & _cells(file)) > len(marks)
    ]
    return overridden(table, {"agent.exclude": experiment.agent.exclude + copies})


def _longest(row: tuple[object, ...]) -> str:
    return max((cell.strip() for cell in row if isinstance(cell, str)), key=len, default="")


def _cells(file: Path) -> set[str]:
    with suppress(BadInput):
        return {str(cell).strip() for row in file_rows(file, set()) for cell in row.values.values()}
    return set()
