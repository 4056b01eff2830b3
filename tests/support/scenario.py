"""The speed scenario: Spider questions, a scripted model with fixed waits, and its critical path.

The solver draws from the recorded systems' answers, so outcomes differ as real ones do. The
scores of such a run say nothing about accuracy.
"""

import json
import random
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tests.support.running import write_experiment
from tests.support.scripted.agents import (
    branch_and_round,
    last_candidate,
    opening,
    parent_source,
    role_of,
    shown_answers,
    submit,
)
from tests.support.scripted.server import text_of, tool_call
from tthe.domains.evidence import FAILED
from tthe.evolution.judge.race import LAP_TASKS
from tthe.runs import tables
from tthe.runs.history import Link
from tthe.store.store import Partition
from tthe.util.values import Json, sha256

CALL_SECONDS = 0.2
AGENT_SECONDS = 2.0
ROUND_TRIP_CALLS = 2
PROMPT, POST_PROCESSING, SECOND_CALL = range(3)
REVIEW = "Review the query"
SEARCHES = {
    "cases": {},
    "branches": {"search": {"review": False}, "judge": {"recheck": 0}},
    "paper": {"preset": "paper"},
}
SUREST = 0.85
"""Below the belief that settles a case, so that every new outcome needs a ruling."""


def kind_of_edit(branch: int, round_: int) -> int:
    return (branch + round_ - 2) % 3


def edited(source: str, kind: int, tag: str) -> str:
    if kind == PROMPT:
        return source.replace('SYSTEM = "', f'SYSTEM = "Rule {tag}. ', 1)
    if kind == POST_PROCESSING:
        return source.replace(
            "    return query", f"    query = query.strip()  # {tag}\n    return query"
        )
    if REVIEW in source:
        return re.sub(rf"{REVIEW} \w+", f"{REVIEW} {tag}", source)
    asked = 'f"{ctx.schema()}\\n\\n{query}\\nQuestion: {task.prompt}"'
    call = f'    query = ctx.extract_code(ctx.llm({asked}, system=f"{{SYSTEM}} {REVIEW} {tag}"))\n'
    return source.replace("    return query", f"{call}    return query")


