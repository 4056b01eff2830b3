"""The data behind the page, in compressed packs, each of which is opened when first looked at."""

import base64
import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from tthe.comparison.correction import picked
from tthe.comparison.pairs import Pair, Side
from tthe.comparison.sheet import sheet_row
from tthe.comparison.ticks import read_ticks
from tthe.harness.stored import cached_harness
from tthe.report.batch import BatchDetail, batch_detail
from tthe.report.casebook import casebook_of
from tthe.report.conclusion import run_conclusion
from tthe.report.decision import Marks, compared
from tthe.report.next_step import Step, tasks_option
from tthe.report.overview import Overview
from tthe.report.steps import Texts
from tthe.report.subject import Subject
from tthe.runs.diffs import harness_diff
from tthe.runs.history import History, history, links
from tthe.scoring.summary import digest_of
from tthe.store.store import Store
from tthe.util.concurrency import spawn
from tthe.util.formatting import counted
from tthe.util.values import Json

TRACE_BYTES = 300_000_000
"""Before compression. Past it, answers are kept but not their steps, so that the page opens."""
CHANGES_PER_PACK = 50
TICKS_ON_PAGE = 30

_USAGE = {"__all__": {"usage"}}
_RULED = {"rulings": _USAGE, "usage": True, "ledger": True}
UNUSED: Json = {
    "candidates": _USAGE,
    "verdict": {**_RULED, "best": True, "recheck": {**_RULED, "solves": _USAGE}},
}

_DIAGNOSIS = {"tasks", "committed", "oracle_final", "oracle_rounds", "oracle_tasks", "regret"}
SHARED: Json = {
    **dict.fromkeys(["setup", "method", "scored_tasks", "served_score", "intervals"], True),
    **dict.fromkeys(["signal_counts", "cost", "paid", "tasks", "feedback"], True),
    "diagnosis": {*_DIAGNOSIS, "signals", "calibration", "brier"},
    "batches": {"__all__": {"batch": True, "diagnosis": _DIAGNOSIS}},
}
"""All that a report for sharing holds of a run. Cards, reasons and code can quote the data too."""


@dataclass
class Packs:
    store: Store
    packed: dict[str, Future[str]] = field(default_factory=dict)
    problems: set[str] = field(default_factory=set)
    trace_bytes: int = 0
    is_cut: bool = False

    def add(self, name: str, document: Json) -> int:
        data = json.dumps(document, separators=(",", ":"), check_circular=False).encode()
        # zlib lets go of the interpreter, so this runs beside the reading of the next batch.
        self.packed[name] = spawn(
            lambda: base64.b64encode(gzip.compress(data, 6, mtime=0)).decode()
        )
        return len(data)

    def add_figures(self, number: int, subject: Subject, run: Overview) -> None:
        conclusion = run_conclusion(subject, run, quotes=False).model_dump()
        self.add(f"run-{number}", run.model_dump(include=SHARED) | {"conclusion": conclusion})

    def add_run(self, number: int, subject: Subject, run: Overview) -> None:
        past, index = history(self.store, subject.name), []
        self._add_changes(number, subject, past)
        self.add(f"cases-{number}", {"cases": [c.model_dump() for c in casebook_of(past.chain)]})
        for link in list(links(self.store, subject.name))[: len(run.batches)]:
            batch = batch_detail(link)
            self._add_batch(f"{number}-{batch.batch}", batch)
            index += [[batch.batch, task.task_id, task.prompt] for task in batch.tasks]
        own = {
            "index": index,
            "sources": self._sources([run.seed_harness, run.final_harness]),
            "diff": harness_diff(self.store, run.seed_harness, run.final_harness),
            "conclusion": run_conclusion(subject, run).model_dump(),
        }
        # `harness` is a path on this machine.
        unused: Json = {"harness": True, "comparison": {"changed"}}
        self.add(f"run-{number}", run.model_dump(exclude=unused) | own)

    def warnings(self) -> Iterator[str]:
        if self.is_cut:
            yield (
                "To keep this file usable, it leaves out the traces of the last batches. "
                "`tthe show --task` prints any trace."
            )
        if self.problems:
            yield (
                f"The store lacks {counted(len(self.problems), 'record')} of traces or "
                "conversations, or has them edited. `tthe audit` says which."
            )

    def _add_changes(self, number: int, subject: Subject, past: History) -> None:
        found = compared(subject, past, list(map(digest_of, past.chain)))
        comparison, changes = found.comparison, []
        changed, ticked = comparison.changed, read_ticks(self.store, subject.name).keys()
        for start in range(0, len(changed), CHANGES_PER_PACK):
            pairs, pack = changed[start : start + CHANGES_PER_PACK], f"{number}-changes{start}"
            traces = [side.trace for pair in pairs for side in (pair.before, pair.after)]
            self._add_texts(pack, traces, [key for pair in pairs for key in pair.transcripts])
            changes += [{**_change(pair, found.marks), "texts": pack} for pair in pairs]
        sheet = picked(comparison.pairs, ticked, TICKS_ON_PAGE, subject.experiment.seed)
        tasks = tasks_option(comparison.tasks_file)
        command = Step.of("", "compare", *subject.wanted, *tasks, "--ticks", "ticks.csv").command
        document = {"changes": changes, "sheet": list(map(sheet_row, sheet)), "command": command}
        self.add(f"changes-{number}", document)

    def _add_batch(self, place: str, batch: BatchDetail) -> None:
        sources = self._sources([row.harness for row in batch.candidates if row.harness])
        self.add(f"batch-{place}", batch.model_dump(exclude=UNUSED) | {"sources": sources})
        verdict, check = batch.verdict, batch.verdict.recheck
        traces = [cell.trace for task in batch.tasks for cell in task.cells.values()]
        traces += [solve.trace for solve in check.solves] if check else []
        rulings = verdict.rulings + (check.rulings if check else [])
        talks = [verdict.transcript, *(row.transcript for row in batch.candidates)]
        self._add_texts(place, traces, talks + [key for r in rulings for key in r.transcripts])

    def _add_texts(self, place: str, traces: Iterable[str], talks: Iterable[str | None]) -> None:
        if self.trace_bytes >= TRACE_BYTES:
            self.is_cut = True
            return
        texts = Texts()
        texts.add(self.store, traces, talks)
        self.problems.update(texts.problems)
        document = {"paragraphs": list(texts.paragraphs), "records": texts.records}
        self.trace_bytes += self.add(f"texts-{place}", document)

    def _sources(self, harnesses: Sequence[str]) -> dict[str, str]:
        return {key: cached_harness(self.store, key).listing() for key in harnesses}


def _change(pair: Pair, marks: Marks) -> Json:
    both = marks.get(pair.key)
    return {
        **pair.task.model_dump(include={"task_id", "prompt", "fields"}),
        **pair.model_dump(include={"reason", "transcripts"}),
        "preferred": "unruled" if pair.lead is None else pair.preferred,
        "before": _side(pair.before, both.before if both else None),
        "after": _side(pair.after, both.after if both else None),
    }


def _side(side: Side, score: float | None) -> Json:
    counts = {"tokens": sum(usage.tokens for usage in side.usage), "calls": len(side.usage)}
    return side.model_dump(exclude={"usage", "task_id", "outcome"}) | counts | {"score": score}
