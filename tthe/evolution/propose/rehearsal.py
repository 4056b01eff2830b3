"""A proposer's dry runs, and traces with nothing in them that it has read before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from tthe.evolution.agents.probes import find_task
from tthe.evolution.candidates import Candidate
from tthe.evolution.casebook import Casebook, with_examples
from tthe.evolution.observe import examine, read_trace, run_harness
from tthe.evolution.propose.gates import most_lines
from tthe.evolution.propose.workbench import Workbench
from tthe.evolution.review.cases import new_case, overruled, place
from tthe.evolution.standings import fails
from tthe.harness.stored import put_harness
from tthe.harness.trace import OK, Trace, content_text
from tthe.models.types import Usage
from tthe.runs.rows import Case, Solve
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
LENGTH_GATE = "stays_short"
"""A draft may be tried before it is cut to length."""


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


def _without_prompt(event: Json) -> Json:
    return event | {"system": "", "tools": [], "messages": []} if event["kind"] == "llm" else event


def _said(trace: Trace) -> list[str]:
    """The solver's replies and the harness's logs, each once."""
    said = (
        f"Reply: {content_text(event['reply'])}"
        if event["kind"] == "llm"
        else f"Log: {event['text']}"
        for event in trace.events
        if event["kind"] in ("llm", "log")
    )
    return list(dict.fromkeys(" ".join(text.split()) for text in said))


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
        self._meant: dict[str, str] = {}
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
            "said": _said(trace),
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
        return self.steps(solve, LONG_TRACE)

    def skip(self, *texts: str) -> None:
        """The proposer has read these."""
        self._read.update(line.strip() for text in texts for line in text.splitlines())

    def steps(self, solve: Solve, limit: int = SHORT_TRACE) -> str:
        """What the prompts were can be read from the code, so a short trace loses them first."""
        trace = read_trace(self._session.store, solve.trace)
        events = list(_in_brief(trace.events))
        text = self._unread(trace, events)
        if len(text) > limit == SHORT_TRACE:
            text = self._unread(trace, list(map(_without_prompt, events)))
        self.skip(text := head_and_tail(text, limit))
        return text

    def _unread(self, trace: Trace, events: list[Json]) -> str:
        parts, steps = [], trace.model_copy(update={"events": events}).steps()
        for known, run in groupby(steps.splitlines(), self._is_known):
            text = "\n".join(lines := list(run))
            skips = known and len(text) > WORTH_SKIPPING
            parts.append(f"[... {len(lines)} lines as above]" if skips else text)
        return "\n".join([*parts, trace.detail]).strip()

    def _is_known(self, line: str) -> bool:
        return line.strip() in self._read and not line.startswith(("## ", "[reply]"))
