"""A long run's store, written through the store's own API with no model and no sandbox.

Its text is random words and its scores are coin flips: it has the size and shape of a run, and
says nothing about accuracy.
"""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tthe.domains.evidence import Signal
from tthe.experiment_file import build_experiment
from tthe.harness.trace import Trace
from tthe.models.types import Usage
from tthe.runs import rows, tables
from tthe.runs.history import Link
from tthe.runs.registration import Registration, in_batches, task_row, write_batches
from tthe.scoring.answers import recorded_answers
from tthe.scoring.tables import GOLD_CHECKS, LABELS, SCORES, GoldCheck, Label, Score
from tthe.store.store import Partition, Store
from tthe.store.tables import Revisions
from tthe.tasks.types import Task
from tthe.util.values import digest

SIGNALS = ("health", "shape", "literals", "round_trip")
BATCH_SIZE = 10


@dataclass
class Synthesizer:
    store: Store
    name: str
    branches: int = 3
    rounds: int = 3
    graded: bool = False
    search_every: int = 1
    """The other batches only review."""

    def __post_init__(self) -> None:
        self.random = random.Random(0)
        letters = "etaoinshrdlucmfw"
        self.words = ["".join(self.random.choices(letters, k=2 + n % 7)) for n in range(3000)]
        self.schemas = ["\n\n".join(self.text(25) for _ in range(20)) for _ in range(20)]

    def text(self, words: int) -> str:
        return " ".join(self.random.choices(self.words, k=words))

    def usage(self, role: str, tokens: int) -> list[Usage]:
        key = digest(self.random.random())
        return [Usage(key=key, role=role, input_tokens=tokens, output_tokens=tokens // 10)]

    def write(self, count: int) -> None:
        search = {"batch_size": BATCH_SIZE, "branches": self.branches, "rounds": self.rounds}
        table = {"name": self.name, "domain": "sql", "search": search, "model": {"name": "none"}}
        experiment = build_experiment({**table, "tasks": {"path": "none.json"}}, Path.cwd())
        harness = seed = self.store.harnesses.put("".join(self._lines(150)))
        registration = Registration(experiment=experiment, seed_harness=seed).model_dump_json()
        settings = Revisions(self.store.files, f"experiments/{self.name}/settings", ".json")
        settings.add(registration.encode())
        stream = in_batches([Task(f"t{n}", self.text(30)) for n in range(count)], BATCH_SIZE)
        write_batches(self.store, self.name, 0, stream)
        for number, tasks in enumerate(stream):
            harness = self._batch(self.store.partition(self.name, number), tasks, seed, harness)

    def _lines(self, count: int) -> list[str]:
        return [f"    # {self.text(8)}\n" for _ in range(count)]

    def _candidates(
        self, incoming: str, tasks: Sequence[Task], rounds: int
    ) -> list[rows.CandidateRow]:
        made = [rows.CandidateRow(name=rows.INCUMBENT, harness=incoming, state="incumbent")]
        heads, overview = made * self.branches, self.text(1500)
        for round_ in range(1, rounds + 1):
            for branch, parent in enumerate(heads):
                lines = self.store.harnesses.get(parent.harness or "").splitlines(keepends=True)
                start = self.random.randrange(130)
                lines[start : start + 20] = self._lines(20)
                heads[branch] = rows.CandidateRow(
                    name=f"b{branch + 1}r{round_}",
                    branch=branch + 1,
                    round=round_,
                    stance="repair",
                    parents=[parent.name],
                    harness=self.store.harnesses.put("".join(lines)),
                    state="valid",
                    card=f"Saw: {self.text(30)}\nChanged: {self.text(20)}\nRisks: {self.text(20)}",
                    prompted_by=self.random.choice(tasks).id,
                    gates=[rows.Gate(name="loads", passed=True)],
                    final=round_ == self.rounds,
                    transcript=self._conversation(overview, "".join(lines), self.text(300)),
                    usage=self.usage("proposer", 20_000),
                )
                made.append(heads[branch])
        return made

    def _conversation(self, *texts: str) -> str:
        roles = ("user", "assistant")
        messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
        record = {"system": self.schemas[0], "tools": ["submit"], "messages": messages}
        return self.store.transcripts.put(json.dumps(record))

    def _solve(self, harness: str, task: Task, schema: str, answer: str) -> rows.Solve:
        call = {"kind": "llm", "system": f"Be {harness}.", "tools": [], "stop": "end"}
        question = [{"role": "user", "content": f"{schema}\n\n{task.prompt}"}]
        result = {"columns": ["n"], "rows": [[answer]], "error": None}
        attempt = [
            {**call, "messages": question, "reply": f"{self.text(60)}\n\n{answer}"},
            {"kind": "tool", "name": "sql", "arguments": {"query": answer}, "result": result},
        ]
        events = [{"kind": "tool", "name": "schema", "arguments": {}, "result": schema}, *attempt]
        events.append({**call, "messages": question, "reply": f"{self.text(30)}\n\n{answer}"})
        shared = {"harness": harness, "task_id": task.id, "status": "ok", "answer": answer}
        shared["usage"] = self.usage("solver", 2000)
        trace = Trace(**shared, events=events, working_seconds=0.1, waiting_seconds=1)
        return rows.Solve(**shared, trace=self.store.traces.put(trace.model_dump_json()))

    def _evidence(self, solve: rows.Solve) -> rows.Evidence:
        return rows.Evidence(
            harness=solve.harness,
            task_id=solve.task_id,
            outcome=digest(solve.answer),
            shown=solve.answer[:80],
            signals=[Signal(name=name, passed=self.random.random() < 0.8) for name in SIGNALS],
            usage=self.usage("signal", 400),
        )

    def _ruling(self, task_id: str, answers: Sequence[str]) -> rows.Ruling:
        return rows.Ruling(
            task_id=task_id,
            beliefs=[
                rows.Belief(outcome=digest(answer), answer=answer, belief=self.random.random())
                for answer in dict.fromkeys(answers)
            ],
            reason=self.text(40),
            transcripts=[self._conversation(self.text(200), self.text(80))],
            usage=self.usage("judge", 3000),
        )

    def _case(self, task: Task, batch: int, answers: Sequence[str]) -> rows.Case:
        return rows.Case(**vars(self._ruling(task.id, answers)), task=task_row(task), batch=batch)

    def _batch(self, partition: Partition, tasks: Sequence[Task], seed: str, incoming: str) -> str:
        rounds = 0 if partition.batch % self.search_every else self.rounds
        candidates = self._candidates(incoming, tasks, rounds)
        schema = self.random.choice(self.schemas)
        options = {t.id: [self.text(30) for _ in range(self.random.randint(1, 3))] for t in tasks}
        solves = {
            key: [self._solve(key, t, schema, self.random.choice(options[t.id])) for t in tasks]
            for key in dict.fromkeys([seed, *(row.harness or "" for row in candidates)])
        }
        children = [solve for row in candidates[1:] for solve in solves[row.harness or ""]]
        given = {t.id: [s.answer for s in children if s.task_id == t.id] for t in tasks}
        winner = self.random.choice(candidates)
        verdict = rows.Verdict(
            kind="adjudicate",
            winner=winner.name,
            reason=f"`{winner.name}` was drawn by lot.",
            standings=[
                rows.CandidateScore(name=row.name, harness=row.harness, score=1, tokens=0)
                for row in candidates
            ],
            rulings=[self._ruling(key, own) for key, own in given.items() if len(set(own)) > 1],
        )
        written = {
            tables.BATCH_TASKS: list(map(task_row, tasks)),
            tables.INCOMING: [rows.Incoming(harness=incoming, parent_batch=None)],
            tables.TRACES: solves[incoming],
            tables.SIGNALS: list(map(self._evidence, solves[incoming])),
            tables.CASES: [self._case(task, partition.batch, options[task.id]) for task in tasks],
            tables.CANDIDATE_CASES: [],
            tables.CANDIDATES: candidates,
            tables.CANDIDATE_TRACES: children,
            tables.CANDIDATE_SIGNALS: list(map(self._evidence, children)),
            tables.VERDICTS: [verdict],
            tables.SEED_TRACES: solves[seed],
            LABELS: [Label(task_id=key, gold=json.dumps(own[0])) for key, own in options.items()],
            GOLD_CHECKS: [GoldCheck(task_id=key, fault=None, gold_signals=[]) for key in options],
        }
        for table, items in written.items():
            partition.write(table, items)
        commit = rows.Commit(
            incoming=incoming,
            committed=winner.harness,
            winner=winner.name,
            reason=verdict.reason,
            task_hashes=[task.hash for task in tasks],
            model="none",
            settings="{}",
            version="",
            evidence=[
                rows.Pin(table=table.name, file=partition.file(table))
                for table in tables.BEHIND_A_COMMIT
            ],
        )
        partition.write(tables.COMMITS, [commit])
        self._score(Link(commit, partition, stale=False), options)
        return commit.committed

    def _score(self, link: Link, options: dict[str, list[str]]) -> None:
        marks, partition = (1, 0.25, 0) if self.graded else (1, 0, 0), link.partition
        files = {
            "commit_file": partition.file(tables.COMMITS),
            "labels_file": partition.file(LABELS),
        }
        scores = [
            Score(
                kind=kind,
                candidate=candidate,
                harness=solve.harness,
                task_id=solve.task_id,
                gold_score=marks[options[solve.task_id].index(solve.answer)],
                **files,
            )
            for kind, candidate, solve in recorded_answers(link)
        ]
        partition.write(SCORES, scores)
