"""Which database a task is about, its tables, and queries on it."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path

from tthe.domains.sql.databases import (
    QUERY_CHARACTERS,
    Databases,
    Dialect,
    Fetch,
    Result,
    SqlOptions,
    failure,
)
from tthe.domains.sql.files import DatabaseFiles
from tthe.domains.sql.schema import Relation, read_tables
from tthe.domains.sql.text import is_query, without_comments
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.columns import matching
from tthe.tasks.types import Task
from tthe.util.concurrency import SingleFlight
from tthe.util.values import canonical, well_formed

SCHEMA_SECONDS = 300
"""A server does not say when its schema changes, so that is read again after this long."""
NO_QUERY = failure("this is not a query")


class Reader:
    """Nothing is opened before it is needed."""

    def __init__(self, experiment: Experiment, sandbox: Sandbox, options: SqlOptions) -> None:
        self._experiment, self._sandbox, self._options = experiment, sandbox, options
        self._lock = threading.Lock()
        self._databases: Databases | None = None
        self._tables: dict[str, tuple[str, list[Relation]]] = {}
        self._reading: SingleFlight[list[Relation]] = SingleFlight()

    @property
    def databases(self) -> Databases:
        with self._lock:
            self._databases = self._databases or self._open()
            return self._databases

    @property
    def dialect(self) -> Dialect:
        return self.databases.dialect

    def close(self) -> None:
        if self._databases:
            self._databases.close()

    def as_stored(self, name: str) -> str:
        """A spreadsheet may say `Shop` for the file shop.sqlite."""
        if not name or name in self.databases.names:
            return name
        alike = matching([name], self.databases.names)
        return alike[0] if len(alike) == 1 else name

    def database(self, task: Task, where: str = "") -> str:
        names, name = self.databases.names, task.fields.get("db_id")
        if name in names:
            return str(name)
        place = str(self._experiment.tasks.databases)
        if len(names) == 1 and not (name and Path(place).is_dir()):
            return names[0]
        problem = f"needs the database `{name}`" if name else "has no `db_id`"
        raise BadInput(
            f"{where or f'Task {task.id}'} {problem}, and {place} holds: "
            f"{', '.join(names[:20])}{', ...' * (len(names) > 20)}."
        )

    def tables(self, task: Task) -> list[Relation]:
        name = self.database(task)
        key = canonical([name, self.databases.version(name), time.monotonic() // SCHEMA_SECONDS])
        known, tables = self._tables.get(name, ("", []))
        if known != key:
            tables = self._reading.run(key, lambda: read_tables(self.databases, name))
            self._tables[name] = key, tables
        return tables

    def run(self, task: Task, query: str, fetch: Fetch) -> Result:
        return self._run(task, [query], fetch)[0]

    def answers(self, task: Task, answers: Sequence[str], fetch: Fetch) -> list[Result]:
        """All on the same data. Tools may also look at the catalog, but an answer is a query."""
        return [
            result if result.error or is_query(without_comments(text, self.dialect)) else NO_QUERY
            for text, result in zip(answers, self._run(task, answers, fetch), strict=True)
        ]

    def _run(self, task: Task, queries: Sequence[str], fetch: Fetch) -> list[Result]:
        too_long = failure(f"the query is longer than {QUERY_CHARACTERS} characters")
        short = [well_formed(query) for query in queries if len(query) <= QUERY_CHARACTERS]
        ran = iter(self.databases.run(self.database(task), short, fetch))
        results = [next(ran) if len(query) <= QUERY_CHARACTERS else too_long for query in queries]
        return [result if result.error or result.columns else NO_QUERY for result in results]

    def _open(self) -> Databases:
        place = self._experiment.tasks.databases
        if place is None:
            raise BadInput("`tasks.databases` is required: a folder, a file or a PostgreSQL URL.")
        if "://" not in place:
            return DatabaseFiles(Path(place), self._sandbox, self._options)
        from tthe.domains.sql.postgres import PostgresDatabase

        return PostgresDatabase(place, self._options, self._experiment.name)
