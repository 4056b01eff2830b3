"""Results as short text for agents."""

import json
from collections.abc import Sequence

from tthe.domains.sql.databases import Result
from tthe.util.values import Json

SHOWN_ROWS = 10
CELL_CHARACTERS = 120
ROW_CHARACTERS = 600


def shown(result: Result) -> str:
    if result.error:
        return f"Error: {result.error}"
    count = f"Rows: {result.row_count}"
    if result.distinct_count != result.row_count:
        count += f" ({result.distinct_count} distinct)"
    rows = [row_text(row) for row in result.rows[:SHOWN_ROWS]]
    more = ["..."] * (len(rows) != result.row_count)
    return "\n".join([f"Columns: {row_text(result.columns)}", count, *rows, *more])


def row_text(row: Sequence[Json]) -> str:
    """As JSON, so that 1 and "1" look different and no value spans lines."""
    cells = [cut(cell, CELL_CHARACTERS) if isinstance(cell, str) else cell for cell in row]
    return cut(json.dumps(cells, ensure_ascii=False), ROW_CHARACTERS)


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."
