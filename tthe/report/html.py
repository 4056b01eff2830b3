"""The report as one HTML file.

The conclusion is plain HTML. The rest is drawn in the browser from compressed packs, each of which
is opened only when it is first looked at.
"""

import base64
import gc
import gzip
import hashlib
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files

import jinja2

from tthe import __version__
from tthe.harness.stored import get_harness
from tthe.report.batch import BatchDetail, batch_detail
from tthe.report.conclusion import Conclusion, run_conclusion, study_conclusion
from tthe.report.overview import Overview, read_run
from tthe.report.steps import Texts
from tthe.report.subject import Subject
from tthe.runs.history import Link
from tthe.store.store import Store
from tthe.study.result import study_result
from tthe.util.concurrency import spawn
from tthe.util.formatting import counted
from tthe.util.values import Json

SCRIPTS = (
    "dom",
    "charts",
    "scores",
    "traces",
    "policies",
    "lineage",
    "matrix",
    "diagnosis",
    "main",
)
TRACE_BYTES = 300_000_000
"""Before compression. Past it, batches keep their answers but no steps, so that the page opens."""
SEARCHED_CHARACTERS = 300

_USAGE = {"__all__": {"usage"}}
_RULED = {"rulings": _USAGE, "usage": True}
UNUSED: Json = {
    "candidates": _USAGE,
    "verdict": {**_RULED, "best": True, "recheck": {**_RULED, "solves": _USAGE}},
}


@dataclass(frozen=True)
class Report:
    html: str
    conclusion: Conclusion
    warnings: list[str]


@dataclass
class _Packs:
    store: Store
    room: int
    """How many more bytes the traces may take."""
    packed: dict[str, Future[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    untraced: int = 0

    def add(self, name: str, document: Json) -> int:
        data = json.dumps(document, separators=(",", ":"), check_circular=False).encode()
        # zlib lets go of the interpreter, so this runs beside the reading of the next batch.
        self.packed[name] = spawn(
            lambda: base64.b64encode(gzip.compress(data, 6, mtime=0)).decode()
        )
        return len(data)

    def add_run(self, number: int, run: Overview, chain: Sequence[Link]) -> None:
        index = []
        for batch in map(batch_detail, chain):
            self._add_batch(f"{number}-{batch.batch}", batch)
            index += [[batch.batch, t.task_id, t.prompt[:SEARCHED_CHARACTERS]] for t in batch.tasks]
        sources = self._sources([run.seed_harness, run.final_harness])
        own = {"index": index, "sources": sources, "conclusion": run_conclusion(run).model_dump()}
        # `harness` is a path on this machine.
        self.add(f"run-{number}", run.model_dump(exclude={"harness"}) | own)

    def _add_batch(self, place: str, batch: BatchDetail) -> None:
        sources = self._sources([row.harness for row in batch.candidates if row.harness])
        self.add(f"batch-{place}", batch.model_dump(exclude=UNUSED) | {"sources": sources})
        if self.room <= 0:
            self.untraced += 1
            return
        texts = Texts()
        texts.add_batch(self.store, batch)
        self.problems += texts.problems
        document = {"paragraphs": list(texts.paragraphs), "records": texts.records}
        self.room -= self.add(f"texts-{place}", document)

    def _sources(self, harnesses: Sequence[str]) -> dict[str, str]:
        return {key: get_harness(self.store, key).listing() for key in harnesses}

    def warnings(self, traces_wanted: bool) -> Iterator[str]:
        if self.untraced and traces_wanted:
            yield (
                f"To keep this file usable, it leaves out the traces of the last "
                f"{counted(self.untraced, 'batch')}. `tthe show --task` prints any trace."
            )
        if self.problems:
            yield (
                f"The store lacks {counted(len(self.problems), 'record')} of traces or "
                "conversations, or has them edited. `tthe audit` says which."
            )


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Reading a long run makes millions of objects and no cycles, so searching them is wasted."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_cycle_collection()
def build_report(subject: Subject, traces: bool = True) -> Report:
    packs, runs = _Packs(subject.store, TRACE_BYTES * traces), []
    for number, name in enumerate(subject.runs):
        run, chain = read_run(subject.store, name, subject.settings)
        packs.add_run(number, run, chain)
        runs.append(run)
    study = study_result(subject.store, subject.name) if subject.is_study else None
    conclusion = study_conclusion(study, runs) if study else run_conclusion(runs[0])
    packs.add("report", {"runs": subject.runs, "study": study and study.model_dump()})
    warnings = list(packs.warnings(traces))
    style, script = _asset("style.css"), "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    html = environment.from_string(_asset("page.html")).render(
        name=subject.name,
        is_study=subject.is_study,
        setup=runs[0].setup,
        conclusion=conclusion,
        notes=conclusion.notes + warnings,
        policy=_policy(style, script),
        style=style,
        script=script,
        packs={name: pack.result() for name, pack in packs.packed.items()},
        version=__version__,
    )
    return Report(html, conclusion, warnings)


def _asset(name: str) -> str:
    return files("tthe.report").joinpath("page", name).read_text(encoding="utf-8")


def _policy(style: str, script: str) -> str:
    """Only these two may run, nothing may load, and no string may be parsed as HTML."""
    style, script = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        for text in (style, script)
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )
