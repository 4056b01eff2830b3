"""The smallest difference between queries: in their rows, their columns and their clauses."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice

from tthe.domains.sql.clauses import clauses
from tthe.domains.sql.databases import Dialect, Match, Result
from tthe.domains.sql.display import ROW_CHARACTERS, cut, row_text
from tthe.domains.sql.schema import Relation
from tthe.util.values import Json

EXAMPLES = 3
COMPARED_PAIRS = 45

Rows = dict[tuple[Json, ...], None]
"""A set that keeps its order."""


def difference(
    answers: Mapping[int, tuple[str, Result]],
    dialect: Dialect,
    tables: Sequence[Relation],
    match: Match,
) -> str:
    """`answers` holds the query and the result of each that ran, by its number."""
    if len(answers) < 2:
        return ""
    results = {number: result for number, (_, result) in answers.items()}
    parts = {
        n: own for n, (query, _) in answers.items() if (own := clauses(query, dialect, tables))
    }
    rearranged = _rearranged(results, match)
    others = {number: result for number, result in results.items() if number not in rearranged}
    return "\n".join([*_widths(results), *rearranged.values(), *_rows(others), *_clauses(parts)])


def _widths(results: Mapping[int, Result]) -> Iterator[str]:
    if len({len(result.columns) for result in results.values()}) > 1:
        widths = (f"Answer {number} has {len(r.columns)}" for number, r in results.items())
        yield f"Number of columns: {', '.join(widths)}."


def _rearranged(results: Mapping[int, Result], match: Match) -> dict[int, str]:
    """A line on each answer that has another's rows, but for columns, order or repeats."""
    whole = {n: r for n, r in results.items() if r.rows and not r.truncated}
    wide_first = sorted(whole, key=lambda number: (len(whole[number].columns), number))[::-1]
    lines: dict[int, str] = {}
    for wide, narrow in islice(combinations(wide_first, 2), COMPARED_PAIRS):
        if wide in lines or (places := _projection(whole[narrow], whole[wide])) is None:
            continue
        if how := " and ".join(_changes(whole[narrow], whole[wide], places, match)):
            lines[wide] = f"Answer {wide} returns the rows of Answer {narrow}, with {how}."
    return dict(sorted(lines.items()))


def _changes(narrow: Result, wide: Result, places: list[int], match: Match) -> Iterator[str]:
    """Those that count under the rule."""
    if match == "bird" and places != sorted(places):
        yield "columns reordered"
    if extra := [name for i, name in enumerate(wide.columns) if i not in places]:
        yield f"the further columns {row_text(extra)}"
    own = [tuple(row[place] for place in places) for row in wide.rows]
    theirs = list(map(tuple, narrow.rows))
    if match == "meaning" and Counter(own) != Counter(theirs):
        yield f"other repeats of them ({len(own)} rows against {len(theirs)})"
    elif match == "meaning" and own != theirs:
        yield "the rows in another order"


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
    return places if projected == set(map(tuple, narrow.rows)) else None


def _rows(results: Mapping[int, Result]) -> Iterator[str]:
    if len(results) < 2:
        return
    rows: dict[int, Rows] = {n: dict.fromkeys(map(tuple, r.rows)) for n, r in results.items()}
    returned_by = Counter(row for own in rows.values() for row in own)
    if any(result.truncated for result in results.values()):
        yield "Some results are very long, so only their first rows are compared."
    if common := sum(count == len(rows) for count in returned_by.values()):
        yield f"Rows that {_named(list(rows))} share: {common}."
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


def _clauses(parts: Mapping[int, Mapping[str, str]]) -> Iterator[str]:
    for clause in next(iter(parts.values()), ()):
        spellings: dict[str, list[int]] = {}
        for number, own in parts.items():
            spellings.setdefault(own[clause], []).append(number)
        if len(spellings) > 1:
            yield f"{clause} differs:"
            for text, numbers in spellings.items():
                yield f"  {_named(numbers)}: {cut(text, ROW_CHARACTERS) or '(none)'}"


def _named(numbers: Sequence[int]) -> str:
    *first, last = map(str, numbers)
    return f"Answers {', '.join(first)} and {last}" if first else f"Answer {last}"
