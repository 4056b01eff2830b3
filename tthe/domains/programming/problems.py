"""A row of LiveCodeBench, or a user's own, as a task with its public tests."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tthe.domains.programming.outputs import same
from tthe.domains.programming.runner import INPUT_CHARS, Run
from tthe.errors import BadInput
from tthe.tasks.records import plain_task, text_value
from tthe.tasks.types import Layout, Record, Task
from tthe.util.templates import render
from tthe.util.values import Json, well_formed

LIVECODEBENCH = Layout(
    "LiveCodeBench",
    required={"prompt": "question_content", "public_tests": "public_test_cases"},
    optional={
        "id": "question_id",
        "starter_code": "starter_code",
        "metadata": "metadata",
        "hidden_tests": "private_test_cases",
    },
)
COLUMNS = {
    "gold": ("solution", "reference_solution"),
    "public_tests": ("public_test_cases", "examples", "samples"),
    "hidden_tests": ("private_test_cases", "private_tests", "tests"),
    "function": ("func_name", "function_name", "entry_point"),
    "starter_code": ("starter",),
}


@dataclass(frozen=True)
class Case:
    input: str
    """Standard input, or a function's arguments: one JSON value a line."""
    output: str

    def passed_by(self, run: Run, function: str | None) -> bool:
        return run.status == "ok" and same(run.output, self.output, returned=bool(function))


def function_of(task: Task) -> str | None:
    name: str | None = task.fields["function"]
    return name


def public_cases(task: Task) -> list[Case]:
    return [Case(**case) for case in task.fields["public_tests"]]


def problem(record: Record, fields: Sequence[str]) -> Task:
    task = plain_task(record, fields, ["hidden_tests"])
    function = _function(record)
    try:
        cases = read_cases(record.values.get("public_tests"), function)
    except ValueError as error:
        raise BadInput(f"{record.where}: the public tests cannot be read: {error}.") from None
    starter = text_value(record, "starter_code")
    prompt = render(
        "domains/programming/prompts/problem.md",
        statement=task.prompt,
        # A benchmark's statements hold their own examples.
        examples=cases[:3] if record.layout == "plain" else [],
        function=function,
        starter=starter,
    )
    own = {"function": function, "starter_code": starter, "public_tests": list(map(vars, cases))}
    return replace(task, prompt=prompt, fields={**task.fields, **own})


def _function(record: Record) -> str | None:
    try:
        metadata = _decoded(record.values.get("metadata")) or {}
        name = text_value(record, "function") or metadata.get("func_name") or None
    except (ValueError, AttributeError):
        raise BadInput(f"{record.where}: `metadata` must be a JSON object.") from None
    if name and not str(name).isidentifier():
        raise BadInput(f"{record.where}: the function must be a name, not {name!r:.80}.")
    return name


def read_cases(value: Json, function: str | None) -> list[Case]:
    """From a list of tests, or its JSON text. Raises `ValueError`."""
    listed = _decoded(value) or []
    if not isinstance(listed, list):
        raise ValueError('they must be a list, such as [{"input": "1 2", "output": "3"}]')
    return [_case(item, number, function) for number, item in enumerate(listed, 1)]


def _decoded(value: Json) -> Json:
    try:
        return json.loads(value.strip() or "null") if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is not valid JSON ({error})") from None


def _case(item: Json, number: int, function: str | None) -> Case:
    # Parquet gives every test all the keys that any has, with null for those that it lacks.
    given = item if isinstance(item, dict) else {}
    if function and isinstance(given.get("arguments"), list) and "returns" in given:
        return Case("\n".join(map(json.dumps, given["arguments"])), json.dumps(given["returns"]))
    texts = [given.get("input"), given.get("output")]
    if not all(type(text) in (str, int, float) for text in texts):
        other = ", or `arguments` (a list) and `returns`" if function else ""
        raise ValueError(f"test {number} needs `input` and `output` as text{other}")
    case = Case(*(well_formed(str(text)) for text in texts))
    if len(case.input) > INPUT_CHARS:
        raise ValueError(f"test {number} has an input of more than {INPUT_CHARS} characters")
    if function:
        try:
            for line in (*case.input.split("\n"), case.output):
                _decoded(line)
        except ValueError:
            raise ValueError(f"test {number} of a function needs one JSON value a line") from None
    return case
