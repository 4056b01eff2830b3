"""What the domain needs from a database, whatever its engine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from pydantic import Field

from tthe.domains.evidence import Outcome
from tthe.experiment import Section
from tthe.util.values import Json, head_and_tail, well_formed

Dialect: TypeAlias = Literal["sqlite", "duckdb", "postgres"]
Match: TypeAlias = Literal["meaning", "bird"]

ENGINES: dict[Dialect, str] = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL"}
QUERIES_AT_ONCE = 8
QUERY_CHARACTERS = 100_000


class SqlOptions(Section):
    match: Match | None = None
    """When two results are the same. Unset: `bird` for BIRD's or Spider's files, else `meaning`."""
    query_seconds: float = Field(30, gt=0, le=86_400)
    """Time for one query. On SQLite this is processor time."""
    query_memory_mb: int = Field(1024, ge=64)
    """Memory for one query. On PostgreSQL it bounds only tthe's side."""
    schema_characters: int = Field(30_000, ge=1000)
    """The longest schema text in a prompt."""


@dataclass(frozen=True)
class Fetch:
    """How much of a result is wanted."""

    rows: int
    characters: int = 500_000
    match: Match | None = None
    """Read every row, to make the result's key under this rule."""
    values: int = 0
    """How many of the first values to keep in the form in which `meaning` compares them."""


EVERYTHING = Fetch(rows=1_000_000, characters=5_000_000)


@dataclass(frozen=True)
class Result:
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Json]] = field(default_factory=list)
    row_count: int | None = 0
    """None: there were too many to count."""
    distinct_count: int = 0
    key: str = ""
    """Equal only for results that no gold query could grade differently."""
    error: str | None = None
    values: Sequence[Sequence[Json]] = ()
    stamp: str = ""
    """Results with one stamp are of the same data. Empty where that cannot be told."""

    @property
    def shape(self) -> tuple[int, int]:
        """Its columns and its rows."""
        return len(self.columns), self.row_count or 0

    @property
    def truncated(self) -> bool:
        return len(self.rows) != self.row_count


class Databases(Protocol):
    """The databases of one experiment. Thread-safe."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def names(self) -> Sequence[str]: ...

    def run(self, name: str, queries: Sequence[str], fetch: Fetch) -> list[Result]:
        """All in one read transaction, and so on the same data.

        A failure of a query is a result. One of the database raises `Outage`.
        """

    def version(self, name: str) -> Json:
        """Recorded tool results are reused for as long as this stays the same."""

    def state(self, name: str) -> str:
        """Names the data as it is now, for a person. It changes whenever the data does."""

    def close(self) -> None: ...


def failure(message: str) -> Result:
    return Result(error=head_and_tail(well_formed(message), 1000))


def over_limit(limit: str, options: SqlOptions) -> Result:
    if limit == "time":
        return failure(f"the query ran for more than {options.query_seconds:g} s")
    return failure(f"the query needed more than {options.query_memory_mb} MB of memory")


def of_same_data(stamps: Iterable[str]) -> bool:
    distinct = set(stamps)
    return len(distinct) == 1 and "" not in distinct


def recorded_result(outcome: Outcome) -> Result:
    """A missing answer's outcome is made by the core, and holds no data."""
    return Result(**outcome.data) if outcome.data else failure("there is no answer")