@dataclass
class Scenario:
    spider: Path
    tasks: int = 50
    batch_size: int = 10
    search: str = "cases"
    """The default search, or `branches` (`search.review = false`), or `paper` (the preset)."""
    branches: int | None = None
    """By default the product's 2 for `cases`, and the paper's 3 for the others."""
    rounds: int = 3
    turns: int = 1
    """How many turns an agent spreads its 2 s over. All but the last use a tool."""
    pace: float = 1.0
    """0 answers at once."""
    seed: int = 0
    concurrency: int = 32

    def __post_init__(self) -> None:
        self.branches = self.branches or (2 if self.search == "cases" else 3)
        rows = json.loads((self.spider / "dev.json").read_text())
        self.questions = {str(row.get("question_id", i)): row for i, row in enumerate(rows)}
        self.answers: dict[str, list[str]] = defaultdict(list)
        for line in (self.spider / "answers.jsonl").read_text().splitlines():
            row = json.loads(line)
            if row["expected_score"] or self._is_sound(row["answer"]):
                self.answers[self.questions[str(row["task_id"])]["question"]].append(row["answer"])

    @staticmethod
    def _is_sound(answer: str | None) -> bool:
        return bool(answer) and answer.lstrip().upper().startswith("SELECT")

    def write(self, folder: Path, url: str, name: str = "scenario") -> Path:
        ids = random.Random(self.seed).sample(sorted(self.questions), self.tasks)
        (folder / f"{name}.json").write_text(json.dumps(ids))
        files = {"path": self.spider / "dev.json", "databases": self.spider / "database"}
        search = {"batch_size": self.batch_size, "branches": self.branches, "rounds": self.rounds}
        table = {"domain": "sql", "tasks": {**files, "ids": f"{name}.json"}, "search": search}
        table["model"] = {"concurrency": self.concurrency}
        return write_experiment(folder, table, url, name, base={}, **SEARCHES[self.search])

    def respond(self, request: Json) -> Json:
        role = role_of(request)
        is_agent = role in ("proposer", "adjudicator", "agentic")
        time.sleep(self.pace * (AGENT_SECONDS / self.turns if is_agent else CALL_SECONDS))
        if role == "agentic":
            return last_candidate(request)
        if is_agent and (turn := len(request["messages"]) // 2 + 1) < self.turns:
            return _look_around(request, role, turn)
        if is_agent:
            return _propose(request) if role == "proposer" else _rule(request)
        return "It fits.\nMATCH" if role == "comparer" else self._solve(text_of(request))

    def _solve(self, text: str) -> str:
        question = re.search(r"\nQuestion: (.*)", text)
        if question is None:
            return f"It returns the rows of kind {sha256(text)[:8]}."
        if "The query failed" in text:
            return "```sql\nSELECT 1\n```"
        answers = self.answers.get(question[1]) or ["SELECT 1"]
        return f"```sql\n{random.Random(text).choice(answers)}\n```"

    def batch_path(self, link: Link) -> float:
        """The longest chain of waits in a batch."""
        if self.search == "cases":
            return _path_by_cases(link.partition, self.turns)
        rulings = link.partition.one(tables.VERDICTS).rulings
        is_reversed = any(len(ruling.transcripts) > 1 for ruling in rulings)
        source = link.partition.store.harnesses.get(link.commit.incoming)
        return self._path_by_branches(source) + is_reversed * AGENT_SECONDS

    def _path_by_branches(self, incoming_source: str) -> float:
        """With one ruling at its end.

        A round's proposers read all branches' traces and round trips, so rounds follow each other.
        A retry after a failed query is not counted, which only makes the path shorter.
        """
        reviews = [REVIEW in incoming_source] * self.branches
        calls = 1 + reviews[0] + ROUND_TRIP_CALLS
        for round_ in range(1, self.rounds + 1):
            kinds = [kind_of_edit(branch + 1, round_) for branch in range(self.branches)]
            new = [
                {PROMPT: 1 + review, POST_PROCESSING: 0, SECOND_CALL: 1}[kind]
                for kind, review in zip(kinds, reviews, strict=True)
            ]
            reviews = [had or k == SECOND_CALL for had, k in zip(reviews, kinds, strict=True)]
            calls += max(new) + ROUND_TRIP_CALLS * any(new)
        return calls * CALL_SECONDS + (self.rounds + 1) * AGENT_SECONDS


def _path_by_cases(partition: Partition, turns: int) -> float:
    """The review; each round's proposers, solves and rulings; and each lap of the race.

    What a batch had to do is read from its tables, and no time is. The solves of earlier failures
    before a round are not counted, which only makes the path shorter.
    """
    paid, incoming = set(), partition.one(tables.INCOMING).harness

    def solving(solves) -> float:
        new = [{usage.key for usage in solve.usage} - paid for solve in solves]
        paid.update(*new)
        return max(map(len, new), default=0) * CALL_SECONDS

    cases = partition.read(tables.CASES)
    path = solving(partition.read(tables.TRACES)) + AGENT_SECONDS * any(c.usage for c in cases)
    known = {(case.task_id, belief.outcome) for case in cases for belief in case.beliefs}
    children = partition.read(tables.CANDIDATES)[1:]
    solves = partition.read(tables.CANDIDATE_TRACES)
    signals = partition.read(tables.CANDIDATE_SIGNALS)
    for number in sorted({child.round for child in children}):
        of_round = [child for child in children if child.round == number]
        harnesses = {child.harness for child in of_round}
        # A draft that a gate objects to goes back to its proposer, for one more turn.
        asked = max(sum(u.role == "proposer" for u in child.usage) for child in of_round)
        found = {(s.task_id, s.outcome) for s in signals if s.harness in harnesses}
        needs_ruling = any(outcome != FAILED for _, outcome in found - known)
        known |= found
        path += solving(solve for solve in solves if solve.harness in harnesses)
        path += AGENT_SECONDS * (asked / turns + needs_ruling)
    if race := partition.one(tables.VERDICTS).recheck:
        ruled = {r.task_id for r in race.rulings if any(u.role == "judge" for u in r.usage)}
        for start in range(0, len(race.task_ids), LAP_TASKS):
            lap = set(race.task_ids[start : start + LAP_TASKS])
            path += solving(s for s in race.solves if s.task_id in lap and s.harness != incoming)
            path += AGENT_SECONDS * bool(lap & ruled)
    return path


def _propose(request: Json) -> Json:
    tag = sha256(opening(request))[:6]
    return submit(edited(parent_source(request), kind_of_edit(*branch_and_round(request)), tag))


def _rule(request: Json) -> Json:
    queries = [shown.partition("\nResult:")[0] for shown in shown_answers(request)]
    beliefs = [round(SUREST * random.Random(query).random(), 2) for query in queries]
    return [tool_call("submit_ruling", beliefs=beliefs, reason="One of them fits the data.")]


def _look_around(request: Json, role: str, turn: int) -> Json:
    if role == "adjudicator":
        return [tool_call("sql", query=f"SELECT name FROM sqlite_master LIMIT {turn}")]
    task_id = re.findall(r"\n#+ Task (\w+)", opening(request))[turn]
    if "try_harness" in {tool["name"] for tool in request["tools"]}:
        return [tool_call("try_harness", task_ids=[task_id])]
    parent = re.search(r"Your parent is `(\w+)`", opening(request))[1]
    return [tool_call("read_trace", candidate=parent, task_id=task_id)]
