"""The `sql` domain: a question in, one query out."""

import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from tthe.domains.base import Domain, Function
from tthe.domains.evidence import FAILED, Option, Outcome, Signal
from tthe.domains.sql.databases import (
    ENGINES,
    QUERY_CHARACTERS,
    Databases,
    Fetch,
    Result,
    SqlOptions,
    failure,
    recorded_result,
)
from tthe.domains.sql.display import shown
from tthe.domains.sql.files import DatabaseFiles
from tthe.domains.sql.schema import Table, read_tables, schema_text
from tthe.domains.sql.text import is_query, without_comments
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.columns import PROMPT_AT_LAST, matching
from tthe.tasks.records import FileRecord, plain_task, text_value
from tthe.tasks.spreadsheets import folded
from tthe.tasks.types import Layout, Record, Task
from tthe.util.concurrency import SingleFlight
from tthe.util.templates import render
from tthe.util.tools import ToolError
from tthe.util.values import Json, canonical, digest, well_formed

MOST_ROWS = 10_000
SCHEMA_SECONDS = 300
"""A server does not say when it changes, so a schema is read again after this long."""
PROBED = Fetch(rows=30, characters=50_000)
RECORDED = Fetch(rows=100, characters=50_000, whole=True)
COMPARED = Fetch(rows=50_000, characters=4_000_000, whole=True)


