"""Evidence about one query that needs neither gold nor a model."""

from collections.abc import Callable, Sequence

from tthe.domains.evidence import Signal
from tthe.domains.sql.databases import Result
from tthe.domains.sql.syntax import Comparison
from tthe.domains.sql.text import literal, quoted

CHECKED_LITERALS = 20

Ask = Callable[[str], Result]


def health(result: Result) -> Signal:
    return Signal(name="health", passed=result.error is None, detail=result.error or "")


def shape(result: Result) -> Signal:
    if result.error:
        return Signal(name="shape", passed=None)
    cells = [cell for row in result.rows for cell in row]
    size = f"{result.row_count} x {len(result.columns)} (rows x columns)"
    if not result.row_count:
        return Signal(name="shape", passed=False, detail="no rows")
    if not result.truncated and not any(cells):
        return Signal(name="shape", passed=False, detail=f"{size}, all NULL, zero or blank")
    return Signal(name="shape", passed=True, detail=size)


def literals(comparisons: Sequence[Comparison], ask: Ask) -> Signal:
    """Whether each text that the query looks for in a column occurs there."""
    findings = [_finding(comparison, ask) for comparison in comparisons[:CHECKED_LITERALS]]
    checked = [finding for finding in findings if finding is not None]
    passed = not any(checked) if checked else None
    return Signal(name="literals", passed=passed, detail="; ".join(filter(None, checked)))


def _finding(comparison: Comparison, ask: Ask) -> str | None:
    """Empty if the literal occurs, and None if that cannot be told."""
    column, text = quoted(comparison.column), literal(comparison.text)
    selects = [f"SELECT {column} FROM {table.reference} WHERE" for table in comparison.tables]
    exact = [ask(f"{select} {column} {comparison.operator} {text} LIMIT 1") for select in selects]
    if any(result.row_count for result in exact):
        return ""
    if any(result.error for result in exact):
        return None
    place = f"{comparison.tables[0].name}.{comparison.column}"
    finding = f"no {place} {comparison.operator} {text[:200]}"
    near = ask(f"{selects[0]} lower(trim({column})) = lower(trim({text})) ORDER BY 1 LIMIT 1")
    return f"{finding} (but there is {literal(str(near.rows[0][0]))})" if near.rows else finding
