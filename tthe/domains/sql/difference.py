"""The smallest difference between queries: in their rows, their columns and their clauses."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations

from tthe.domains.sql.databases import Dialect, Result
from tthe.domains.sql.display import ROW_CHARACTERS, cut, row_text
from tthe.domains.sql.syntax import clauses
from tthe.values import Json

EXAMPLES = 3
COMPARED_PAIRS = 10

Rows = dict[tuple[Json, ...], None]
"""A set that keeps its order."""


def difference(answers: Mapping[int, tuple[str, Result]], dialect: Dialect) -> str:
    """`answers` holds the query and the result of each that ran, by its number."""
    if len(answers) < 2:
        return ""
    results = {number: result for number, (_, result) in answers.items()}
    queries = {number: query for number, (query, _) in answers.items()}
    return "\n".join([*_columns(results), *_rows(results), *_clauses(queries, dialect)])


def _columns(results: Mapping[int, Result]) -> Iterator[str]:
    if len({len(result.columns) for result in results.values()}) > 1:
        widths = (f"Answer {number} has {len(r.columns)}" for number, r in results.items())
        yield f"Number of columns: {', '.join(widths)}."
    whole = {n: r for n, r in results.items() if r.rows and not r.truncated}
    narrow_first = sorted(whole, key=lambda number: len(whole[number].columns))
    for first, second in list(combinations(narrow_first, 2))[:COMPARED_PAIRS]:
        places = _projection(whole[first], whole[second])
        if places is None:
            continue
        extra = [name for i, name in enumerate(whole[second].columns) if i not in places]
        how = f"with the further columns {row_text(extra)}" if extra else "with columns reordered"
        yield f"Answer {second} returns the rows of Answer {first}, {how}."


def _projection(narrow: Result, wide: Result) -> list[int] | None:
    """The columns of `wide` that give just the rows of `narrow`, if some do."""
    free = dict(enumerate(map(set, zip(*wide.rows, strict=True))))
    places = []
    for values in map(set, zip(*narrow.rows, strict=True)):
        place = next((index for index in free if free[index] == values), None)
        if place is None:
            return None
        places.append(place)
        del free[place]
    projected = {tuple(row[place] for place in places) for row in wide.rows}
    is_same = projected == set(map(tuple, narrow.rows))
    return places if is_same and places != list(range(len(wide.columns))) else None


def _rows(results: Mapping[int, Result]) -> Iterator[str]:
    rows: dict[int, Rows] = {n: dict.fromkeys(map(tuple, r.rows)) for n, r in results.items()}
    returned_by = Counter(row for own in rows.values() for row in own)
    if any(result.truncated for result in results.values()):
        yield "Some results are very long, so only their first rows are compared."
    if common := sum(count == len(rows) for count in returned_by.values()):
        yield f"Rows that all of these answers return: {common}."
    for number, own in rows.items():
        alone = [row for row in own if returned_by[row] == 1]
        missed = [row for row, count in returned_by.items() if count > 1 and row not in own]
        if alone:
            yield f"Rows that only Answer {number} returns: {_examples(alone)}"
        if missed:
            yield f"Rows that Answer {number} lacks and several others return: {_examples(missed)}"


def _examples(rows: list[tuple[Json, ...]]) -> str:
    listed = ", ".join(map(row_text, rows[:EXAMPLES]))
    return listed if len(rows) <= EXAMPLES else f"{listed} and {len(rows) - EXAMPLES} more"


def _clauses(queries: Mapping[int, str], dialect: Dialect) -> Iterator[str]:
    parts = {n: found for n, query in queries.items() if (found := clauses(query, dialect))}
    for clause in next(iter(parts.values()), ()):
        if len({own[clause] for own in parts.values()}) > 1:
            yield f"{clause} differs:"
            for number, own in parts.items():
                yield f"  Answer {number}: {cut(own[clause], ROW_CHARACTERS) or '(none)'}"
