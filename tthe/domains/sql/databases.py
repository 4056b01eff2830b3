"""What the domain needs from a database, whatever its engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from pydantic import Field

from tthe.domains.evidence import Outcome
from tthe.experiment import Section
from tthe.util.values import Json, head_and_tail, well_formed

Dialect: TypeAlias = Literal["sqlite", "duckdb", "postgres"]

ENGINES: dict[Dialect, str] = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL"}
QUERIES_AT_ONCE = 8
QUERY_CHARACTERS = 100_000


class SqlOptions(Section):
    query_seconds: float = Field(30, gt=0, le=86_400)
    query_memory_mb: int = Field(1024, ge=64)
    schema_characters: int = Field(30_000, ge=1000)


@dataclass(frozen=True)
class Fetch:
    """How much of a result is wanted."""

    rows: int
    characters: int = 500_000
    whole: bool = False
    """Read every row, to hash the set of them."""


EVERYTHING = Fetch(rows=1_000_000, characters=5_000_000)


@dataclass(frozen=True)
class Result:
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Json]] = field(default_factory=list)
    row_count: int | None = 0
    """None: there were too many to count."""
    distinct_count: int = 0
    key: str = ""
    """Equal for equal sets of rows."""
    error: str | None = None

    @property
    def truncated(self) -> bool:
        return len(self.rows) != self.row_count


class Databases(Protocol):
    """The databases of one experiment. Thread-safe."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def names(self) -> Sequence[str]: ...

    def run(self, name: str, query: str, fetch: Fetch) -> Result:
        """A failure of the query is a result. One of the database raises `Outage`."""

    def version(self, name: str) -> Json:
        """Changes with the data, as far as that can be known."""

    def close(self) -> None: ...


def failure(message: str) -> Result:
    return Result(error=head_and_tail(well_formed(message), 1000))


def over_limit(limit: str, options: SqlOptions) -> Result:
    if limit == "time":
        return failure(f"the query ran for more than {options.query_seconds:g} s")
    return failure(f"the query needed more than {options.query_memory_mb} MB of memory")


def recorded_result(outcome: Outcome) -> Result:
    """A missing answer's outcome is made by the core, and holds no data."""
    return Result(**outcome.data) if outcome.data else failure("there is no answer")
