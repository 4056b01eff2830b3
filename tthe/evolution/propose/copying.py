"""Finding a batch inside a harness: its task ids, its tasks' text or its answers."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tthe.domains.python_code import parse
from tthe.tasks.types import Task

Run = tuple[str, ...]

# (a run this long is a copy, and so is the whole of a shorter text with at least this many words)
TASK_WORDS = (8, 5)
# Longer, since a join path or an idiom is a fair thing to learn from an answer.
ANSWER_WORDS = (16, 8)
DISTINCTIVE_ID = re.compile(r"(?=.*\d)(?=.*\D).{6,}")
# Chinese and Japanese have no spaces, so each character counts as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def embedded(
    source: str, parent: str, tasks: Sequence[Task], answers: Iterable[str], common: str
) -> str | None:
    """What `source` copies from the batch. What `parent` or the `common` text holds is fair."""
    new, old = _Source(source), _Source(parent)
    if found := sorted(new.ids(tasks) - old.ids(tasks)):
        return f"it names task {found[0]}"
    fair = old.words + _words(common)
    prompts = [_runs_of(task.prompt, *TASK_WORDS) for task in tasks]
    spread = Counter(run for runs in prompts for run in runs)
    # What most tasks say is their format, not their content.
    own = {run for run, count in spread.items() if count <= max(2, len(tasks) // 2)}
    if run := _copied(own, new.words, fair):
        return f'it holds task text: "{" ".join(run)}"'
    answered = {run for answer in answers for run in _runs_of(answer, *ANSWER_WORDS)}
    if run := _copied(answered, new.words, fair):
        return f'it holds part of an answer: "{" ".join(run)}"'
    return None


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def _runs(words: list[str], length: int) -> set[Run]:
    return {tuple(words[i : i + length]) for i in range(len(words) - length + 1)}


def _runs_of(text: str, length: int, least: int) -> set[Run]:
    words = _words(text)
    return _runs(words, min(length, len(words))) if len(words) >= least else set()


def _copied(runs: set[Run], words: list[str], fair: list[str]) -> Run | None:
    for length in sorted({len(run) for run in runs}):
        if found := runs & _runs(words, length):
            found -= _runs(fair, length)
        if found:
            return min(found)
    return None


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
