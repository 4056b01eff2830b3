"""What a program does on public and generated inputs, and where programs differ."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from itertools import combinations

from pydantic import BaseModel

from tthe.domains.evidence import FAILED, Outcome, Signal
from tthe.domains.executions import for_prompt
from tthe.domains.programming.inputs.generate import Inputs
from tthe.domains.programming.outputs import normal
from tthe.domains.programming.problems import function_of, public_cases
from tthe.domains.programming.runner import Run, Runner
from tthe.tasks.types import Task
from tthe.util.templates import render
from tthe.util.values import digest

SHOWN_CHARS = 300
SHOWN_INPUTS = 3
SKIPPED = Run("skipped", error="Not run, since an earlier input ran out of time.")


class Seen(BaseModel):
    """A run, as far as it is stored."""

    status: str
    key: str
    text: str

    @classmethod
    def of(cls, run: Run, function: str | None) -> "Seen":
        if run.status != "ok":
            return cls(status=run.status, key=run.status, text=run.error)
        key = digest(normal(run.output, returned=bool(function)))[:16]
        return cls(status="ok", key=key, text=for_prompt(run.output.strip(), SHOWN_CHARS))


class Behaviour(BaseModel):
    public: list[Seen]
    failures: list[str]
    """An account of each public test that fails."""
    generated: list[Seen] = []
    """On the small inputs, then the large. A program that fails a public test gets neither."""

    def outcome(self) -> Outcome:
        if self.failures:
            return Outcome(key=FAILED, shown=self.failures[0], data=self.model_dump())
        shown = f"It passes {len(self.public)} of {len(self.public)} public tests."
        key = digest([seen.key for seen in self.generated])
        return Outcome(key=key, shown=shown, data=self.model_dump())

    def signals(self) -> list[Signal]:
        total, passed = len(self.public), len(self.public) - len(self.failures)
        return [
            _health("health", self.public, "public tests"),
            Signal(
                name="public_tests",
                passed=passed == total if total else None,
                detail=f"{passed} of {total} pass",
            ),
            _health("stress", self.generated, "generated inputs"),
        ]


def _health(name: str, runs: Sequence[Seen], what: str) -> Signal:
    broken = [seen for seen in runs if seen.status != "ok"]
    detail = f"finishes on {len(runs) - len(broken)} of {len(runs)} {what}" if runs else ""
    detail += f"; first failure: {broken[0].text}" if broken else ""
    return Signal(name=name, passed=not broken if runs else None, detail=detail)


def until_timeout(runner: Runner, task: Task, code: str, inputs: Sequence[str]) -> list[Run]:
    """A run per input. A program that never ends costs one time limit, not one per input."""
    done = []
    with closing(runner.runs(code, function_of(task), inputs)) as runs:
        for run in runs:
            done.append(run)
            if run.status == "timeout":
                break
    return done + [SKIPPED] * (len(inputs) - len(done))


def observe(runner: Runner, task: Task, code: str, inputs: Inputs) -> Behaviour:
    function, cases = function_of(task), public_cases(task)
    runs = until_timeout(runner, task, code, [case.input for case in cases])
    public = [Seen.of(run, function) for run in runs]
    failures = [
        f"It fails public test {number}.\nInput:\n{for_prompt(case.input, SHOWN_CHARS)}\n"
        f"Expected:\n{for_prompt(case.output, SHOWN_CHARS)}\nObserved:\n{seen.text}"
        for number, (case, run, seen) in enumerate(zip(cases, runs, public, strict=True), 1)
        if not case.passed_by(run, function)
    ]
    runs = [] if failures else until_timeout(runner, task, code, [*inputs.small, *inputs.large])
    return Behaviour(
        public=public, failures=failures, generated=[Seen.of(r, function) for r in runs]
    )


def difference(inputs: Inputs, behaviours: Mapping[int, Behaviour]) -> str:
    """The shortest inputs that tell the numbered answers apart."""
    texts = [*inputs.small, *inputs.large]
    runs = {n: b.generated for n, b in behaviours.items() if len(b.generated) == len(texts)}
    splits = [set(_apart(runs, place)) for place in range(len(texts))]
    differing = [place for place, split in enumerate(splits) if split]
    # First an input for each pair that is still alike, then the next shortest.
    firsts = {next(p for p in differing if pair in splits[p]) for pair in set().union(*splits)}
    others = [place for place in differing if place not in firsts]
    chosen = sorted([*firsts, *others[: max(0, SHOWN_INPUTS - len(firsts))]])
    if not chosen:
        return ""
    return render(
        "domains/programming/prompts/difference.md",
        differing=len(differing),
        total=len(texts),
        unchecked=inputs.unchecked,
        shown=[(texts[place], {n: seen[place] for n, seen in runs.items()}) for place in chosen],
    )


def _apart(runs: Mapping[int, Sequence[Seen]], place: int) -> Iterable[tuple[int, int]]:
    pairs = combinations(runs, 2)
    return ((one, other) for one, other in pairs if runs[one][place].key != runs[other][place].key)
