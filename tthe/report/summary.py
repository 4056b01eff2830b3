"""The scores of a run or a study, as tables for the terminal."""

from tthe.scoring.summary import Summary
from tthe.study.result import StudyResult
from tthe.util.formatting import columns, money, percent

MEANINGS = {
    "seed": "the harness that the experiment started from",
    "prequential": "each batch's incoming harness, which never saw it",
    "transductive": "the harness committed on each batch: the paper's figure",
    "adjudicated": "the best-ruled answer to each task",
}


def summary_text(summary: Summary) -> str:
    kinds = [kind for kind, score in summary.scores.items() if score is not None]
    batches = columns(
        ["batch", "tasks", "valid", "winner", "committed", *kinds],
        (
            [
                f"{b.batch}{' (stale)' * b.stale}",
                b.tasks,
                f"{b.proposals.get('valid', 0)}/{sum(b.proposals.values())}",
                b.winner,
                b.committed[:12],
                *(percent(b.scores[kind]) for kind in kinds),
            ]
            for b in summary.batches
        ),
    )
    rows = [[kind, percent(summary.scores[kind]), MEANINGS[kind]] for kind in kinds]
    scores = columns(["score", f"on {summary.scored_tasks} tasks", ""], rows)
    fields = [
        [name, *(percent(summary.parts.get(k, {}).get(name)) for k in kinds)]
        for name in summary.parts.get("seed", ())
    ]
    return "\n\n".join(
        [
            batches,
            *[columns(["field", *kinds], fields)] * bool(fields),
            scores if kinds else "There are no scores against labels.",
            f"Committed harness: {summary.harness}",
        ]
    )


def study_text(result: StudyResult) -> str:
    priced = any(arm.dollars for arm in result.arms)
    arms = columns(
        [
            "arm",
            "score",
            "90% interval",
            "transductive",
            "tasks",
            "N",
            "tokens",
            *["cost"] * priced,
        ],
        (
            [
                arm.name,
                percent(arm.score),
                "-" if arm.score is None else f"{percent(arm.low)} to {percent(arm.high)}",
                percent(arm.transductive),
                arm.tasks or "-",
                "-" if arm.draws is None else f"{arm.draws:.1f}",
                f"{arm.tokens:,}",
                *[money(arm.dollars)] * priced,
            ]
            for arm in result.arms
        ),
    )
    rows = [
        [
            d.arm,
            d.baseline,
            f"{100 * d.mean:+.1f}",
            f"{100 * d.low:+.1f} to {100 * d.high:+.1f}",
            d.verdict or "-",
        ]
        for d in result.differences
    ]
    differences = columns(["arm", "against", "points", "90% interval", "verdict"], rows)
    parts = ["\n".join(result.summary), arms, differences if rows else "", *result.notes]
    return "\n\n".join(filter(None, parts))
