"""The proposer: an agent that edits its own parent. It has no shell and no file system."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.domains.base import Function
from tthe.evolution.agents.dossier import Dossier
from tthe.evolution.agents.loop import AgentTool, Brief, Finish, run_agent
from tthe.evolution.candidates import Entry
from tthe.evolution.propose.gates import objection, static_gates
from tthe.evolution.propose.memory import Memory
from tthe.runs.rows import Candidate
from tthe.util.templates import render
from tthe.util.tools import ToolError
from tthe.util.values import Json, head_and_tail, well_formed

CARD_CHARACTERS = 4000


@dataclass(frozen=True)
class Assignment:
    batch: int
    round: int
    branch: int
    stance: str
    parent: Entry
    dossier: Dossier
    memory: Memory
    earlier: Sequence[Candidate]
    """This batch's proposals so far."""

    @property
    def name(self) -> str:
        return f"b{self.branch}r{self.round}"


class WorkingCopy:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self.source = assignment.dossier.read_source(assignment.parent.name)

    def edit_harness(self, old: str, new: str) -> str:
        """Replace `old`, which must occur exactly once, with `new` in your working copy."""
        found = self.source.count(old)
        if found != 1:
            raise ToolError(f"`old` occurs {found} times in the working copy, not once.")
        self.source = self.source.replace(old, new)
        return "Edited."

    def write_harness(self, source: str) -> str:
        """Replace your whole working copy."""
        self.source = source
        return "Written."

    def read_harness(self) -> str:
        """Your working copy as it stands."""
        return self.source

    def check_harness(self) -> str:
        """Check your working copy without running it: syntax, `solve`, and text from the batch."""
        dossier, parent = self._assignment.dossier, self._assignment.parent
        source = well_formed(self.source)
        gates = static_gates(dossier.session, source, parent, dossier.tasks, dossier.entries)
        return objection(gates) or "No problem found. It has not been run."

    def submit_harness(
        self, summary: str, source: str | None = None, task_id: str | int | None = None
    ) -> Json:
        """Submit the harness and finish. Without `source`, your working copy is submitted.

        `summary` is its card: what you saw, what you changed, and the risks. `task_id` is the
        task whose trace most prompted the change.
        """
        known = str(task_id) in {task.id for task in self._assignment.dossier.tasks}
        return {
            "source": well_formed(self.source if source is None else source),
            "card": head_and_tail(well_formed(summary), CARD_CHARACTERS),
            "prompted_by": str(task_id) if known else None,
        }


def run_proposer(assignment: Assignment) -> Finish:
    dossier = assignment.dossier
    session, experiment = dossier.session, dossier.session.experiment
    copy = WorkingCopy(assignment)
    editing: list[Function]
    editing = [copy.edit_harness, copy.write_harness, copy.read_harness, copy.check_harness]
    guide = session.once(
        ("guide", assignment.batch), lambda: session.domain.guide(dossier.tasks[0])
    )
    setbacks = [row for row in assignment.earlier if row.state in ("out", "failed")]
    brief = Brief(
        role="proposer",
        system=render("evolution/propose/prompts/proposer.md", guide=guide, experiment=experiment),
        opening=[
            render(
                "evolution/propose/prompts/round.md",
                overview=dossier.overview(),
                memory=assignment.memory,
                setbacks=setbacks[-2 * experiment.search.branches :],
            ),
            render(
                "evolution/propose/prompts/branch.md",
                job=assignment,
                source=copy.source,
                search=experiment.search,
            ),
        ],
        tools=[*dossier.tools(), *(AgentTool.of(tool) for tool in editing)],
        submit=AgentTool.of(copy.submit_harness),
        turns=experiment.search.turns,
        place=f"batch{assignment.batch}/propose/{assignment.name}",
        scope=assignment.name,
    )
    return run_agent(session, brief)