class SqlDomain(Domain):
    Options = SqlOptions
    # BIRD's files are plain rows. Spider's also have a column `sql`, which is a parse tree.
    layouts = (
        Layout(
            "Spider",
            required={"prompt": "question", "db_id": "db_id", "tokens": "question_toks"},
            optional={"gold": "query"},
        ),
    )
    columns: ClassVar[Mapping[str, Sequence[str]]] = {
        "gold": ("sql", "query", "gold_sql", "gold_query", "sql_query", "expected_sql"),
        "db_id": ("db", "database", "db_name"),
        "hint": ("evidence",),
    }
    grader = "tthe.domains.sql.grader:SqlGrader"
    example = Path(__file__).with_name("example")
    stateful = False
    seed_harness = Path(__file__).with_name("seed.py").read_text()
    weights: Mapping[str, float] | None = None
    """Other weights for `beliefs` than the shipped ones, as cross-validation needs."""

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        super().__init__(experiment, sandbox)
        self.options = SqlOptions.model_validate(experiment.options)
        self._lock = threading.Lock()
        self._databases: Databases | None = None
        self._tables: dict[str, tuple[str, list[Table]]] = {}
        self._reading: SingleFlight[list[Table]] = SingleFlight()

    @property
    def databases(self) -> Databases:
        with self._lock:
            self._databases = self._databases or self._open_databases()
            return self._databases

    def close(self) -> None:
        if self._databases:
            self._databases.close()

    def _open_databases(self) -> Databases:
        place = self.experiment.tasks.databases
        if place is None:
            raise BadInput("`tasks.databases` is required: a folder, a file or a PostgreSQL URL.")
        if "://" not in place:
            return DatabaseFiles(Path(place), self.sandbox, self.options)
        from tthe.domains.sql.postgres import PostgresDatabase

        return PostgresDatabase(place, self.options, self.experiment.name)

    # Tasks

    def task(self, record: Record) -> Task:
        task = plain_task(record, self.experiment.tasks.fields)
        self._refuse_gold_as_prompt(record, task)
        hint, name = text_value(record, "hint"), self._as_stored(text_value(record, "db_id"))
        prompt = f"{task.prompt}\n\nHint: {hint}" if hint else task.prompt
        task = replace(
            task, prompt=prompt, fields={**task.fields, **({"db_id": name} if name else {})}
        )
        self._database(task, record.where)
        return task

    def prepare(self, tasks: Sequence[Task]) -> None:
        by_database = {self._database(task): task for task in tasks}
        asked = sorted({task.fields["db_id"] for task in tasks if "db_id" in task.fields})
        if len(asked) > len(by_database):
            raise BadInput(
                f"The tasks name several databases ({', '.join(asked[:5])}), "
                "but `tasks.databases` is one. Give the folder that holds them all."
            )
        for task in by_database.values():
            self.tables(task)

    def fingerprint(self, task: Task) -> Json:
        return digest(self.databases.version(self._database(task)), self.options.model_dump())

    def _as_stored(self, name: str) -> str:
        """A spreadsheet may say `Shop` for the file shop.sqlite."""
        if not name or name in self.databases.names:
            return name
        alike = matching([name], self.databases.names)
        return alike[0] if len(alike) == 1 else name

    def _database(self, task: Task, where: str = "") -> str:
        names, name = self.databases.names, task.fields.get("db_id")
        if name in names:
            return str(name)
        place = str(self.experiment.tasks.databases)
        if len(names) == 1 and not (name and Path(place).is_dir()):
            return names[0]
        problem = f"needs the database `{name}`" if name else "has no `db_id`"
        raise BadInput(
            f"{where or f'Task {task.id}'} {problem}, and {place} holds: "
            f"{', '.join(names[:20])}{', ...' * (len(names) > 20)}."
        )

    def _refuse_gold_as_prompt(self, record: Record, task: Task) -> None:
        column = record.sources.get("prompt", "") if isinstance(record, FileRecord) else ""
        guessed = folded(column) == PROMPT_AT_LAST and "prompt" not in self.experiment.tasks.columns
        if guessed and re.match(r"(?is)(select\b.*\bfrom\b|with\b.*\bselect\b)", task.prompt):
            raise BadInput(
                f"{record.where}: `{column}` looks like SQL, and no other column like a question. "
                "Name the questions' column in `tasks.columns.prompt`."
            )

    # The database

    def run(self, task: Task, query: str, fetch: Fetch) -> Result:
        if len(query) > QUERY_CHARACTERS:
            return failure(f"the query is longer than {QUERY_CHARACTERS} characters")
        result = self.databases.run(self._database(task), well_formed(query), fetch)
        return result if result.error or result.columns else failure("this is not a query")

    def run_answer(self, task: Task, answer: str, fetch: Fetch) -> Result:
        """Tools may also look at the catalog, but an answer must be a query."""
        result = self.run(task, answer, fetch)
        is_fine = result.error or is_query(self.present(answer))
        return result if is_fine else failure("this is not a query")

    def tables(self, task: Task) -> list[Table]:
        name = self._database(task)
        key = canonical([name, self.databases.version(name), time.monotonic() // SCHEMA_SECONDS])
        known, tables = self._tables.get(name, ("", []))
        if known != key:
            tables = self._reading.run(key, lambda: read_tables(self.databases, name))
            self._tables[name] = key, tables
        return tables

    def schema(self, task: Task, names: Sequence[str] | None = None) -> str:
        tables = self.tables(task)
        if names:
            tables = [table for name in names for table in _named(tables, name)]
        limit = self.options.schema_characters
        return schema_text(tables, self.databases.dialect, task.prompt, limit)

    # Solving

    def tools(self, task: Task) -> Sequence[Function]:
        def sql(query: str, max_rows: int = 200) -> Json:
            """Run one read-only query on the task's database.

            The result has `columns`, `rows` (lists; the first `max_rows`, up to 10000),
            `row_count` (of all rows; None past 100000), `truncated` (whether rows were left out)
            and `error` (None, or why the query failed).
            """
            return _as_value(self.run(task, query, Fetch(min(max_rows, MOST_ROWS))))

        return [self._schema_tool(task), sql]

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        def sql(query: str) -> Json:
            """Run one read-only query on the task's database, and see its first 30 rows."""
            return _as_value(self.run(task, query, PROBED))

        return [self._schema_tool(task), sql]

    def _schema_tool(self, task: Task) -> Function:
        def schema(tables: list[str] | None = None) -> str:
            """The SQL dialect and the CREATE statements of the database, or of the given tables.

            Of a very large database, only the tables nearest the question are defined.
            """
            return self.schema(task, tables)

        return schema

    def guide(self, task: Task) -> str:
        return render(
            "domains/sql/prompts/guide.md",
            engine=ENGINES[self.databases.dialect],
            seconds=f"{self.options.query_seconds:g}",
            tools=super().guide(task),
        )

    def sample_calls(self, task: Task) -> Sequence[tuple[str, Mapping[str, Json]]]:
        table = self.tables(task)[0].reference
        queries = [f"SELECT count(*) FROM {table}", f"DELETE FROM {table} WHERE 1 = 0"]
        return [("schema", {}), *(("sql", {"query": query}) for query in queries)]

    # Evidence

    def present(self, answer: str) -> str:
        return without_comments(answer, self.databases.dialect)

    def outcome(self, task: Task, answer: str) -> Outcome:
        result = self.run_answer(task, answer, RECORDED)
        # Engines copy comments into column names and errors, so those come from a second run.
        if (bare := self.present(answer)) != answer.strip():
            clean = self.run_answer(task, bare, RECORDED)
            if result.error:
                result = failure(clean.error or "the query fails with its comments")
            else:
                result = replace(result, columns=clean.columns or ["?"] * len(result.columns))
        key = FAILED if result.error else result.key
        return Outcome(key=key, shown=shown(result), data=vars(result))

    def signals(self, task: Task, answer: str, outcome: Outcome) -> Sequence[Signal]:
        from tthe.domains.sql import signals, syntax

        result, query = recorded_result(outcome), self.present(answer)
        dialect = self.databases.dialect
        sought = [] if result.error else syntax.comparisons(query, dialect, self.tables(task))
        return [
            signals.health(result),
            signals.shape(result),
            signals.literals(sought, lambda query: self.run(task, query, Fetch(rows=1))),
        ]

    def describe(self, task: Task, answer: str) -> str:
        # Which tables of a large schema are shown must not depend on the question.
        dialect, limit = self.databases.dialect, self.options.schema_characters
        schema = schema_text(self.tables(task), dialect, answer, limit)
        return render("domains/sql/prompts/describe.md", schema=schema, query=answer)

    # Judging

    def background(self, task: Task) -> str:
        return render("domains/sql/prompts/background.md", schema=self.schema(task))

    def difference(self, task: Task, options: Sequence[Option]) -> str:
        from tthe.domains.sql.difference import difference

        answers = {}
        for number, option in enumerate(options, 1):
            query, result = self.present(option.answer), recorded_result(option.outcome)
            if result.truncated:
                longer = self.run(task, query, COMPARED)
                result = longer if longer.key == result.key else result
            if not result.error:
                answers[number] = query, result
        return difference(answers, self.databases.dialect, self.tables(task))

    def beliefs(self, task: Task, options: Sequence[Option]) -> Sequence[float]:
        from tthe.domains.sql.beliefs import WEIGHTS, beliefs

        bare = [replace(option, answer=self.present(option.answer)) for option in options]
        return beliefs(task.prompt, bare, self.databases.dialect, self.weights or WEIGHTS)


def _named(tables: Sequence[Table], name: str) -> list[Table]:
    wanted = name.replace('"', "").casefold()
    found = [
        table
        for table in tables
        if wanted in (table.name.casefold(), table.reference.replace('"', "").casefold())
    ]
    if not found:
        raise ToolError(f"schema: there is no table `{name}`")
    return found


def _as_value(result: Result) -> Json:
    return {
        "columns": list(result.columns),
        "rows": result.rows,
        "row_count": result.row_count,
        "truncated": result.truncated,
        "error": result.error,
    }
