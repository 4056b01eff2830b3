"""The text domain."""

import json
from collections.abc import Sequence
from pathlib import Path

from tthe.domains.base import Domain, Function
from tthe.domains.evidence import Outcome
from tthe.domains.text.labels import Labels
from tthe.domains.text.options import TextOptions
from tthe.domains.text.schema import Schema
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.types import Task
from tthe.util.templates import render
from tthe.util.values import Json, digest

HERE = Path(__file__).parent


class TextDomain(Domain):
    Options = TextOptions
    grader = "tthe.domains.text.grader:TextGrader"
    stateful = False
    seed_harness = (HERE / "seed.py").read_text(encoding="utf-8")

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        super().__init__(experiment, sandbox)
        options = TextOptions.model_validate(experiment.options)
        self.labels = None if options.labels is None else Labels(options.labels)
        self.schema = None if options.json_schema is None else Schema(options.json_schema)
        self.form = self.labels or self.schema
        """What an answer must be. None for free text."""
        self.spec: dict[str, Json] = {
            "instructions": options.instructions.strip(),
            "labels": self.labels and self.labels.names,
            "schema": self.schema and self.schema.value,
        }

    def fingerprint(self, task: Task) -> Json:
        return digest(self.spec)

    def tools(self, task: Task) -> Sequence[Function]:
        def spec() -> Json:
            """`.instructions` (text), `.labels` (a list or None) and `.schema` (a dict or None)."""
            return self.spec

        return [spec]

    def guide(self, task: Task) -> str:
        tools = super().guide(task)
        return render("domains/text/prompts/guide.md", job=self.background(task), tools=tools)

    def outcome(self, task: Task, answer: str) -> Outcome:
        return self.form.outcome(answer) if self.form else super().outcome(task, answer)

    def background(self, task: Task) -> str:
        schema = self.schema and json.dumps(self.schema.value, ensure_ascii=False)
        return render("domains/text/prompts/background.md", **{**self.spec, "schema": schema})

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        return ()
