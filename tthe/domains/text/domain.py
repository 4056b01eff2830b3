"""The text domain."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tthe.domains.base import Domain, Function
from tthe.domains.evidence import Outcome, Signal
from tthe.domains.places import withheld
from tthe.domains.text.documents import read_documents
from tthe.domains.text.labels import Labels
from tthe.domains.text.meaning import by_meaning
from tthe.domains.text.options import TextOptions
from tthe.domains.text.retrieved import retrieved
from tthe.domains.text.schema import Schema
from tthe.domains.text.search import Documents
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.records import plain_task
from tthe.tasks.types import Record, Task
from tthe.util.templates import render
from tthe.util.values import Json, digest

HERE = Path(__file__).parent

_reading = threading.Lock()
"""One reader in a process, since the PDF library takes only one thread."""


class TextDomain(Domain):
    Options = TextOptions
    columns = {"rubric": ("criteria",)}
    grader = "tthe.domains.text.grader:TextGrader"
    example = HERE / "example"
    stateful = False
    seed_harness = (HERE / "seed.py").read_text(encoding="utf-8")

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        super().__init__(experiment, sandbox)
        self.options = options = TextOptions.model_validate(experiment.options)
        self.labels = None if options.labels is None else Labels(options.labels)
        self.schema = None if options.json_schema is None else Schema(options.json_schema)
        self.form = self.labels or self.schema
        """What an answer must be. None for free text."""
        self.one_right_outcome = self.form is not None
        self.spec: dict[str, Json] = {
            "instructions": options.instructions.strip(),
            "labels": self.labels and self.labels.names,
            "schema": self.schema and self.schema.value,
            "documents": options.documents is not None,
        }
        self._documents: Documents | None = None
        # Recorded grades depend on the rules.
        self._version = digest(self.spec, experiment.rules_text)

    def documents(self) -> Documents | None:
        """They are read once, so every solve of a run sees the same ones."""
        with _reading:
            if self.options.documents and not self._documents:
                texts = read_documents(self.options.documents, withheld(self.experiment))
                self._documents, self._version = Documents(texts), digest(self._version, texts)
            return self._documents

    # Tasks

    def task(self, record: Record) -> Task:
        return plain_task(record, self.experiment.tasks.fields, hidden=["rubric"])

    def prepare(self, tasks: Sequence[Task]) -> None:
        self.documents()

    def fingerprint(self, task: Task) -> Json:
        self.documents()
        return self._version

    # Solving

    def tools(self, task: Task) -> Sequence[Function]:
        def spec() -> Json:
            """`instructions`, `labels` (a list or None), `schema` (or None), `documents` (bool)."""
            return self.spec

        return [spec, *self.probes(task, ())]

    def guide(self, task: Task) -> str:
        if self.experiment.agent:
            return self.background(task)
        job, tools = self.background(task), super().guide(task)
        return render("domains/text/prompts/guide.md", job=job, tools=tools)

    def sample_calls(self, task: Task) -> Sequence[tuple[str, Mapping[str, Json]]]:
        return [("spec", {}), *[("search", {"query": task.prompt})] * self.spec["documents"]]

    # Evidence

    def outcome(self, task: Task, answer: str) -> Outcome:
        return self.form.outcome(answer) if self.form else super().outcome(task, answer)

    def together(
        self,
        task: Task,
        answers: Sequence[str],
        outcomes: Sequence[Outcome],
        ask: Callable[[str], str],
    ) -> Sequence[Outcome]:
        if self.form:
            return outcomes
        return by_meaning(task, self.spec["instructions"], answers, outcomes, ask)

    def trace_signals(self, task: Task, answer: str, events: Sequence[Json]) -> Sequence[Signal]:
        return retrieved(events)

    # Judging

    def background(self, task: Task) -> str:
        schema = self.schema and json.dumps(self.schema.value, ensure_ascii=False)
        return render("domains/text/prompts/background.md", **{**self.spec, "schema": schema})

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        documents = self.documents()
        return [documents.search, documents.read] if documents else []
