"""Measuring how much of a batch a harness holds: task ids, tasks' text and answers."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tthe.domains.python_code import parse
from tthe.tasks.types import Task

SHORTEST_RUN = 4
DISTINCTIVE_ID = re.compile(r"(?=.*\d)(?=.*\D).{6,}")
# Chinese and Japanese have no spaces, so each character counts as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


@dataclass(frozen=True)
class Copied:
    """The longest runs of words that were copied, and the longest texts that were copied whole."""

    task_ids: list[str]
    from_task: list[str]
    whole_task: list[str]
    from_answer: list[str]
    whole_answer: list[str]


def copied(
    files: Iterable[str],
    inherited: Iterable[str],
    tasks: Sequence[Task],
    answers: Iterable[str],
    common: str,
) -> Copied:
    """What the `inherited` files or the `common` text hold is fair."""
    new, old = [_Source(text) for text in files], [_Source(text) for text in inherited]
    named = {i for s in new for i in s.ids(tasks)} - {i for s in old for i in s.ids(tasks)}
    held = _Text([word for source in new for word in source.words])
    fair = _Text([word for source in old for word in source.words] + _words(common))
    prompts = [_Text(_words(task.prompt)) for task in tasks]

    def is_own(run: list[str]) -> bool:
        # What most tasks say is their format, not their content.
        return sum(prompt.holds(run) for prompt in prompts) <= max(2, len(tasks) // 2)

    def longest(texts: list[list[str]], own: bool) -> tuple[list[str], list[str]]:
        runs = [(run, text) for text in texts for run in held.runs_of(text) if not fair.holds(run)]
        runs = [(run, text) for run, text in runs if not own or is_own(run)]
        whole = (run for run, text in runs if run == text)
        return max((run for run, _ in runs), key=len, default=[]), max(whole, key=len, default=[])

    of_answers = longest([_words(answer) for answer in sorted(set(answers))], own=False)
    return Copied(sorted(named), *longest([p.words for p in prompts], own=True), *of_answers)


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


class _Text:
    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._joined = f" {' '.join(words)} "
        self._starts = {tuple(words[i : i + SHORTEST_RUN]) for i in range(len(words))}

    def holds(self, run: list[str]) -> bool:
        return f" {' '.join(run)} " in self._joined

    def runs_of(self, words: list[str]) -> Iterator[list[str]]:
        """Each run of `words` that this text holds, and that cannot be made longer."""
        end = 0
        for start in range(len(words) - SHORTEST_RUN + 1):
            reach = max(end + 1, start + SHORTEST_RUN)
            if reach > len(words) or tuple(words[reach - SHORTEST_RUN : reach]) not in self._starts:
                continue
            if self.holds(words[start:reach]):
                end = reach
                while end < len(words) and self.holds(words[start : end + 1]):
                    end += 1
                yield words[start:end]


class _Source:
    def __init__(self, source: str) -> None:
        self._text = source
        try:
            self._nodes = list(ast.walk(parse(source)))
        except SyntaxError:
            self._nodes = []
        solves = [n for n in self._nodes if isinstance(n, ast.FunctionDef) and n.name == "solve"]
        self._task_names = {"task", *(first.arg for n in solves for first in n.args.args[:1])}
        self._constants = [n.value for n in self._nodes if isinstance(n, ast.Constant)]
        # The constants again, since escapes and split literals hide words in the raw text.
        strings = [value for value in self._constants if isinstance(value, str)]
        self.words = _words("\n".join([source, *strings]))

    def ids(self, tasks: Sequence[Task]) -> set[str]:
        """An id such as `3` is only a reference to a task in code that reads `task.id`."""
        known = {task.id for task in tasks}
        named = {i for i in known if DISTINCTIVE_ID.fullmatch(i) and i in self._text}
        if any(map(self._reads_id, self._nodes)):
            kinds = (str, int) if any(map(self._reads_id_as_number, self._nodes)) else (str,)
            named |= known & {str(value) for value in self._constants if type(value) in kinds}
        return named

    def _reads_id(self, node: ast.AST) -> bool:
        """The task's, and not a tool call's or a row's."""
        match node:
            case ast.Attribute(ast.Name(name), "id") | ast.Subscript(
                ast.Name(name), ast.Constant("id")
            ):
                return name in self._task_names
        return False

    def _reads_id_as_number(self, node: ast.AST) -> bool:
        is_int = isinstance(node, ast.Call) and ast.unparse(node.func) == "int"
        return is_int and any(map(self._reads_id, ast.walk(node)))
