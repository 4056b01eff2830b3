"""Telling apart programs that pass the public tests, by what they do on generated inputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import combinations

from pydantic import BaseModel

from tthe.domains.evidence import FAILED, Outcome
from tthe.domains.programming.behaviour import Seen, health, until_timeout
from tthe.domains.programming.generator import generate, written_generator
from tthe.domains.programming.problems import function_of
from tthe.domains.programming.runner import Runner
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.values import digest, head_and_tail, well_formed

FEWEST_INPUTS = 5
"""Agreeing on fewer does not make two programs the same."""
SHOWN_INPUTS = 3


class Compared(BaseModel):
    """What an outcome keeps of a comparison, input by input."""

    inputs: list[str] = []
    results: list[Seen] = []


class Comparer:
    """One program is compared many times in a batch, and run on the inputs only once."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._inputs = lru_cache(maxsize=16)(self._generated)
        self._results: dict[str, list[Seen]] = {}

    def outcomes(
        self,
        task: Task,
        answers: Sequence[str],
        alone: Sequence[Outcome],
        ask: Callable[[str], str],
    ) -> Sequence[Outcome]:
        passing = {o.key: code for code, o in zip(answers, alone, strict=True) if o.key != FAILED}
        if len(passing) < 2:
            return alone
        inputs = self._inputs(written_generator(task, ask))
        results = gather(partial(self._run, task, inputs), passing.values())
        # An input on which every program fails is more likely invalid than telling.
        places = [n for n in range(len(inputs)) if any(r[n].status == "ok" for r in results)]
        if len(places) < FEWEST_INPUTS:
            return alone
        shown = [_shortened(inputs[place]) for place in places]
        compared = {
            key: Compared(inputs=shown, results=[seen[place] for place in places])
            for key, seen in zip(passing, results, strict=True)
        }
        return [
            _after(item, compared[item.key]) if item.key in compared else item for item in alone
        ]

    def _generated(self, generator: str) -> list[str]:
        return sorted(dict.fromkeys(generate(self._runner, generator).inputs), key=len)

    def _run(self, task: Task, inputs: Sequence[str], code: str) -> list[Seen]:
        key = digest(task.hash, code, list(map(hash, inputs)))
        if key not in self._results:
            runs = until_timeout(self._runner, task, code, inputs)
            self._results[key] = [Seen.of(run, function_of(task)) for run in runs]
        return self._results[key]


def _shortened(text: str) -> str:
    return well_formed(head_and_tail(text.strip(), 1200 if len(text) <= 1200 else 200))


def _after(alone: Outcome, compared: Compared) -> Outcome:
    return Outcome(
        key=digest([seen.key for seen in compared.results]),
        shown=f"{alone.shown} It {health(compared.results, 'generated inputs').detail}.",
        data=alone.data | compared.model_dump(),
    )


def difference(outcomes: Sequence[Outcome]) -> str:
    """The shortest inputs that tell the outcomes apart, which are numbered from 1."""
    compared = {n: Compared.model_validate(item.data or {}) for n, item in enumerate(outcomes, 1)}
    texts = max((item.inputs for item in compared.values()), key=len, default=[])
    runs = {number: item.results for number, item in compared.items() if item.inputs == texts}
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
        shown=[(texts[place], {n: seen[place] for n, seen in runs.items()}) for place in chosen],
    )


def _apart(runs: Mapping[int, Sequence[Seen]], place: int) -> Iterable[tuple[int, int]]:
    pairs = combinations(runs, 2)
    return ((one, other) for one, other in pairs if runs[one][place].key != runs[other][place].key)
