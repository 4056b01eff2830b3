"""A DataFrame as a task file."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic_core import to_jsonable_python

from tthe.errors import BadInput
from tthe.tasks.columns import PLAIN, matching
from tthe.util.values import Json

if TYPE_CHECKING:
    from pandas import DataFrame


def write_frame(frame: "DataFrame", path: Path) -> None:
    """As JSON Lines. An index that is named like an id, or a prompt, becomes that column."""
    known = [spelling for name, others in PLAIN.items() for spelling in (name, *others)]
    levels = matching(known, [str(x) for x in frame.index.names if x not in frame.columns])
    frame = frame.reset_index(levels) if levels else frame
    names = list(map(str, frame.columns))
    if repeated := {name for name in names if names.count(name) > 1}:
        raise BadInput(f"The DataFrame has two columns called `{min(repeated)}`.")
    with path.open("w", encoding="utf-8") as file:
        for cells in frame.astype(object).where(frame.notna(), None).itertuples(False, None):
            row = dict(zip(names, cells, strict=True))
            file.write(json.dumps(row, default=_plain) + "\n")


def _plain(value: Json) -> Json:
    """numpy's arrays and numbers have `tolist`."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)
