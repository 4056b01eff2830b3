"""The default search: propose only where the cases show something to gain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tthe.evolution.candidates import Candidate, by_task
from tthe.evolution.casebook import Casebook, earlier_ledger, with_examples
from tthe.evolution.observe import observe_harness
from tthe.evolution.propose import gates
from tthe.evolution.propose.child import Proposal, try_out
from tthe.evolution.propose.memory import lineage
from tthe.evolution.propose.proposer import Assignment, run_proposer
from tthe.evolution.standings import against, fails, weighed
from tthe.harness.files import Harness
from tthe.harness.stored import cached_harness
from tthe.runs.registration import row_task
from tthe.runs.rows import CARRIED, MERGE, REFRESHED, SHORTEN, CandidateRow, Case, Ledger
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather

WAITING = 16
LEAST_SHOWN = 3
LEAST_ALLOWANCE = 3000
NEARLY_FULL = 0.8
MANY_CALLS = 1.5


def search_cases(
    session: Session, batch: int, tasks: Sequence[Task], incumbent: Candidate, book: Casebook
) -> tuple[list[Proposal], list[Case]]:
    """Every candidate, starting with the incumbent, and the cases that the search changed."""
    search = _Search(session, batch, tasks, dict(book), earlier_ledger(session, batch))
    leader = search.run(incumbent)
    proposals = [
        Proposal(
            p.row.model_copy(update={"final": p.child is leader}),
            p.child and _as_in_cases(p.child, search.book),
        )
        for p in search.proposals
    ]
    return proposals, [case for key, case in search.book.items() if case != book[key]]


def _as_in_cases(candidate: Candidate, book: Casebook) -> Candidate:
    """With the outcomes under which the cases have its answers."""
    attempts = dict(candidate.attempts)
    for key, attempt in attempts.items():
        if found := book[key].find(attempt.solve.answer):
            evidence = attempt.evidence.model_copy(update={"outcome": found.outcome})
            attempts[key] = replace(attempt, evidence=evidence)
    return replace(candidate, attempts=attempts)


@dataclass
class _Search:
    """One batch's. `book` gains each new answer, and `proposals` starts with the incumbent."""

    session: Session
    batch: int
    tasks: Sequence[Task]
    book: Casebook
    ledger: Ledger
    proposals: list[Proposal] = field(default_factory=list)

    def run(self, incumbent: Candidate) -> Candidate:
        row = CandidateRow(name=incumbent.name, harness=incumbent.harness, state="incumbent")
        self.proposals.append(Proposal(row, incumbent))
        base = self._refresh(incumbent)
        self._resume(base)
        standing = self._standing(base)
        for number in range(1, self.session.experiment.search.rounds + 1):
            if not (jobs := self._plan(number, standing, base)):
                break
            self._propose(jobs)
            leader, standing = standing[0], self._standing(base)
            if standing[0] is leader:
                break
        return standing[0]

    # Candidates that cost no proposer

    def _refresh(self, incumbent: Candidate) -> Candidate:
        """The incumbent's code with today's examples, which is what challengers must beat."""
        harness = self._with_examples(incumbent.harness)
        if harness.key == incumbent.harness:
            return incumbent
        card = "The same code, with this batch's confident cases among its examples."
        return self._enter(REFRESHED, card, harness, incumbent) or incumbent

    def _resume(self, base: Candidate) -> None:
        ledger = self.ledger
        if ledger.contender and ledger.rival == self.proposals[0].row.harness:
            self._enter(CARRIED, ledger.contender_card, self._with_examples(ledger.contender), base)

    def _with_examples(self, key: str) -> Harness:
        harness = cached_harness(self.session.store, key)
        return with_examples(self.session, harness, list(self.book.values()))

    def _enter(self, name: str, card: str, harness: Harness, parent: Candidate) -> Candidate | None:
        row = CandidateRow(name=name, stance=name, parents=[parent.name], state="failed", card=card)
        proposal = try_out(self.session, row, harness, gates.Measured(), parent, self.tasks)
        self.proposals.append(proposal)
        return proposal.valid

    def _standing(self, base: Candidate) -> list[Candidate]:
        """The base and its challengers, best first."""
        valid = [candidate for proposal in self.proposals if (candidate := proposal.valid)]
        candidates = [base, *(candidate for candidate in valid if candidate is not base)]
        incumbent = self.proposals[0].child or base
        self.book |= weighed(self.session, self.book, self.tasks, [incumbent, *candidates])
        rows = self._rows()

        def merit(candidate: Candidate) -> float:
            """The carried one passes its earlier lead on, so that small gains add up."""
            line = {row.name for row in lineage(rows, candidate.name)}
            earlier = self.ledger.contender_lead * (CARRIED in line)
            return against(self.session, self.book, candidate, base).worth + earlier

        return sorted(candidates, key=merit, reverse=True)

    # What to propose

    def _plan(
        self, number: int, standing: Sequence[Candidate], base: Candidate
    ) -> list[Assignment]:
        settings, leader = self.session.experiment.search, standing[0]
        stances, parents, waiting = list[str](), [leader], list[Task]()
        if number > 1 and (partner := self._partner(standing, base)):
            stances, parents = [MERGE], [leader, partner]
        elif (affordable := self._affordable(base)) and self._failures(leader) >= self._enough():
            leader, waiting = self._with_waiting(leader)
            if (failures := len(waiting) + self._failing(leader)) >= self._enough():
                # With few failures, all branches would write the same edit.
                count = affordable if number == 1 and failures >= 2 * self._enough() else 1
                stances = [settings.stances[i % len(settings.stances)] for i in range(count)]
                # A race on only those cases that the incumbent gets right could only be lost.
                parents, waiting = [leader], waiting[: max(LEAST_SHOWN, len(waiting) // 2)]
        if not stances and self._has_cost_to_cut(standing[0], base):
            stances, waiting = [SHORTEN], []
        earlier = self._rows()
        shared = (self.session, self.batch, number, self.tasks, waiting, dict(self.book), earlier)
        return [Assignment(*shared, parents, i, stance) for i, stance in enumerate(stances, 1)]

    def _rows(self) -> list[CandidateRow]:
        return [proposal.row for proposal in self.proposals]

    def _enough(self) -> int:
        """Each search that left the code as it was doubles it, up to four times."""
        usual = min(2, math.ceil(self.session.experiment.search.batch_size / 5))
        return usual * int(2 ** min(2, self.ledger.misses))

    def _failing(self, candidate: Candidate) -> int:
        return sum(fails(self.book[task.id], candidate) for task in self.tasks)

    def _waiting(self) -> list[Task]:
        cases = [c for c in self.book.values() if c.waiting and c.batch < self.batch]
        return [row_task(case.task) for case in cases[-WAITING:]]

    def _failures(self, candidate: Candidate) -> int:
        return self._failing(candidate) + len(self._waiting())

    def _with_waiting(self, candidate: Candidate) -> tuple[Candidate, list[Task]]:
        """The earlier failures that `candidate` still fails. The others stop waiting."""
        tasks = self._waiting()
        attempts = by_task(
            observe_harness(self.session, candidate.harness, tasks, round_trips=False)
        )
        candidate = replace(candidate, attempts={**candidate.attempts, **attempts})
        for key, case in weighed(self.session, self.book, tasks, [candidate]).items():
            usage = case.usage + attempts[key].solve.usage
            self.book[key] = case.model_copy(
                update={"waiting": fails(case, candidate), "usage": usage}
            )
        return candidate, [task for task in tasks if self.book[task.id].waiting]

    def _affordable(self, base: Candidate) -> int:
        """How many branches may start: all but the last must fit, at the cost of those so far."""
        settings = self.session.experiment.search
        so_far = self.ledger.charged(len(self.tasks), self._rows())
        allowance = settings.allowance or max(LEAST_ALLOWANCE, 2 * base.tokens / len(self.tasks))
        room = max(0, allowance * so_far.tasks - so_far.proposer_tokens)
        each = so_far.proposer_tokens / max(1, so_far.proposals) or 1
        return min(settings.branches, math.ceil(room / each))

    def _partner(self, standing: Sequence[Candidate], base: Candidate) -> Candidate | None:
        """A second challenger that is ahead of the base, and wins tasks that the leader loses."""
        leader = standing[0]
        if any(row.stance == MERGE for row in self._rows()):
            return None
        for other in standing[1:]:
            cases = (self.book[task.id] for task in self.tasks)
            wins = any(fails(case, leader) and not fails(case, other) for case in cases)
            if wins and against(self.session, self.book, other, base).lead > 0:
                return other
        return None

    def _has_cost_to_cut(self, candidate: Candidate, base: Candidate) -> bool:
        """Tried once on each committed code, and never in two batches running.

        A new child stays whole: the tasks that shaped it cannot show what it could do without.
        """
        session, ledger = self.session, self.ledger
        tried = any(row.stance == SHORTEN for row in self._rows())
        if tried or ledger.shortened > min(ledger.changed, self.batch - 2):
            return False
        added = cached_harness(session.store, candidate.harness).lines - session.seed.lines
        calls = sum(len(attempt.solve.usage) for attempt in candidate.attempts.values())
        is_long = added > NEARLY_FULL * session.experiment.search.added_lines
        is_dear = calls > MANY_CALLS * len(self.tasks)
        is_settled = candidate is base and not self._failing(candidate)
        return session.experiment.search.objective != "quality" or (
            is_settled and (is_long or is_dear)
        )

    def _propose(self, jobs: Sequence[Assignment]) -> None:
        made = gather(run_proposer, jobs)
        self.proposals += [proposal for proposal, _ in made]
        seen = {key for _, keys in made for key in keys}
        repairs = jobs[0].stance != SHORTEN
        for key in seen:
            case = self.book[key]
            when = self.batch if case.batch < self.batch else case.seen
            waits = case.waiting and not (repairs and key in jobs[0].task_ids)
            self.book[key] = case.model_copy(update={"seen": when, "waiting": waits})
        states = ", ".join(f"{p.row.name} ({p.row.stance}) {p.row.state}" for p, _ in made)
        self.session.notify(f"batch {self.batch}: round {jobs[0].round}: {states}")
