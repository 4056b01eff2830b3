"""The scores of a run or a study, as tables for the terminal."""

from collections import Counter

from tthe.scoring.summary import Summary
from tthe.study.result import StudyResult
from tthe.util.formatting import columns, percent

MEANINGS = {
    "seed": "the harness that the experiment started from",
    "prequential": "each batch's incoming harness, which never saw it: the headline",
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
    tokens = ", ".join(f"{role} {count:,}" for role, count in summary.tokens.items())
    return "\n\n".join(
        [
            batches,
            scores if kinds else "No scores: no committed batch was scored against usable labels.",
            f"Tokens: {tokens or 'none'}\nCommitted harness: {summary.harness}",
        ]
    )


def summary_notes(summary: Summary) -> list[str]:
    notes = list(summary.caveats)
    states = sum((Counter(batch.proposals) for batch in summary.batches), Counter[str]())
    if states and not states["valid"]:
        why = sum((Counter(batch.setbacks) for batch in summary.batches), Counter[str]())
        why += {"unchanged": states["unchanged"]}
        reasons = ", ".join(f"{count} {reason}" for reason, count in why.most_common())
        notes.append(f"No proposal was valid ({reasons}), so the harness did not change.")
    if failed := [str(batch.batch) for batch in summary.batches if batch.judge_failed]:
        notes.append(f"The judge failed on batch {', '.join(failed)}, where the incumbent stayed.")
    if summary.broken_gold:
        broken = [f"{task} ({why})" for task, why in summary.broken_gold.items()]
        more = f" and {len(broken) - 10} more" * (len(broken) > 10)
        notes.append(f"Left out of every score for broken gold: {', '.join(broken[:10])}{more}.")
    return notes


def study_text(result: StudyResult) -> str:
    arms = columns(
        ["arm", "score", "90% interval", "transductive", "tasks", "N", "tokens"],
        (
            [
                arm.name,
                percent(arm.score),
                "-" if arm.score is None else f"{percent(arm.low)} to {percent(arm.high)}",
                percent(arm.transductive),
                arm.tasks or "-",
                "-" if arm.draws is None else f"{arm.draws:.1f}",
                f"{arm.tokens:,}",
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
