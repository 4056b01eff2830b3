"""What every proposer is told of the harness's surroundings."""

from tthe.evolution.candidates import Candidate
from tthe.harness.agent_folder import agent_guide
from tthe.models.prices import Prices
from tthe.runs.session import Session
from tthe.tasks.types import Task


def setting(session: Session, task: Task) -> dict[str, object]:
    """The variables of `prompts/harness.md`."""
    experiment = session.experiment
    return {
        "experiment": experiment,
        "guide": "\n\n".join(filter(None, [session.guide(task), session.host.guide()])),
        "agent_guide": agent_guide(experiment) if experiment.agent else "",
        "takes_temperature": session.model.findings().takes_temperature,
    }


def solver_facts(session: Session, parent: Candidate) -> dict[str, object]:
    solves = [attempt.solve for attempt in parent.attempts.values()]
    usage = [usage for solve in solves for usage in solve.usage]
    solver = session.model.endpoints["solver"]
    dollars = Prices(session.experiment).dollars(usage)
    return {
        "name": solver.name,
        "max_tokens": solver.max_tokens,
        "calls": len(usage) / len(solves),
        "tokens": parent.tokens / len(solves),
        "dollars": dollars and 1000 * dollars / len(solves),
    }
