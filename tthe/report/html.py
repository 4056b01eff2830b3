"""The report as one HTML file. The decision is plain HTML, and the browser draws the rest."""

import base64
import gc
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files

import jinja2

from tthe import __version__
from tthe.report.conclusion import Conclusion, run_conclusion
from tthe.report.overview import Overview, read_run
from tthe.report.packs import Packs
from tthe.report.study import study_conclusion, study_paid
from tthe.report.subject import Subject
from tthe.study.result import study_result
from tthe.util.values import Json

SCRIPTS = (
    "dom",
    "places",
    "lists",
    "charts",
    "scores",
    "traces",
    "changes",
    "ticks",
    "policies",
    "casebook",
    "lineage",
    "matrix",
    "diagnosis",
    "main",
)
PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("tthe.report", "page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


@dataclass(frozen=True)
class Report:
    html: str
    conclusion: Conclusion
    warnings: list[str]


def is_report(data: bytes) -> bool:
    return data.startswith(b"<!doctype html>") and b": tthe report</title>" in data[:2000]


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Reading a long run makes millions of objects and no cycles, so searching them is wasted."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_cycle_collection()
def build_report(subject: Subject, share: bool = False) -> Report:
    """One to `share` holds only figures."""
    packs, runs = Packs(subject.store), []
    for number, own in enumerate(map(subject.narrowed, subject.runs)):
        runs.append(read_run(own))
        (packs.add_figures if share else packs.add_run)(number, own, runs[-1])
    conclusion, study = _conclusion(subject, runs, quotes=not share)
    packs.add("report", {"runs": subject.runs, "study": study})
    warnings = list(packs.warnings())
    style, script = _asset("style.css"), "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    html = PAGES.get_template("page.html").render(
        name=subject.name,
        is_study=subject.is_study,
        share=share,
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


def notebook_view(subject: Subject, tables: Sequence[str]) -> str:
    runs = [read_run(subject.narrowed(name)) for name in subject.runs]
    conclusion, _ = _conclusion(subject, runs, quotes=True)
    return PAGES.get_template("notebook.html").render(conclusion=conclusion, tables=tables)


def _conclusion(
    subject: Subject, runs: Sequence[Overview], quotes: bool
) -> tuple[Conclusion, Json]:
    """With a study's figures."""
    if not subject.is_study:
        return run_conclusion(subject, runs[0], quotes), None
    study, paid = study_result(subject.store, subject.name), study_paid(subject)
    document = {**study.model_dump(), "paid": paid and paid.model_dump()}
    return study_conclusion(study, runs, paid, quotes), document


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
