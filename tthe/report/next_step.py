"""What to do about a piece of advice, as a command that works."""

import shlex
from collections.abc import Sequence

from tthe.comparison.advice import Assessment
from tthe.runs.history import History
from tthe.store.tables import Row


class Step(Row):
    text: str
    command: str = ""

    @classmethod
    def of(cls, text: str, *words: str) -> "Step":
        return cls(text=text, command=shlex.join(["tthe", *words]))

    def on(self, wanted: Sequence[str]) -> "Step":
        """With the words that name the experiment, which follow the command's own name."""
        if not self.command:
            return self
        _, name, *rest = shlex.split(self.command)
        return self.of(self.text, name, *wanted, *rest)

    def __str__(self) -> str:
        return self.text + f"\n  {self.command}" * bool(self.command)


def tasks_option(file: str | None) -> list[str]:
    return ["--tasks", file] if file else []


def next_step(found: Assessment, past: History, harnesses: Sequence[str] = ()) -> Step:
    """`harnesses` are the two that were compared, as a command line names them."""
    compared = [*harnesses, *tasks_option(found.tasks_file)]
    if found.awaits_judge:
        return Step.of("Have the judge rule on the changed answers.", "compare", *compared)
    if found.advice == "label":
        text = "Tick the better answer on a few tasks, blind."
        return Step.of(text, "label", *compared, "--out", "ticks.xlsx")
    if found.advice == "wait":
        return Step(text="Run it on more tasks, or give `tthe compare` fresh ones with `--tasks`.")
    return _ship(found.after, past) if found.advice == "ship" else _keep(found, past)


def _ship(harness: str, past: History) -> Step:
    if harness in (version.harness for version in past.unapproved):
        return Step.of("Put it into service.", "approve", harness[:12])
    if harness == past.in_service.harness:
        text = "It is in service, so `tthe.load` answers with it. To take it elsewhere, export it."
        return Step.of(text, "export", "--out", "evolved")
    return Step(text="It is not in service. `tthe commit` puts a file or a folder into service.")


def _keep(found: Assessment, past: History) -> Step:
    if found.before == found.after:
        return Step(text="Give it more tasks, or harder ones, and run it again.")
    served = [version.harness for version in past.releases]
    if found.after == served[-1] and found.before in served:
        text = "The new harness is in service. Put the old one back."
        return Step.of(text, "rollback", "--to", found.before[:12])
    return Step(text="The new harness is not in service, so there is nothing to undo.")
