"""Labels and JSON are right when they have the gold's content. Free text is put to a model."""

import json
import re
from contextlib import suppress

from tthe.domains.evidence import FAILED
from tthe.domains.text.domain import TextDomain
from tthe.errors import BadInput
from tthe.models.types import Call, Request
from tthe.scoring.grader import Grader
from tthe.tasks import spreadsheets
from tthe.tasks.types import Record, Task
from tthe.util.templates import render
from tthe.util.values import Json, as_text

ATTEMPTS = 3
VERDICT = re.compile(r"verdict\W*(right|wrong)\b", re.IGNORECASE)
POINTS = re.compile(r"points\W*(\d{1,4}(?:\.\d+)?)\s*(?:/|of|out of)\s*(\d{1,4})", re.IGNORECASE)


class TextGrader(Grader):
    domain: TextDomain

    def label(self, record: Record) -> Json | None:
        """One reference, a list of which any is right, or `references` beside a `rubric`."""
        gold = super().label(record)
        if self.domain.schema:
            return None if gold is None else as_text(gold)
        references = _listed(gold)
        if not self.domain.form and (rubric := _listed(record.values.get("rubric"))):
            return {"references": references, "rubric": rubric}
        return references[0] if len(references) == 1 else references or None

    def grade(self, task: Task, answer: str, label: Json) -> float:
        golds = {self.domain.outcome(task, text).key for text in _references(label)}
        if self.domain.outcome(task, answer).key in golds - {FAILED}:
            return 1.0
        return 0.0 if self.domain.form else self._ask(task, answer, label)

    def parts(self, task: Task, answer: str, label: Json) -> dict[str, float]:
        return self.domain.schema.field_scores(answer, label) if self.domain.schema else {}

    def reference(self, task: Task, label: Json) -> str | None:
        return next(iter(_references(label)), None)

    def fault(self, task: Task, label: Json) -> str | None:
        for text in _references(label):
            if (gold := self.domain.outcome(task, text)).key == FAILED:
                return f"the gold is no possible answer. {gold.shown}"
        return None

    def _ask(self, task: Task, answer: str, label: Json) -> float:
        rubric = label["rubric"] if isinstance(label, dict) else []
        prompt = render(
            "domains/text/prompts/grading.md",
            task=task,
            instructions=self.domain.spec["instructions"],
            answer=json.dumps(answer.strip(), ensure_ascii=False),
            rules=self.domain.experiment.rules_text,
            references=_references(label),
            rubric=rubric,
        )
        for repeat in range(ATTEMPTS):
            reply = self.model.ask(Call("grader", Request.of(prompt), repeat=repeat))
            score = _points(reply.text) if rubric else _verdict(reply.text)
            if score is not None and reply.stop == "end":
                return score
        # No verdict is not the verdict "wrong".
        raise BadInput(
            f"The grader model gave no verdict on task {task.id} in {ATTEMPTS} tries "
            f"({reply.stop}: {(reply.detail or reply.text)[-200:]!r}). "
            "Name a stronger one in `[model.grader]`."
        )


def _references(label: Json) -> list[str]:
    references = label["references"] if isinstance(label, dict) else label
    return references if isinstance(references, list) else [references]


def _verdict(reply: str) -> float | None:
    words = VERDICT.findall(reply)
    return float(words[-1].lower() == "right") if words else None


def _points(reply: str) -> float | None:
    earned, possible = map(float, [(0, 0), *POINTS.findall(reply)][-1])
    return earned / possible if possible and earned <= possible else None


def _listed(value: Json) -> list[str]:
    """One text or several. A spreadsheet's cell holds several as a JSON list of strings."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            items = json.loads(value)
            value = items if all(isinstance(item, str) for item in items) else value
    texts = (
        as_text(item) if isinstance(item, dict | list) else spreadsheets.as_text(item).strip()
        for item in (value if isinstance(value, list) else [value])
    )
    return list(filter(None, texts))
