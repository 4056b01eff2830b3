"""What people said of answers. It reaches the teacher by name, and is no part of a task."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tthe.errors import BadInput
from tthe.tasks import spreadsheets
from tthe.tasks.columns import PLAIN
from tthe.tasks.formats import file_rows, task_files
from tthe.tasks.messages import decoded
from tthe.tasks.spreadsheets import composed, folded
from tthe.util.values import Json, as_text, well_formed

IDS = ("task_id", "trace_id", "id", *PLAIN["id"])
THUMBS = ("feedback", "liked", "thumbs", "thumb", "thumbs_up", "helpful", "rating", "vote", "value")
COMMENTS = ("comment", "comments", "note", "notes", "reason")
CORRECTIONS = ("correction", "corrected_answer", "correct_answer")
ANSWERS = ("logged_answer", "answer", "output", "response")
SAYING = (*THUMBS, "thumbs_down", *COMMENTS, *CORRECTIONS)
UP = "(thumbs?)?up|liked?|good|positive|helpful|correct|right|yes|y|true|\\+?1|\\+|👍"
DOWN = "(thumbs?)?down|disliked?|bad|negative|(un|not)helpful|incorrect|wrong|no|n|false|0|👎"
TRIMMINGS = re.compile("[\\s_.!\ufe0f\U0001f3fb-\U0001f3ff]|(?<=\\w)-")


@dataclass(frozen=True)
class Feedback:
    liked: bool | None = None
    comment: str = ""
    correction: str = ""
    """The right answer."""
    answer: str | None = None
    """The answer that it was about."""


def row_feedback(values: Mapping[str, Json], where: str) -> Feedback | None:
    """None where the row says nothing. Its `feedback` may be a thumb, a comment or an object."""
    named = {folded(name): value for name, value in values.items()}
    if isinstance(inner := decoded(named.get("feedback")), dict):
        named |= {"feedback": inner.get("text")} | {folded(k): v for k, v in inner.items()}

    def texts(names: Iterable[str]) -> list[str]:
        return list(filter(None, (_text(named.get(folded(name))) for name in names)))

    # Langfuse lists a score's values, since several people may have given one.
    said = [text for name in THUMBS for text in map(_text, _listed(named.get(folded(name))))]
    thumbs = {text: _thumb(text, where) for text in said if text}
    votes = [liked for liked in thumbs.values() if liked is not None]
    votes += [False for text in texts(["thumbs_down"]) if _thumb(text, where) is not False]
    comments = [text for text, liked in thumbs.items() if liked is None] + texts(COMMENTS)
    correction, answer = (next(iter(texts(names)), "") for names in (CORRECTIONS, ANSWERS))
    if not (votes or comments or correction):
        return None
    return Feedback(all(votes) if votes else None, "\n".join(comments), correction, answer or None)


def combined(items: Iterable[tuple[str, Feedback]]) -> dict[str, Feedback]:
    """Later feedback on a task adds to the earlier, or replaces it if it is on another answer."""
    found: dict[str, Feedback] = {}
    for task_id, new in items:
        old = found.get(task_id)
        if old and (new.answer is None or old.answer in (None, new.answer)):
            new = Feedback(
                old.liked if new.liked is None else new.liked,
                "\n".join(dict.fromkeys(filter(None, (old.comment, new.comment)))),
                new.correction or old.correction,
                new.answer or old.answer,
            )
        found[task_id] = new
    return found


def read_feedback(place: Path) -> list[tuple[str, Feedback]]:
    """Each row of a file, or of a folder's files, with its task's id."""
    if not place.exists():
        raise BadInput(f"`tasks.feedback`: {place} does not exist.")
    states = [(path, path.stat()) for path in task_files(place, or_none=True)]
    return [x for path, state in states for x in _read(path, state.st_size, state.st_ctime_ns)]


@lru_cache(maxsize=1024)
def _read(path: Path, *state: int) -> list[tuple[str, Feedback]]:
    saying = set(map(folded, SAYING))
    found, columns = [], set[str]()
    for where, row in file_rows(path, saying | set(map(folded, (*IDS, *ANSWERS)))):
        named = {folded(name): value for name, value in row.items()}
        columns.update(named)
        if said := row_feedback(row, where):
            task_id = next((_text(named[folded(x)]) for x in IDS if folded(x) in named), "")
            if not task_id:
                raise BadInput(f"{where} has feedback, but no `id` of a task.")
            found.append((task_id, said))
    if columns and not columns & saying:
        raise BadInput(f"{path} needs a column `feedback`, `comment` or `correction`.")
    return found


def _thumb(text: str, where: str) -> bool | None:
    word = TRIMMINGS.sub("", re.sub(r"[.,]0+$", "", text).casefold())
    if re.fullmatch(r"[-+]?\d*[.,]?\d+(/\d+)?", text) and not re.fullmatch(
        r"[-+]?[01]([.,]0+)?", text
    ):
        # Beside a 5, a 1 is the worst mark, and would pass for a thumbs-up.
        raise BadInput(f"{where}: {text} is a mark on a scale. Write `up` or `down` for each.")
    if re.fullmatch(UP, word):
        return True
    return False if word in ("-1", "\u22121") or re.fullmatch(DOWN, word) else None


def _listed(value: Json) -> list[Json]:
    items = decoded(value)
    return items if isinstance(items, list) else [value]


def _text(value: Json) -> str:
    text = as_text(value) if isinstance(value, dict | list) else spreadsheets.as_text(value)
    return composed(well_formed(text)).strip()
