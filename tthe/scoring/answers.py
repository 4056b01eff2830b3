"""The answers that committed batches hold, by the name under which they are scored."""

from collections.abc import Iterator, Sequence

from tthe.evolution.steps import candidates_of
from tthe.runs.history import Link
from tthe.runs.rows import INCUMBENT, Solve
from tthe.runs.tables import SEED_TRACES, VERDICTS
from tthe.scoring.tables import Kind
from tthe.util.values import Json


def recorded_answers(link: Link, seed: bool = True) -> Iterator[tuple[Kind, str | None, Solve]]:
    """Each with its kind and its candidate. A run that stopped may still lack the seed's."""
    candidates = candidates_of(link.partition)
    if seed:
        yield from (("seed", None, solve) for solve in link.partition.read(SEED_TRACES))
    named: list[tuple[Kind, str]] = [
        ("prequential", INCUMBENT),
        ("transductive", link.commit.winner),
    ]
    for kind, name in [*named, *(("candidate", name) for name in candidates)]:
        yield from ((kind, name, attempt.solve) for attempt in candidates[name].attempts.values())
    for best in link.partition.one(VERDICTS).best:
        yield "adjudicated", best.candidate, candidates[best.candidate].attempts[best.task_id].solve


def answer_rows(chain: Sequence[Link], systems: Sequence[str]) -> Iterator[Json]:
    """The rows of an ANSWERS file. They need no label."""
    for link in chain:
        for kind, _, solve in recorded_answers(link, "seed" in systems):
            if kind in systems:
                yield solve.as_answer(kind, link.batch)
