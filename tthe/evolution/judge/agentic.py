"""The paper's judge: one agent reads everything and names a winner."""

from tthe.evolution.agents.dossier import Dossier
from tthe.evolution.agents.loop import Brief, run_agent
from tthe.evolution.judge.adjudicator import REASON_CHARACTERS
from tthe.evolution.judge.contest import Contest
from tthe.evolution.observe import run_harness
from tthe.models.types import Usage
from tthe.runs.rows import Verdict
from tthe.runs.session import Session
from tthe.util.templates import render
from tthe.util.tools import Tool
from tthe.util.values import Json, head_and_tail, well_formed

RERUN_DRAW = -1
"""Apart from draw 0, whose replies would only repeat, and from the draws of any control."""


def judge_as_agent(session: Session, contest: Contest) -> Verdict:
    settings = session.experiment.judge
    dossier = Dossier(
        session, contest.tasks, contest.candidates, settings.evidence, settings.probes
    )
    reruns: list[Usage] = []

    def rerun(candidate: str, task_id: str | int) -> str:
        """Run a candidate on a task once more, with fresh model replies, and read that trace."""
        harness = dossier.candidate(candidate).harness
        solve = run_harness(session, harness, dossier.task(task_id), RERUN_DRAW)
        reruns.extend(solve.usage)
        return dossier.trace_text(solve.trace)

    def submit_verdict(winner: str, reason: str) -> Json:
        """Name the winning candidate, and finish."""
        reason = head_and_tail(well_formed(reason), REASON_CHARACTERS)
        return {"winner": dossier.candidate(winner).name, "reason": reason}

    harnesses = all(candidate.harness for candidate in contest.candidates)
    can_rerun = harnesses and settings.evidence == "traces"
    told = {"turns": settings.turns, "guide": session.domain.guide(contest.tasks[0])}
    brief = Brief(
        role="judge",
        system=render("evolution/judge/prompts/agentic.md", harnesses=harnesses, **told),
        opening=[dossier.overview()],
        tools=dossier.tools() + [Tool.of(rerun, read_only=True)] * can_rerun,
        submit=Tool.of(submit_verdict, winner={"enum": [e.name for e in contest.candidates]}),
        turns=settings.turns,
        place=f"{contest.place}/judge",
    )
    finish = run_agent(session, brief)
    fallback = {"winner": contest.fallback.name, "reason": f"The judge failed: {finish.failure}."}
    return Verdict(
        kind="agentic",
        **(finish.submission or fallback),
        failed=finish.failure is not None,
        standings=contest.standings(),
        transcript=finish.transcript,
        usage=finish.usage + sorted(reruns, key=lambda usage: usage.key),
    )
