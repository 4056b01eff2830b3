"""Grading a patch by hidden tests in a fresh container, under the swebench package's rules."""

import json
import re
from typing import Literal

from pydantic import BaseModel, ValidationError, field_validator

from tthe.domains.base import Domain
from tthe.domains.repository.answers import Answer, file_diffs
from tthe.domains.repository.domain import RepositoryDomain
from tthe.domains.repository.suites import Runner, is_runnable, is_test
from tthe.errors import BadInput
from tthe.models.types import Model
from tthe.sandboxes.workspace import Completed, WorkspaceError
from tthe.scoring.grader import Grader
from tthe.tasks.types import Record, Task
from tthe.util.tools import problems
from tthe.util.values import Json, digest

LOG_BYTES = 64 * 2**20
_TOUCHED = re.compile(r"^(?:--- a|\+\+\+ b)/([^\t\r\n]+)", re.MULTILINE)


class Label(BaseModel):
    gold: str = ""
    test_patch: str = ""
    FAIL_TO_PASS: list[str] = []
    PASS_TO_PASS: list[str] = []
    eval_script: str = ""
    eval_type: Literal["pass_and_fail", "fail_only"] = "pass_and_fail"
    log_parser: str = ""

    @field_validator("FAIL_TO_PASS", "PASS_TO_PASS", mode="before")
    @classmethod
    def _decoded(cls, value: Json) -> Json:
        """SWE-bench's files hold these lists as JSON text."""
        return json.loads(value) if isinstance(value, str) else value


class RepositoryGrader(Grader):
    def __init__(self, domain: Domain, model: Model) -> None:
        super().__init__(domain, model)
        assert isinstance(domain, RepositoryDomain)
        self.workshop, self.options = domain.workshop, domain.options

    def label(self, record: Record) -> Json | None:
        given = {key: value for key in Label.model_fields if (value := record.values.get(key))}
        try:
            label = Label.model_validate(given)
        except ValidationError as error:
            raise BadInput(f"{record.where}: {problems(error)}") from None
        has_gold = label.gold.strip() or label.test_patch.strip() or label.FAIL_TO_PASS
        return label.model_dump() if has_gold else None

    def reference(self, task: Task, label: Json) -> str | None:
        return str(label["gold"]) or None

    def grade(self, task: Task, answer: str, label: Json) -> float:
        patch = Answer.parse(answer).patch
        return float(bool(patch) and self.resolves(task, patch, Label.model_validate(label)))

    def fault(self, task: Task, label: Json) -> str | None:
        gold = Label.model_validate(label)
        if not gold.FAIL_TO_PASS and not gold.gold:
            return "it has neither a gold patch nor FAIL_TO_PASS to say which tests must pass"
        if self.resolves(task, "", gold):
            return "its tests pass without a patch"
        return super().fault(task, label)

    def resolves(self, task: Task, patch: str, label: Label) -> bool:
        """Whether the tests pass under `patch`, which may be empty."""
        self.workshop.engine()
        from tthe.domains.repository import official

        parser = official.parser_name(Runner.of(task, self.options))
        if label.eval_script and not self.options.test_command:
            parser = official.known_parser(label.log_parser or parser)
            spec = official.specification(parser, label.model_dump())
            run = self._official_run(task, patch, spec.eval_script)
            return run is not None and official.resolved(spec, run.text)
        tests = label.FAIL_TO_PASS or self._passing_under_gold(task, label, parser)
        rules = {"FAIL_TO_PASS": tests, "PASS_TO_PASS": label.PASS_TO_PASS}
        spec = official.specification(parser, rules)
        run = self._own_run(task, patch, label) if tests else None
        return run is not None and official.resolved(spec, official.as_log(run))

    def _passing_under_gold(self, task: Task, label: Label, parser: str) -> list[str]:
        """An exit code of 0 proves nothing, since a patch can exit before any test runs."""
        from tthe.domains.repository.official import passing

        def run_gold() -> list[str]:
            patch = Answer.parse(label.gold).patch
            run = self._own_run(task, patch, label) if patch else None
            return sorted(passing(parser, run.text)) if run else []

        return self.workshop.once(digest(task.hash, label.model_dump()), run_gold)

    def _official_run(self, task: Task, patch: str, script: str) -> Completed | None:
        """None if the patch does not apply or the tests do not end."""
        with self.workshop.original(task) as checkout:
            if patch and checkout.apply(patch):
                return None
            checkout.workspace.write("/eval.sh", script.encode(errors="replace"))
            run = checkout.workspace.exec(
                "bash /eval.sh 2>&1", self.options.grade_seconds, output_bytes=LOG_BYTES
            )
        return run if run.ending == "exited" else None

    def _own_run(self, task: Task, patch: str, label: Label) -> Completed | None:
        """What an evaluation script does, for records that have none."""
        hidden = sorted(set(_TOUCHED.findall(label.test_patch)))
        with self.workshop.checkout(task) as checkout:
            if patch and checkout.apply(patch):
                return None
            try:
                # With no hidden tests, the visible ones decide, so edits to them must not count.
                edited = [] if hidden else [file.path for file in file_diffs(checkout.diff())]
            except WorkspaceError:
                return None
            checkout.restore([*hidden, *filter(is_test, edited)])
            if hidden and checkout.apply(Answer.parse(label.test_patch).patch):
                return None
            gone = {file.path for file in file_diffs(label.test_patch) if file.is_deleted}
            files = [path for path in hidden if is_runnable(path) and path not in gone]
            command = Runner.of(task, self.options).command(files)
            run = checkout.run(command, self.options.grade_seconds)
        return run if run.ending == "exited" else None
