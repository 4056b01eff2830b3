"""Reading a folder of documents as text."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

from tthe.errors import BadInput
from tthe.tasks.spreadsheets import composed
from tthe.util.text_files import read_text
from tthe.util.values import well_formed

PLAIN = (".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc", ".csv", ".tsv", ".json", ".jsonl")
PAGES = (".html", ".htm")
READABLE = (*PLAIN, *PAGES, ".pdf")
UNREADABLE = (".doc", ".docx", ".odt", ".rtf", ".epub", ".ppt", ".pptx", ".xls", ".xlsx")
"""Refused, since passing over them would lose what someone meant to be searched."""
MOST_CHARACTERS = 500_000_000


def read_documents(place: Path, closed: Sequence[Path]) -> dict[str, str]:
    """Each document's text by its path in `place`. None may lie in `closed`, which holds gold."""
    texts, characters = {}, 0
    secrets = tuple(f"{path}{os.sep}" for path in closed)
    for path in _files(place):
        if f"{os.path.realpath(path)}{os.sep}".startswith(secrets):
            raise BadInput(
                f"{path} holds tasks, labels or results, which a harness must not find. "
                "Give `options.documents` a folder of its own."
            )
        name = path.name if path == place else path.relative_to(place).as_posix()
        text = composed(well_formed(_text(path))).replace("\r\n", "\n").replace("\r", "\n")
        texts[composed(well_formed(name))] = text
        if (characters := characters + len(text)) > MOST_CHARACTERS:
            raise BadInput(f"{place} holds more than {MOST_CHARACTERS:,} characters of text.")
    if not any(text.strip() for text in texts.values()):
        raise BadInput(f"`options.documents`: {place} holds no text ({', '.join(READABLE)}).")
    return texts


def _files(place: Path) -> Iterator[Path]:
    if not place.is_dir():
        yield place
    for folder, folders, names in os.walk(place, followlinks=True):
        # A link to a folder above would be walked again and again.
        here = Path(folder).resolve()
        inner = (name for name in folders if not here.is_relative_to((here / name).resolve()))
        folders[:] = sorted(name for name in inner if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            if name.lower().endswith((*READABLE, *UNREADABLE)) and not name.startswith((".", "~$")):
                yield Path(folder, name)


def _text(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix in UNREADABLE:
        raise BadInput(f"{path} cannot be searched. Save it as PDF, HTML or text, or move it away.")
    if suffix == ".pdf":
        return _pdf_text(path)
    return _Page.text(read_text(path)) if suffix in PAGES else read_text(path)


def _pdf_text(path: Path) -> str:
    import pypdfium2  # type: ignore[import-untyped]

    try:
        with closing(pypdfium2.PdfDocument(path)) as pdf:
            text = "\n\n".join(page.get_textpage().get_text_bounded() for page in pdf)
    except (pypdfium2.PdfiumError, OSError) as error:
        raise BadInput(f"Cannot read {path} as PDF: {error}") from None
    if not text.strip():
        raise BadInput(f"{path} has no text, as in a scan. Run OCR on it, or move it away.")
    return text


class _Page(HTMLParser):
    """The text that a browser would show."""

    BLOCK = re.compile("p|div|br|li|tr|h[1-6]|title|pre|section|article|table|blockquote|d[dt]")

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._hidden = False

    @classmethod
    def text(cls, html: str) -> str:
        page = cls()
        page.feed(html)
        page.close()
        lines = (line.strip() for line in "".join(page._parts).split("\n"))
        return "\n".join(filter(None, lines))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._hidden = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        self._parts.append("\n" if self.BLOCK.fullmatch(tag) else " " * (tag in ("td", "th")))

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self._parts.append(re.sub(r"\s+", " ", data))
