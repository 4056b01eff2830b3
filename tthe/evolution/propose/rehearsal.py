"""A proposer's dry runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tthe.evolution.agents.probes import find_task
from tthe.evolution.candidates import Candidate
from tthe.evolution.casebook import Casebook, with_examples
from tthe.evolution.observe import examine, read_trace, run_harness
from tthe.evolution.propose.excerpts import Excerpts, said_in
from tthe.evolution.propose.gates import most_lines
from tthe.evolution.propose.workbench import Workbench
from tthe.evolution.review.cases import new_case, overruled, place
from tthe.evolution.standings import fails
from tthe.harness.stored import put_harness
from tthe.harness.trace import OK
from tthe.models.types import Usage
from tthe.runs.rows import Case
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.tools import Tool, ToolError
from tthe.util.values import Json, well_formed

LENGTH_GATE = "stays_short"
"""A draft may be tried before it is cut to length."""


class Rehearsal:
    def __init__(
        self,
        session: Session,
        bench: Workbench,
        book: Casebook,
        tasks: Sequence[Task],
        parent: Candidate,
        earlier: Sequence[Task],
    ) -> None:
        """`earlier` are further tasks to try, which are shown only if a draft fails them."""
        self.usage: list[Usage] = []
        self.excerpts = Excerpts(session.store)
        self._session, self._bench, self._book, self._parent = session, bench, book, parent
        self._tasks = {task.id: task for task in (*tasks, *earlier)}
        self._earlier = earlier
        self._meant: dict[str, str] = {}
        # The parent has also run on failures that are kept for the race.
        self._latest = {task.id: parent.attempts[task.id].solve for task in tasks}
        self._left = session.experiment.search.tries
        self._warned = False

    def tools(self) -> list[Tool]:
        search = self._session.experiment.search
        trying = Tool.of(self.try_harness if search.tries else self._bench.check_harness)
        return [trying, *[Tool.of(self.read_trace)] * (search.evidence == "traces")]

    def guarded(self, submit: Tool) -> Tool:
        """A draft that a gate would put out goes back once, since mending it is cheap."""

        def call(arguments: dict[str, Json]) -> Json:
            submission = submit.call(arguments)
            if not self._warned and (problem := self._bench.objection()):
                self._warned = True
                raise ToolError(f"Not submitted. Mend your working copy first: {problem}")
            return submission

        return replace(submit, call=call)

    def try_harness(
        self,
        task_ids: list[str | int] | None = None,
        made_up: dict[str, dict[str, str]] | None = None,
    ) -> str:
        """Run your working copy on `task_ids` and on new tasks, and see how it fails.

        `made_up` maps a shown task's id to {prompt: its right answer}: new tasks with that one's
        background. Where an answer is long to write, give "" and check the harness's yourself.
        With neither, it runs on the tasks shown, a few older ones, and all that you have made up.
        """
        if problem := self._bench.objection(but=LENGTH_GATE):
            raise ToolError(f"Not run: {problem}")
        asked = [str(key) for key in task_ids or ()] + self._make_up(made_up or {})
        tasks = {key: find_task(self._tasks, key) for key in asked or self._tasks}
        if not (names := list(tasks)[: self._left]):
            raise ToolError("You have no tries left.")
        self._left -= len(names)
        session = self._session
        draft = with_examples(session, self._bench.draft, list(self._book.values()))
        key = put_harness(session.store, draft)
        results = gather(lambda name: self._tried(key, name), names)
        self._latest |= {result["name"]: result["solve"] for result in results}
        self.usage += [usage for result in results for usage in result["usage"]]
        return render(
            "evolution/propose/prompts/tried.md",
            results=results,
            tokens=sum(u.tokens for result in results for u in result["solve"].usage) // len(names),
            lines=draft.lines,
            most_lines=most_lines(session),
            left=self._left,
            skipped=len(tasks) - len(names),
        )

    def _make_up(self, answers: Mapping[str, Mapping[str, str]]) -> list[str]:
        """A batch soon has nothing more to teach, and a draft that passes it may still be poor."""
        made = [
            (find_task(self._tasks, key).asking(well_formed(prompt)), well_formed(answer))
            for key, own in answers.items()
            for prompt, answer in own.items()
        ]
        named = {f"made-up-{n}": pair for n, pair in enumerate(made, len(self._meant) + 1)}
        self._tasks |= {name: task for name, (task, _) in named.items()}
        self._meant |= {name: answer for name, (_, answer) in named.items()}
        return list(named)

    def _tried(self, harness: str, name: str) -> dict[str, Json]:
        session, task = self._session, self._tasks[name]
        solve = run_harness(session, harness, task)
        trace = read_trace(session.store, solve.trace)
        case, _ = place(session, self._case(name), [solve.answer])
        found, before = case.find(solve.answer), self._latest.get(name)
        is_shown = name not in self._meant and task not in self._earlier
        return {
            "name": name,
            "solve": solve,
            "usage": solve.usage + case.usage,
            "task": task,
            "best": case.best,
            "upheld": bool(found and found.belief >= 0.5),
            "failed_before": is_shown and fails(self._book[name], self._parent),
            "kind": "shown" if is_shown else "made_up" if name in self._meant else "earlier",
            "as_before": solve.status == OK and before and before.answer == solve.answer,
            "shown": examine(session, task, solve.answer).outcome.shown,
            "detail": "" if solve.status == OK else trace.detail,
            "said": said_in(trace),
        }

    def _case(self, name: str) -> Case:
        if name not in self._meant:
            return self._book[name].model_copy(update={"usage": []})
        case, meant = new_case(self._tasks[name]), self._meant[name]
        return overruled(self._session, case, meant, 1) if meant else case

    def read_trace(self, task_id: str | int) -> str:
        """The prompts, replies and logs of the latest run on a task, yours or the parent's."""
        if (solve := self._latest.get(str(task_id))) is None:
            raise ToolError(f"That task has not been run, only: {', '.join(self._latest)}.")
        return self.excerpts.long(solve)
