"""A proposer's working copy, and the tools that edit and submit it. It has no file system."""

from collections.abc import Collection, Sequence

from tthe.evolution.propose import gates
from tthe.harness.agent_code import module_file
from tthe.harness.agent_folder import may_edit
from tthe.harness.files import MAIN, NOTES, Harness
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.tools import Tool, ToolError
from tthe.util.values import Json, head_and_tail, well_formed

CARD_CHARACTERS = 4000
SHOWN_CHARACTERS = 40_000
READ_CHARACTERS = 100_000


class Workbench:
    def __init__(
        self, session: Session, parent: Harness, tasks: Sequence[Task], answers: Collection[str]
    ) -> None:
        """`tasks` and `answers` are those that the proposer is shown, and must not copy."""
        self.draft = parent
        self._session, self._parent, self._tasks, self._answers = session, parent, tasks, answers
        agent = session.experiment.agent
        self.main = (agent and module_file(agent.entry.partition(":")[0], parent.files)) or MAIN

    def may_edit(self, path: str) -> bool:
        experiment = self._session.experiment
        return may_edit(experiment, path) if experiment.agent else path in (MAIN, NOTES)

    def shown(self, harness: Harness) -> dict[str, str | None]:
        """The editable files, the entry's first. None stands for one that there is no room for."""
        names = sorted(filter(self.may_edit, harness.code), key=lambda name: name != self.main)
        room, files = SHOWN_CHARACTERS, dict[str, str | None]()
        for name in names:
            fits = name == self.main or len(harness.files[name]) <= room
            files[name] = harness.files[name] if fits else None
            room -= len(files[name] or "")
        return files

    def measure(self) -> gates.Measured:
        return gates.unrun(self._session, self.draft, self._parent, self._tasks, self._answers)

    def objection(self, but: str = "") -> str | None:
        return gates.objection([g for g in self.measure().gates(self._session) if g.name != but])

    def tools(self) -> list[Tool]:
        return [
            Tool.of(tool) for tool in (self.edit_harness, self.write_harness, self.read_harness)
        ]

    def edit_harness(self, old: str, new: str, path: str = "") -> str:
        """Replace `old`, which must occur exactly once, with `new` in your working copy."""
        text = self._read(path)
        if (found := text.count(old)) != 1:
            raise ToolError(f"`old` occurs {found} times in the working copy, not once.")
        self.write_harness(text.replace(old, new), path)
        return "Edited."

    def write_harness(self, source: str, path: str = "") -> str:
        """Replace a whole file of your working copy. Without `path`: the one with the entry."""
        path = path or self.main
        if not self.may_edit(path):
            raise ToolError(f"`{path}` is not a file that you may write.")
        self.draft = self.draft.edited({path: well_formed(source)})
        return "Written."

    def read_harness(self, path: str = "") -> str:
        """A file of your working copy as it stands."""
        return head_and_tail(self._read(path), READ_CHARACTERS)

    def _read(self, path: str) -> str:
        if (text := self.draft.code.get(path or self.main)) is None:
            raise ToolError(f"There is no `{path}`, only: {', '.join(self.draft.code)}.")
        return text

    def check_harness(self) -> str:
        """Check your working copy without running it: syntax, `solve`, and text from the batch."""
        return self.objection() or "No problem found. It has not been run."

    def submit_harness(
        self,
        summary: str,
        source: str | None = None,
        files: dict[str, str] | None = None,
        task_id: str | int | None = None,
    ) -> Json:
        """Submit your working copy and finish. `source` and `files` (path to text) go in first.

        `summary` is its card: what you saw, what you changed, and the risks. `task_id` is the
        task whose trace most prompted the change.
        """
        if source is not None:
            self.write_harness(source)
        for path, text in (files or {}).items():
            self.write_harness(text, path)
        known = str(task_id) in {task.id for task in self._tasks}
        return {
            "card": head_and_tail(well_formed(summary), CARD_CHARACTERS),
            "prompted_by": str(task_id) if known else None,
        }
