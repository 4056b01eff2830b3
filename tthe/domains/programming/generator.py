"""Inputs from a model-written generator: a program that reads a seed and prints one input."""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

from tthe.domains.programming.problems import function_of, public_cases
from tthe.domains.programming.runner import Runner
from tthe.tasks.types import Task
from tthe.util.templates import render

SMALL_SEEDS, LARGE_SEEDS = 30, 2
LARGE_CHARS = 8 * 2**20
CODE = re.compile(r"```[\w ]*\r?\n(.*?)```", re.DOTALL)


@dataclass
class Generated:
    inputs: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """Why a seed gave no input."""


def written_generator(task: Task, ask: Callable[[str], str]) -> str:
    """The teacher sees no answer, so a task has one generator whatever is being compared."""
    prompt = render(
        "domains/programming/prompts/generator.md",
        task=task,
        function=function_of(task),
        examples=public_cases(task)[:2],
        small=SMALL_SEEDS,
        last=SMALL_SEEDS + LARGE_SEEDS - 1,
    )
    reply = ask(prompt)
    return max(CODE.findall(reply), key=len, default=reply)


def generate(runner: Runner, generator: str, count: int = SMALL_SEEDS + LARGE_SEEDS) -> Generated:
    made = Generated()
    with closing(runner.runs(generator, None, [f"{seed}\n" for seed in range(count)])) as runs:
        for seed, run in enumerate(runs):
            # An oversized input is dropped. Cutting it would make it invalid.
            if run.status != "ok":
                made.dropped.append(f"seed {seed}: {run.error}")
            elif len(run.output) > LARGE_CHARS or sum(map(len, made.inputs)) > 4 * LARGE_CHARS:
                made.dropped.append(f"seed {seed}: oversized")
            else:
                made.inputs.append(run.output)
            if run.status == "timeout":
                break
    return made
