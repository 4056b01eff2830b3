"""A proposer's dry runs, and traces with nothing in them that it has read before."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from tthe.evolution.agents.probes import find_task
from tthe.evolution.candidates import Candidate
from tthe.evolution.casebook import Casebook, with_examples
from tthe.evolution.observe import examine, read_trace, run_harness
from tthe.evolution.propose.workbench import Workbench
from tthe.evolution.review.cases import place
from tthe.evolution.standings import fails
from tthe.harness.stored import put_harness
from tthe.harness.trace import OK, content_text
from tthe.models.types import Usage
from tthe.runs.rows import Solve
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.tools import Tool, ToolError
from tthe.util.values import Json, head_and_tail

SHORT_TRACE = 1500
LONG_TRACE = 10_000
WORTH_SKIPPING = 80


def _in_brief(event: Json) -> Json:
    """Examples that matter show in the prompts. The rest would use up tasks that are unseen."""
    if event["kind"] != "tool" or event["name"] != "examples":
        return event
    nearness = [example["similarity"] for example in event["result"]]
    return {**event, "result": f"{len(nearness)} examples; the nearest at {nearness[:3]}"}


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
        self._earlier = earlier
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

    def try_harness(self, task_ids: list[str | int] | None = None) -> str:
        """Run your working copy: by default on all tasks shown, and any old cases that are free."""
        asked = [find_task(self._tasks, key) for key in dict.fromkeys(task_ids or self._tasks)]
        if problem := self._bench.objection():
            raise ToolError(f"Not run: {problem}")
        if not (tasks := asked[: self._left]):
            raise ToolError("You have no tries left.")
        self._left -= len(tasks)
        session = self._session
        draft = with_examples(session, self._bench.draft, list(self._book.values()))
        key = put_harness(session.store, draft)
        results = gather(lambda task: self._tried(key, task), tasks)
        self._latest |= {result["solve"].task_id: result["solve"] for result in results}
        self.usage += [usage for result in results for usage in result["usage"]]
        tokens = sum(u.tokens for result in results for u in result["solve"].usage) // len(tasks)
        told = {"left": self._left, "tokens": tokens, "skipped": len(asked) - len(tasks)}
        return render("evolution/propose/prompts/tried.md", results=results, **told)

    def _tried(self, harness: str, task: Task) -> dict[str, Json]:
        session, known = self._session, self._book[task.id]
        solve = run_harness(session, harness, task)
        case, _ = place(session, known.model_copy(update={"usage": []}), [solve.answer])
        trace, found = read_trace(session.store, solve.trace), case.find(solve.answer)
        said = [
            ("Reply", content_text(event["reply"]))
            if event["kind"] == "llm"
            else ("Log", event["text"])
            for event in trace.events
            if event["kind"] in ("llm", "log")
        ]
        return {
            "solve": solve,
            "usage": solve.usage + case.usage,
            "belief": found and found.belief,
            "failed_before": task not in self._earlier and fails(known, self._parent),
            "unshown": task in self._earlier and {"task": task.text, "best": known.best},
            "shown": examine(session, task, solve.answer).outcome.shown,
            "detail": "" if solve.status == OK else trace.detail,
            "said": [(kind, text) for kind, text in said if text.strip() != solve.answer.strip()],
        }

    def read_trace(self, task_id: str | int) -> str:
        """Every prompt, reply and tool call of the latest run on a task, yours or the parent's."""
        if (solve := self._latest.get(find_task(self._tasks, task_id).id)) is None:
            raise ToolError("That task has not been run yet.")
        return self.steps(solve, LONG_TRACE)

    def skip(self, *texts: str) -> None:
        """The proposer has read these."""
        self._read.update(line.strip() for text in texts for line in text.splitlines())

    def steps(self, solve: Solve, limit: int = SHORT_TRACE) -> str:
        trace = read_trace(self._session.store, solve.trace)
        trace = trace.model_copy(update={"events": list(map(_in_brief, trace.events))})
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
