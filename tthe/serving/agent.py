"""`tthe.load`: answering new tasks from a program."""

import asyncio
import os
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from tthe.domains import domain_class
from tthe.domains.evidence import FAILED
from tthe.errors import BadInput, BudgetSpent
from tthe.experiment import Experiment
from tthe.experiment_file import load_experiment
from tthe.harness.host import Host
from tthe.harness.solve import solve
from tthe.harness.trace import OK, Trace
from tthe.home import Home
from tthe.sandboxes.choose import open_sandbox
from tthe.serving.sources import Source, in_service, runnable_harness
from tthe.serving.unrecorded import open_unrecorded_model
from tthe.tasks.types import Record, Task
from tthe.util.concurrency import WIDTH, spawn
from tthe.util.values import Json, digest

Place = str | os.PathLike[str]
Prompt = str | Sequence[Mapping[str, Json]] | Task
"""Text, or a conversation that ends with the user's turn."""
INVALID = "invalid_answer"
"""The status of an answer that is blank, or that fails when the domain carries it out."""


@dataclass(frozen=True)
class Answer:
    answer: str
    """Empty unless `ok`."""
    status: str
    """`ok`, or what went wrong, such as `crashed`, `timeout` or `invalid_answer`."""
    detail: str
    harness: str
    """The hash of the harness that answered."""
    tokens: int
    trace: Trace = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.status == OK

    def __str__(self) -> str:
        return self.answer


class Agent:
    """Safe to share between threads. It keeps no reply, tool result or trace."""

    def __init__(
        self,
        experiment: Experiment,
        source: Source,
        budget: int | None = None,
        data_from: Path | None = None,
    ) -> None:
        self.experiment, self._source = experiment, source
        self._budget = sys.maxsize if budget is None else budget
        self._idle = threading.Condition()
        self._solving, self._closed = 0, False
        with ExitStack() as parts:
            sandbox = open_sandbox(experiment.sandbox)
            parts.callback(sandbox.close)
            self._domain = domain_class(experiment.domain, experiment.folder)(experiment, sandbox)
            parts.callback(self._domain.close)
            self._host = parts.enter_context(Host(experiment, data_from=data_from))
            scratch = parts.enter_context(tempfile.TemporaryDirectory(prefix="tthe-agent-"))
            self._model = open_unrecorded_model(experiment, Path(scratch), self._budget)
            parts.callback(self._model.close, wait=False)
            # Solves mostly wait, and asyncio's own pool has only a few threads.
            self._threads = ThreadPoolExecutor(WIDTH, "tthe-solve")
            parts.callback(self._threads.shutdown, wait=False)
            self._release = weakref.finalize(self, parts.pop_all().close)
        spawn(self._model.warm_up)

    @property
    def harness(self) -> str:
        """The hash of the harness that would answer now."""
        return self._source().key

    def solve(self, prompt: Prompt, /, **columns: Json) -> Answer:
        """Answer one task. `columns` are those of a task file, such as `id`, `hint` or `db_id`.

        A failure of the harness is the answer's status. One of the endpoint, the database or the
        sandbox raises `tthe.errors.Outage`, and a bad task or set-up `tthe.errors.BadInput`.
        """
        with self._counted():
            return self._solve(prompt, columns)

    async def asolve(self, prompt: Prompt, /, **columns: Json) -> Answer:
        """`solve`, without blocking the event loop. A cancelled solve runs to its end unseen."""
        with self._counted():
            work = partial(self._solve, prompt, columns)
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def check(self) -> None:
        """Make one tiny model call, so that a wrong key or endpoint shows before a user asks."""
        with self._counted():
            self._model.check()

    def close(self, wait: bool = True) -> None:
        """Refuse new solves, let those under way finish, and end the sandbox."""
        with self._idle:
            self._closed = True
            self._idle.wait_for(lambda: not (wait and self._solving))
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(wait=error is None or isinstance(error, Exception))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await asyncio.to_thread(self.__exit__, kind, error, traceback)

    def _solve(self, prompt: Prompt, columns: dict[str, Json]) -> Answer:
        task = prompt if isinstance(prompt, Task) else self._task(prompt, columns)
        self._domain.prepare([task])
        try:
            trace = solve(self._domain, self._model, self._source(), task, host=self._host)
        except BudgetSpent:
            raise BudgetSpent(
                f"The next call could exceed this agent's `budget` of {self._budget:,} tokens."
            ) from None
        tokens = sum(usage.tokens for usage in trace.usage)
        if trace.status == OK and (fault := self._fault(task, trace.answer)):
            return Answer("", INVALID, fault, trace.harness, tokens, trace)
        answer = trace.answer if trace.status == OK else ""
        return Answer(answer, trace.status, trace.detail, trace.harness, tokens, trace)

    def _fault(self, task: Task, answer: str) -> str | None:
        if not answer.strip():
            return "The answer is blank."
        outcome = self._domain.outcome(task, answer)
        return (outcome.shown or "The answer fails.") if outcome.key == FAILED else None

    def _task(self, prompt: Json, columns: dict[str, Json]) -> Task:
        known = {"id", *self._domain.columns, *self.experiment.tasks.fields} - {"gold", "prompt"}
        for name in columns.keys() - known:
            raise BadInput(f"A task has no `{name}`. It may have: {', '.join(sorted(known))}.")
        task_id = str(columns.get("id", digest(repr((prompt, columns)))[:12]))
        return self._domain.task(Record(task_id, "The task", {**columns, "prompt": prompt}))

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._idle:
            if self._closed:
                raise BadInput("This agent is closed. Call `tthe.load` again.")
            self._solving += 1
        try:
            yield
        finally:
            with self._idle:
                self._solving -= 1
                self._idle.notify_all()


def load(
    experiment: Place,
    harness: Place | None = None,
    *,
    home: Place | None = None,
    settings: Mapping[str, Json] | None = None,
    budget: int | None = None,
) -> Agent:
    """An agent that answers with the harness in service, or with the export `harness`.

    `home` defaults to where the experiment ran; an export needs none. `settings` overrides the
    experiment file as `--set` does: `{"model.retry_seconds": 20}`. Past `budget` tokens in all,
    a solve raises `tthe.errors.BudgetSpent`.
    """
    if Path(experiment).suffix == ".py":
        raise BadInput(
            "The experiment file comes first, since it names the model and the tools: "
            f'tthe.load("experiment.toml", harness="{experiment}").'
        )
    loaded = load_experiment(experiment, settings or {})
    if harness is not None:
        fixed = runnable_harness(loaded, Path(harness))
        return Agent(loaded, lambda: fixed, budget, Path(harness))
    where = Home(Path(home).expanduser().resolve()) if home else None
    return Agent(loaded, in_service(loaded, where), budget)
