"""Scores from claw-eval's own graders, which run in a container and ask the host for replies."""

import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from tthe.domains.tools.answer import Answer
from tthe.domains.tools.claw.checkout import Checkout
from tthe.domains.tools.claw.suite import ClawSuite
from tthe.domains.tools.services import replay
from tthe.errors import BadInput
from tthe.models.types import Call, Model, Request
from tthe.tasks.types import Record, Task
from tthe.util.text_files import read_text
from tthe.util.values import Json, digest

ATTEMPTS = 5

_SCRIPT = Path(__file__).with_name("gold_claw_guest.py").read_text()
_PEER = re.compile(r"""load_peer_grader\(\s*["']([\w-]+)["']""")


def label(suite: ClawSuite, record: Record) -> Json | None:
    """The gold is code, so the label is its hash: a changed grader scores again."""
    if not (suite.checkout.tasks / record.id / "grader.py").is_file():
        return None
    return {"grader": digest(_files(suite.checkout, record.id))}


def grade(suite: ClawSuite, model: Model, task: Task, answer: Answer) -> float:
    """Graders read the services' audit logs, which carrying out the actions again rebuilds."""
    with suite.start(task) as connection:
        actions = replay(connection, answer.actions)
        order = {"task": task.id, "message": answer.message, "actions": [*map(asdict, actions)]}
        connection.do("write", files={**_files(suite.checkout, task.id), "grade.py": _SCRIPT})
        serve = _Replies(model, task).reply
        score = float(connection.do("run", serve, script="grade.py", order=order))
    return min(max(score, 0.0), 1.0)


def _files(checkout: Checkout, name: str) -> dict[str, str]:
    files = checkout.sources(*(f"src/claw_eval/{part}*.py" for part in ("", "models/", "graders/")))
    files[f"tasks/{name}/task.yaml"] = read_text(checkout.tasks / name / "task.yaml")
    needed = [name]
    for peer in needed:
        source = files[f"tasks/{peer}/grader.py"] = read_text(checkout.tasks / peer / "grader.py")
        needed += [other for other in _PEER.findall(source) if other not in needed]
    return files


class _Replies:
    """A grader asks again when it cannot read a reply, and then needs a new one."""

    def __init__(self, model: Model, task: Task) -> None:
        self._model, self._task = model, task
        self._asked: Counter[str] = Counter()

    def reply(self, question: Json) -> str:
        repeat = self._asked[digest(question)]
        self._asked[digest(question)] += 1
        if repeat == ATTEMPTS:
            raise BadInput(
                f"The grader of {self._task.id} could read none of {ATTEMPTS} replies. "
                "Name a model that can answer in JSON as `model.grader`."
            )
        request = Request(
            [message for message in question["messages"] if message["role"] != "system"],
            "\n".join(m["content"] for m in question["messages"] if m["role"] == "system"),
            max_tokens=question.get("max_tokens"),
            temperature=question.get("temperature"),
        )
        return self._model.ask(Call("grader", request, repeat=repeat)).text
