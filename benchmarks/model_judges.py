"""Measures the two judges that call a model, on the recorded Spider pool.

    TTHE_REFERENCE_DATA=... python -m benchmarks.model_judges model.name=... model.base_url=...

`adjudicate` rules once on each disputed task, over all of the pool's outcomes, and each draw reuses
those rulings. `agentic` must be asked per draw, so the two are compared on a few seeded draws.
Replies are cached in $TTHE_HOME, so the command resumes.
"""

import json
import os
import random
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import fmean

from scipy import stats

from benchmarks import gap_closed
from benchmarks.gap_closed import Pool, Recorded, by_judge, by_rulings, measure, report
from tthe.domains.loading import load_tasks
from tthe.evolution.judge.contest import Contest, Tally
from tthe.evolution.judge.judges import decide, rule_on_disputes
from tthe.evolution.judge.recorded import recorded_candidates
from tthe.experiment_file import build_experiment, merged, nested
from tthe.models.types import Usage
from tthe.runs.rows import Ruling
from tthe.runs.session import Session, open_session
from tthe.runs.spending import tokens_by_role
from tthe.tasks.types import Task
from tthe.util.concurrency import gather, spawn

DRAWS = 24
Draw = tuple[list[str], list[Task]]


def opened(spider: Path, kind: str) -> AbstractContextManager[Session]:
    table = {
        "name": "model-judges",
        "domain": "sql",
        "tasks": {"path": "dev.json", "databases": "database"},
        "judge": {"kind": kind},
    }
    for assignment in sys.argv[1:]:
        table = merged(table, nested(*assignment.split("=", 1)))
    return open_session(build_experiment(table, spider))


def tokens(usages: Iterable[Usage]) -> int:
    return sum(tokens_by_role(usages).values())


def regret(recorded: Recorded, draw: Draw, picks: Sequence[str]) -> float:
    systems, tasks = draw
    accuracy = {s: 100 * fmean(recorded.scores[s][task.id] for task in tasks) for s in systems}
    return max(accuracy.values()) - fmean(accuracy[pick] for pick in picks)


def ask_agentic(session: Session, recorded: Recorded, draw: Draw) -> tuple[float, int]:
    """The systems go unnamed, since a model may know their reputations."""
    systems, tasks = draw
    names = dict(zip("ABC", systems, strict=True))
    candidates = recorded_candidates(
        session, tasks, {k: recorded.answers[s] for k, s in names.items()}
    )
    verdict = decide(session, Contest(tasks, candidates, None, "draw"))
    trips = [
        u for e in candidates for attempt in e.attempts.values() for u in attempt.evidence.usage
    ]
    return regret(recorded, draw, [names[verdict.winner]]), tokens(verdict.usage + trips)


def reuse_rulings(
    pool: Pool, recorded: Recorded, rulings: Sequence[Ruling], draw: Draw
) -> tuple[float, int]:
    """Tokens are those of the rulings on the draw's disputes, which cover more outcomes than it."""
    systems, tasks = draw
    trio = [candidate for candidate in pool.candidates if candidate.name in systems]
    disputed = {task.id for task in Contest(tasks, trio, None, "draw").disputed}
    used = [ruling for ruling in rulings if ruling.task_id in disputed]
    picks = [candidate.name for candidate in Tally(used).leaders(trio)]
    return regret(recorded, draw, picks), tokens(u for ruling in used for u in ruling.usage)


def with_interval(values: Sequence[float]) -> str:
    interval = stats.ttest_1samp(values, 0).confidence_interval(gap_closed.LEVEL / 100)
    return f"{fmean(values):,.1f} ({interval.low:,.1f} to {interval.high:,.1f})"


def main() -> None:
    spider = Path(os.environ["TTHE_REFERENCE_DATA"]).resolve() / "spider"
    recorded = Recorded.read(spider / "answers.jsonl")
    chosen = json.loads((spider / "selection_pool.json").read_text())
    with (
        opened(spider, "adjudicate") as session,
        opened(spider, "agentic") as papers,
        opened(spider, "signals") as free,
    ):
        tasks = [task for task in load_tasks(session.domain) if task.id in chosen["task_ids"]]
        pool = Pool.of(session, recorded, chosen["systems"], tasks)
        sampler = random.Random(0)
        draws = [
            (
                sampler.sample(chosen["systems"], gap_closed.SYSTEMS_DRAWN),
                sampler.sample(tasks, gap_closed.TASKS_DRAWN),
            )
            for _ in range(DRAWS)
        ]
        asking = spawn(lambda: gather(lambda draw: ask_agentic(papers, recorded, draw), draws))
        rulings = rule_on_disputes(session, Contest(tasks, pool.candidates, None, "pool"))
        failed = sum(ruling.failure is not None for ruling in rulings)
        print(f"{len(rulings)} disputed tasks of {len(tasks)}; {failed} rulings failed")
        rules = {"signals": by_judge(free), "adjudicate": by_rulings(rulings)}
        print(report("Spider pool", measure(pool, rules)), flush=True)
        ours, theirs = [reuse_rulings(pool, recorded, rulings, d) for d in draws], asking.result()
    print(f"\nOn {DRAWS} draws: regret in points; tokens per draw")
    for name, results in (("adjudicate", ours), ("agentic", theirs)):
        regrets, spent = zip(*results, strict=True)
        print(f"  {name:<12}{with_interval(regrets):<24}{with_interval(spent)}")
    extra = [b[0] - a[0] for a, b in zip(ours, theirs, strict=True)]
    print(f"  agentic's regret less adjudicate's: {with_interval(extra)}")


if __name__ == "__main__":
    main()
