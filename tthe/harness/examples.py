"""Which of a harness's examples one solve may see."""

from tthe.harness.files import EXAMPLES, Harness
from tthe.harness.nearest import index
from tthe.tasks.types import Task
from tthe.util.values import Json


def is_other(task: Task, example: Json) -> bool:
    """Not the task's own case, under any id, nor one of its group.

    An id says nothing alone, since another file's tasks may reuse the stream's ids.
    """
    same_group = task.group is not None and example.get("group") == task.group
    return not same_group and example["prompt"] != task.text


def nearest_examples(harness: Harness, task: Task, k: int, text: str | None = None) -> list[Json]:
    found = index(harness.files.get(EXAMPLES, ""))
    return found.nearest(text or task.text, k, lambda example: is_other(task, example))
