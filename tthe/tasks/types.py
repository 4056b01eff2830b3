"""A task, and the raw record that it is split from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from tthe.util.values import Json, digest


@dataclass(frozen=True)
class Task:
    """All that a harness, a proposer or a judge may know of a task. It has no field for gold."""

    id: str
    prompt: str
    fields: Mapping[str, Json] = field(default_factory=dict)
    group: str | None = None

    @cached_property
    def hash(self) -> str:
        return digest(self.id, self.prompt, dict(self.fields), self.group)

    @property
    def text(self) -> str:
        return with_earlier_turns(self.prompt, self.fields.get("messages", []))

    def asking(self, prompt: str) -> "Task":
        """Another prompt in the same surroundings. Its id stays, since a domain may go by that."""
        fields = dict(self.fields)
        if (messages := fields.get("messages")) and _is_chat(messages):
            fields["messages"] = [*messages[:-1], {"role": "user", "content": prompt}]
        return replace(self, prompt=prompt, fields=fields)


def with_earlier_turns(prompt: str, messages: Json) -> str:
    """The task as a reader needs it."""
    turns = [f"[{m['role']}] {m['content']}" for m in messages[:-1]] if _is_chat(messages) else []
    if not turns:
        return prompt
    return "\n".join(["Earlier turns:", *turns, "", "The turn to answer:", prompt])


def _is_chat(value: Json) -> bool:
    """`tasks.fields` may pass on a column of that name with anything in it."""
    items = value if isinstance(value, list) else [None]
    return all(isinstance(item, dict) and item.keys() == {"role", "content"} for item in items)


@dataclass(frozen=True)
class Record:
    """One row of a task file, gold included, under the names that its layout gives."""

    id: str
    where: str
    """For error messages: "row 7 of tasks.csv"."""
    values: Mapping[str, Json]
    layout: str = "plain"


@dataclass(frozen=True)
class Layout:
    """A benchmark's own file format. It applies when a file has all the `required` columns.

    Both mappings go from the name in `Record.values` to the file's column, which is dotted where
    it is nested (`metadata.problem_id`). The name `id` gives the task's id.
    """

    name: str
    required: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
