"""The example in a task's prompt: the code before the answer, and what the answer must leave."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tthe.domains.python_code import imported, parse
from tthe.errors import BadInput
from tthe.tasks.records import plain_task, text_value
from tthe.tasks.types import Layout, Record, Task
from tthe.util.templates import render

DS1000 = Layout(
    "DS-1000",
    required={"prompt": "prompt", "id": "metadata.problem_id", "library": "metadata.library"},
    optional={
        "gold": "reference_code",
        "code_context": "code_context",
        "origin": "metadata.perturbation_origin_id",
    },
)
COLUMNS = {
    "gold": ("solution", "reference_code"),
    "setup": ("setup_code", "example"),
    "outputs": ("variable", "variables"),
    "library": (),
    "test": ("tests",),
    "test_setup": ("hidden_setup",),
}
PLOT = "plot"
"""Stands among the outputs for the current Matplotlib figure."""

_MARKER = r"[ \t]*(?:### BEGIN SOLUTION|# SOLUTION START)\s*\Z"


@dataclass(frozen=True)
class Example:
    setup: str
    """Runs by itself. It ends with an empty function where the answer is that function's body."""
    outputs: Sequence[str]
    opening: str = ""
    """The start of that function."""
    call: str = ""
    """Calls it on the example."""

    @classmethod
    def of(cls, task: Task, setup: str | None = None) -> "Example":
        setup, outputs = setup or task.fields["setup"], task.fields["outputs"]
        function = _open_function(setup) if task.fields["function"] else None
        if function is None:
            return cls(setup, outputs)
        opening = "\n".join(setup.split("\n")[function.lineno - 1 :]) + "\n"
        return cls(f"{setup}\n    pass", outputs, opening, _call(function, opening))


def _call(function: ast.FunctionDef, opening: str) -> str:
    """With its defaults; or as a comment shows; or with the variables that its parameters name."""
    parameters = [argument.arg for argument in function.args.args]
    required = parameters[: len(parameters) - len(function.args.defaults)]
    shown = re.search(rf"#.*= *({function.name}\(.*\))", opening)
    return shown[1] if required and shown else f"{function.name}({', '.join(required)})"


def _open_function(setup: str) -> ast.FunctionDef | None:
    """The function that is still open where `setup` ends."""
    try:
        last = parse(f"{setup}\n    pass").body[-1]
    except SyntaxError:
        return None
    return last if isinstance(last, ast.FunctionDef) else None


def snippet(answer: str) -> str:
    """Without the markers that DS-1000's prompts invite, as its own grader removes them."""
    code = answer.replace("```python", "").replace("<code>", "")
    return re.split(r"</code>|```|\nEND SOLUTION", code)[0]


def problem(record: Record, fields: Sequence[str]) -> Task:
    task = plain_task(record, fields, ["test", "test_setup"])
    library = text_value(record, "library")
    if record.layout == "plain":
        return _own_problem(record, task, library)
    setup, function, outputs = _read_prompt(task.prompt)
    own = {"library": library, "setup": setup, "outputs": outputs, "function": function}
    origin = text_value(record, "origin")
    # Rewrites of one question share its origin.
    group = task.group or (f"{library}-{origin}" if origin else None)
    return replace(task, fields={**task.fields, **own}, group=group)


def _read_prompt(prompt: str) -> tuple[str, str | None, list[str]]:
    prompt = prompt.replace("\r\n", "\n")
    if "<code>" not in prompt:
        return re.sub(_MARKER, "", prompt).rstrip(), None, [PLOT]
    block = prompt.removesuffix("<code>").rpartition("<code>")[2]
    setup, closed, request = block.partition("</code>")
    setup = re.sub(_MARKER, "", setup).strip()
    if (not closed or setup.endswith(":")) and (function := _open_function(setup)):
        return setup, function.name, ["result"]
    listed = re.search(r"(?m)^([\w, ]+)= *\.\.\.", request)
    # Such as "put the score in `b`". In "set `result = sol.y`", it is `sol` that is asked for.
    named = re.findall(r"\b(?:in|set|named) `(?:\w+ = )?(\w+)", request)
    return setup, None, re.findall(r"\w+", listed[1]) if listed else named


def _own_problem(record: Record, task: Task, library: str) -> Task:
    setup = text_value(record, "setup").replace("\r\n", "\n")
    function = None
    try:
        parse(setup)
    except SyntaxError as error:
        if not (function := _open_function(setup)):
            raise BadInput(f"{record.where}: the setup is not valid Python: {error}.") from None
    listed = record.values.get("outputs")
    text = " ".join(map(str, listed)) if isinstance(listed, list) else text_value(record, "outputs")
    draws = not function and bool(imported(setup) & {"matplotlib", "seaborn"})
    outputs = text.replace(",", " ").split() or [PLOT if draws else "result"]
    if not all(map(str.isidentifier, outputs)) or (function and outputs != ["result"]):
        raise BadInput(
            f"{record.where}: the outputs must be names of variables, such as `a, b`, "
            "and a function's body has none."
        )
    name = function.name if function else None
    own = {"library": library, "setup": setup, "outputs": outputs, "function": name}
    prompt = render("domains/datascience/prompts/problem.md", question=task.prompt, **own)
    return replace(task, prompt=prompt, fields={**task.fields, **own})
