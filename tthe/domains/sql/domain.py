"""The `sql` domain: a question in, one query out."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from tthe.domains.base import Domain, Function
from tthe.domains.evidence import Option, Outcome, Signal
from tthe.domains.sql.databases import (
    ENGINES,
    Fetch,
    Match,
    Result,
    SqlOptions,
    recorded_result,
)
from tthe.domains.sql.outcomes import Outcomes, may_be_as_good
from tthe.domains.sql.reader import Reader
from tthe.domains.sql.schema import named_tables, schema_text
from tthe.domains.sql.text import without_comments
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.columns import PROMPT_AT_LAST
from tthe.tasks.records import FileRecord, plain_task, text_value
from tthe.tasks.spreadsheets import folded
from tthe.tasks.types import Layout, Record, Task
from tthe.util.templates import render
from tthe.util.values import Json, digest

MOST_ROWS = 10_000
PROBED = Fetch(rows=30, characters=50_000)
BIRD_COLUMNS = {"prompt": "question", "db_id": "db_id", "hint": "evidence"}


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
    one_right_outcome = True
    seed_harness = Path(__file__).with_name("seed.py").read_text()

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        super().__init__(experiment, sandbox)
        self.options = SqlOptions.model_validate(experiment.options)
        self.reader = Reader(experiment, sandbox, self.options)
        self._outcomes = Outcomes(self.reader, lambda: self.match)

    def close(self) -> None:
        self.reader.close()

    @cached_property
    def match(self) -> Match:
        return self.options.match or ("bird" if self._is_published() else "meaning")

    def settled_options(self) -> Mapping[str, Json]:
        return {"match": self.match}

    def _is_published(self) -> bool:
        """By the columns that hold no gold, so that labels have no say in it."""
        path = self.experiment.tasks.path
        first = next(iter(self.records()), None) if path.is_file() else None
        if not isinstance(first, FileRecord):
            return False
        is_birds = BIRD_COLUMNS.items() <= first.sources.items()
        return first.layout == "Spider" or (is_birds and path.suffix in (".json", ".jsonl"))

    # Tasks

    def task(self, record: Record) -> Task:
        task = plain_task(record, self.experiment.tasks.fields)
        self._refuse_gold_as_prompt(record, task)
        hint, name = text_value(record, "hint"), self.reader.as_stored(text_value(record, "db_id"))
        prompt = f"{task.prompt}\n\nHint: {hint}" if hint else task.prompt
        task = replace(
            task, prompt=prompt, fields={**task.fields, **({"db_id": name} if name else {})}
        )
        self.reader.database(task, record.where)
        return task

    def prepare(self, tasks: Sequence[Task]) -> None:
        by_database = {self.reader.database(task): task for task in tasks}
        asked = sorted({task.fields["db_id"] for task in tasks if "db_id" in task.fields})
        if len(asked) > len(by_database):
            raise BadInput(
                f"The tasks name several databases ({', '.join(asked[:5])}), "
                "but `tasks.databases` is one. Give the folder that holds them all."
            )
        for task in by_database.values():
            self.reader.tables(task)

    def fingerprint(self, task: Task) -> Json:
        rule = {} if self.match == "bird" else {"match": self.match}
        version = self.reader.databases.version(self.reader.database(task))
        return digest(version, self.options.model_dump(exclude={"match"}) | rule)

    def _refuse_gold_as_prompt(self, record: Record, task: Task) -> None:
        column = record.sources.get("prompt", "") if isinstance(record, FileRecord) else ""
        guessed = folded(column) == PROMPT_AT_LAST and "prompt" not in self.experiment.tasks.columns
        if guessed and re.match(r"(?is)(select\b.*\bfrom\b|with\b.*\bselect\b)", task.prompt):
            raise BadInput(
                f"{record.where}: `{column}` looks like SQL, and no other column like a question. "
                "Name the questions' column in `tasks.columns.prompt`."
            )

    # Solving

    def schema(self, task: Task, names: Sequence[str] | None = None) -> str:
        tables = self.reader.tables(task)
        if names:
            tables = [table for name in names for table in named_tables(tables, name)]
        limit = self.options.schema_characters
        return schema_text(tables, self.reader.dialect, task.prompt, limit)

    def tools(self, task: Task) -> Sequence[Function]:
        def sql(query: str, max_rows: int = 200) -> Json:
            """Run one read-only query on the task's database.

            The result has `columns`, `rows` (lists; the first `max_rows`, up to 10000),
            `row_count` (of all rows; None past 100000), `truncated` (whether rows were left out)
            and `error` (None, or why the query failed).
            """
            return _as_value(self.reader.run(task, query, Fetch(min(max_rows, MOST_ROWS))))

        return [self._schema_tool(task), sql]

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        def sql(query: str) -> Json:
            """Run one read-only query on the task's database, and see its first 30 rows."""
            return _as_value(self.reader.run(task, query, PROBED))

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
            engine=ENGINES[self.reader.dialect],
            seconds=f"{self.options.query_seconds:g}",
            rule=self._rule(),
            tools=super().guide(task),
        )

    def _rule(self) -> str:
        return render("domains/sql/prompts/rule.md", by_meaning=self.match == "meaning")

    def sample_calls(self, task: Task) -> Sequence[tuple[str, Mapping[str, Json]]]:
        table = self.reader.tables(task)[0].reference
        queries = [f"SELECT count(*) FROM {table}", f"DELETE FROM {table} WHERE 1 = 0"]
        return [("schema", {}), *(("sql", {"query": query}) for query in queries)]

    # Evidence

    def present(self, answer: str) -> str:
        return without_comments(answer, self.reader.dialect)

    def outcome(self, task: Task, answer: str) -> Outcome:
        return self._outcomes.alone(task, answer)

    def together(
        self,
        task: Task,
        answers: Sequence[str],
        outcomes: Sequence[Outcome],
        ask: Callable[[str], str],
    ) -> Sequence[Outcome]:
        return self._outcomes.on_same_data(task, answers, outcomes)

    def signals(self, task: Task, answer: str, outcome: Outcome) -> Sequence[Signal]:
        from tthe.domains.sql import signals, syntax

        result, query = recorded_result(outcome), self.present(answer)
        dialect = self.reader.dialect
        sought = (
            [] if result.error else syntax.comparisons(query, dialect, self.reader.tables(task))
        )
        return [
            signals.health(result),
            signals.shape(result),
            signals.literals(sought, lambda query: self.reader.run(task, query, Fetch(rows=1))),
        ]

    def describe(self, task: Task, answer: str) -> str:
        # Which tables of a large schema are shown must not depend on the question.
        dialect, limit = self.reader.dialect, self.options.schema_characters
        schema = schema_text(self.reader.tables(task), dialect, answer, limit)
        return render("domains/sql/prompts/describe.md", schema=schema, query=answer)

    # Judging

    def background(self, task: Task) -> str:
        return render(
            "domains/sql/prompts/background.md", rule=self._rule(), schema=self.schema(task)
        )

    def rules_out(self, answer: str, outcome: Outcome, other: Outcome) -> bool:
        return self.match == "bird" or not may_be_as_good(
            answer, self.reader.dialect, outcome, other
        )

    def difference(self, task: Task, options: Sequence[Option]) -> str:
        from tthe.domains.sql.difference import difference

        answers = {}
        for number, option in enumerate(options, 1):
            query, result = self.present(option.answer), recorded_result(option.outcome)
            if result.truncated:
                longer = self.reader.run(task, query, Fetch(50_000, 4_000_000, self.match))
                result = longer if longer.key == result.key else result
            if not result.error:
                answers[number] = query, result
        return difference(answers, self.reader.dialect, self.reader.tables(task), self.match)


def _as_value(result: Result) -> Json:
    return {
        "columns": list(result.columns),
        "rows": result.rows,
        "row_count": result.row_count,
        "truncated": result.truncated,
        "error": result.error,
    }
