"""A proposer's dry runs, and traces with nothing in them that it has read before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from tthe.evolution.agents.probes import find_task
from tthe.evolution.candidates import Candidate
from tthe.evolution.casebook import Casebook, with_examples
from tthe.evolution.observe import examine, read_trace, run_harness
from tthe.evolution.propose.workbench import Workbench
from tthe.evolution.review.cases import place
from tthe.evolution.standings import fails
from tthe.harness.stored import put_harness
from tthe.harness.trace import OK, Trace, content_text
from tthe.models.types import Usage
from tthe.runs.rows import Solve
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.tools import Tool, ToolError
from tthe.util.values import Json, head_and_tail, well_formed

SHORT_TRACE = 1500
LONG_TRACE = 6000
WORTH_SKIPPING = 80
TOOL_CALLS_IN_A_ROW = 3


def _without_examples(event: Json) -> Json:
    """Examples that matter show in the prompts. The rest would use up tasks that are unseen."""
    if event["kind"] != "tool" or event["name"] != "examples":
        return event
    nearness = [example["similarity"] for example in event["result"]]
    return {**event, "result": f"{len(nearness)} examples; the nearest at {nearness[:3]}"}


def _in_brief(events: Sequence[Json]) -> Iterator[Json]:
    """A harness that reads much would leave no room in a trace for the solver's words."""
    for kind, run in groupby(map(_without_examples, events), itemgetter("kind")):
        alike = list(run)
        if kind == "tool" and (skipped := len(alike) - TOOL_CALLS_IN_A_ROW) > 1:
            yield {"kind": "log", "text": f"[{skipped} tool calls left out]"}
            alike = alike[skipped:]
        yield from alike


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
        self._session, self._bench, self._book, self._parent = session, bench, book, parent
        self._tasks = {task.id: task for task in (*tasks, *earlier)}
        self._real, self._earlier = list(self._tasks), earlier
        self._latest = {key: attempt.solve for key, attempt in parent.attempts.items()}
        self._left = session.experiment.search.tries
        self._read: set[str] = set()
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
        self, task_ids: list[str | int] | None = None, made_up: dict[str, list[str]] | None = None
    ) -> str:
        """Run your working copy on `task_ids`, and on new tasks, whose answers you check.

        `made_up` maps a shown task's id to prompts that take the place of its own. With neither,
        it runs on all tasks shown, and on a few older ones if there are any.
        """
        if problem := self._bench.objection():
            raise ToolError(f"Not run: {problem}")
        asked = [str(key) for key in task_ids or ()] + self._make_up(made_up or {})
        tasks = {key: find_task(self._tasks, key) for key in asked or self._real}
        if not (names := list(tasks)[: self._left]):
            raise ToolError("You have no tries left.")
        self._left -= len(names)
        session = self._session
        draft = with_examples(session, self._bench.draft, list(self._book.values()))
        key = put_harness(session.store, draft)
        results = gather(lambda name: self._tried(key, name), names)
        self._latest |= {result["name"]: result["solve"] for result in results}
        self.usage += [usage for result in results for usage in result["usage"]]
        tokens = sum(u.tokens for result in results for u in result["solve"].usage) // len(names)
        told = {"left": self._left, "lines": draft.lines, "skipped": len(tasks) - len(names)}
        return render("evolution/propose/prompts/tried.md", results=results, tokens=tokens, **told)

    def _make_up(self, prompts: Mapping[str, Sequence[str]]) -> list[str]:
        """A batch soon has nothing more to teach, and a draft that passes it may still be poor."""
        tasks = [
            find_task(self._tasks, key).asking(well_formed(prompt))
            for key, own in prompts.items()
            for prompt in own
        ]
        start = len(self._tasks) - len(self._real) + 1
        named = {f"made-up-{number}": task for number, task in enumerate(tasks, start)}
        self._tasks |= named
        return list(named)

    def _tried(self, harness: str, name: str) -> dict[str, Json]:
        session, task = self._session, self._tasks[name]
        solve = run_harness(session, harness, task)
        trace = read_trace(session.store, solve.trace)
        result = {
            "name": name,
            "task": task,
            "solve": solve,
            "usage": solve.usage,
            "shown": examine(session, task, solve.answer).outcome.shown,
            "detail": "" if solve.status == OK else trace.detail,
        }
        return result | self._ruled(task, solve, trace) if name in self._real else result

    def _ruled(self, task: Task, solve: Solve, trace: Trace) -> dict[str, Json]:
        known = self._book[task.id]
        case, _ = place(self._session, known.model_copy(update={"usage": []}), [solve.answer])
        found = case.find(solve.answer)
        said = [
            ("Reply", content_text(event["reply"]))
            if event["kind"] == "llm"
            else ("Log", event["text"])
            for event in trace.events
            if event["kind"] in ("llm", "log")
        ]
        return {
            "usage": solve.usage + case.usage,
            "belief": found and found.belief,
            "failed_before": task not in self._earlier and fails(known, self._parent),
            "unshown": task in self._earlier and known.best,
            "said": [(kind, text) for kind, text in said if text.strip() != solve.answer.strip()],
        }

    def read_trace(self, task_id: str | int) -> str:
        """The prompts, replies and logs of the latest run on a task, yours or the parent's."""
        find_task(self._tasks, task_id)
        if (solve := self._latest.get(str(task_id))) is None:
            raise ToolError("That task has not been run yet.")
        return self.steps(solve, LONG_TRACE)

    def skip(self, *texts: str) -> None:
        """The proposer has read these."""
        self._read.update(line.strip() for text in texts for line in text.splitlines())

    def steps(self, solve: Solve, limit: int = SHORT_TRACE) -> str:
        trace = read_trace(self._session.store, solve.trace)
        trace = trace.model_copy(update={"events": list(_in_brief(trace.events))})
        parts = []
        for known, run in groupby(trace.steps().splitlines(), self._is_known):
            text = "\n".join(lines := list(run))
            skips = known and len(text) > WORTH_SKIPPING
            parts.append(f"[... {len(lines)} lines as above]" if skips else text)
        text = head_and_tail("\n".join([*parts, trace.detail]).strip(), limit)
        self.skip(text)
        return text

    def _is_known(self, line: str) -> bool:
        return line.strip() in self._read and not line.startswith(("## ", "[reply]"))
