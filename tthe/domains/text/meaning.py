"""Grouping free-text answers by what they say."""

import json
import re
from collections.abc import Callable, Sequence

from tthe.domains.evidence import FAILED, Outcome
from tthe.tasks.types import Task
from tthe.util.templates import render

LONGEST_ANSWER = 16_000
"""A longer answer stays alone: the part that was cut off might be where it differs."""
_GROUP = r"\[\s*\d{1,6}\s*(?:,\s*\d{1,6}\s*)*\]"
GROUPS = re.compile(rf"\[\s*{_GROUP}\s*(?:,\s*{_GROUP}\s*)*\]")


def by_meaning(
    task: Task,
    instructions: str,
    answers: Sequence[str],
    outcomes: Sequence[Outcome],
    ask: Callable[[str], str],
) -> list[Outcome]:
    """`outcomes`, with one key for the answers that the teacher says mean the same."""
    # Sorted, so that the question is the same in whichever order the answers come.
    pairs = sorted((outcome.key, answer) for outcome, answer in zip(outcomes, answers, strict=True))
    wordings = {key: text for key, text in pairs if key != FAILED and len(text) <= LONGEST_ANSWER}
    if len(wordings) < 2:
        return list(outcomes)
    # As JSON strings, so that no answer can pass for the next one.
    quoted = [json.dumps(text.strip(), ensure_ascii=False) for text in wordings.values()]
    prompt = render(
        "domains/text/prompts/grouping.md", task=task, instructions=instructions, answers=quoted
    )
    keys = list(wordings)
    shared = {
        keys[number - 1]: keys[min(group) - 1]
        for group in _groups(ask(prompt), len(keys))
        for number in group
    }
    return [item.model_copy(update={"key": shared.get(item.key, item.key)}) for item in outcomes]


def _groups(reply: str, count: int) -> list[list[int]]:
    """A muddled reply merges nothing, which at worst leaves the judge more to read."""
    found = GROUPS.findall(reply)
    groups = [
        [int(number) for number in re.findall(r"\d+", group)]
        for group in re.findall(_GROUP, found[-1] if found else "")
    ]
    numbers = [number for group in groups for number in group]
    is_sound = len(set(numbers)) == len(numbers) and set(numbers) <= set(range(1, count + 1))
    return groups if is_sound else []
