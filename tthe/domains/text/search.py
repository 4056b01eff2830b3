"""Searching documents by their words. It needs only the standard library, so exports copy it."""

import re
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from typing import Any

PASSAGE_CHARACTERS = 1000
PAGE_CHARACTERS = 5000
MOST_RESULTS = 50
MOST_WORDS = 200
UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af])")
"""Thai, Japanese, Chinese and Korean, where spaces do not mark each word."""
WORD = re.compile(r"[^\s!-/:-@\[-`{-~\x00-\x1f\ud800-\udfff]+")


class Documents:
    """Ranks passages by BM25, in an index that is built on the first search."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self._lock = threading.Lock()
        self._index: sqlite3.Connection | None = None
        self._passages: list[tuple[str, int, int]] = []

    def search(self, query: str, count: int = 5) -> list[dict[str, Any]]:
        """The passages that best match the query's words: `document`, `start` and `text`."""
        words = list(dict.fromkeys(WORD.findall(_spaced(query).lower())))[:MOST_WORDS]
        if not words:
            return []
        ranked = "select rowid from passages where passages match ? order by rank, rowid limit ?"
        arguments = " OR ".join(f'"{word}"' for word in words), max(0, min(count, MOST_RESULTS))
        with self._lock:
            self._index = self._index or self._indexed()
            found = [self._passages[row] for (row,) in self._index.execute(ranked, arguments)]
        return [
            {"document": name, "start": start, "text": self.texts[name][start:end].strip()}
            for name, start, end in found
        ]

    def read(self, document: str, start: int = 0) -> dict[str, Any]:
        """A page of a document: `text`, and `next`, the next page's start (None at the end)."""
        if document not in self.texts:
            return {"error": f"There is no document `{document}`."}
        text, start = self.texts[document], max(0, start)
        end = start + PAGE_CHARACTERS
        return {"text": text[start:end], "next": end if end < len(text) else None}

    def _indexed(self) -> sqlite3.Connection:
        self._passages = [
            (name, *span) for name in sorted(self.texts) for span in _spans(self.texts[name])
        ]
        index = sqlite3.connect(":memory:", check_same_thread=False)
        index.execute(
            "create virtual table passages using fts5"
            "(name, text, content='', tokenize='porter unicode61 remove_diacritics 2')"
        )
        rows = (
            (row, _spaced(name.rpartition(".")[0] or name), _spaced(self.texts[name][start:end]))
            for row, (name, start, end) in enumerate(self._passages)
        )
        with index:
            index.executemany("insert into passages(rowid, name, text) values (?, ?, ?)", rows)
        return index


def _spaced(text: str) -> str:
    return text if text.isascii() else UNSPACED.sub(r" \1 ", text)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Each passage ends at the strongest break in its second half."""
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS:
        middle, end = start + PASSAGE_CHARACTERS // 2, start + PASSAGE_CHARACTERS
        for mark in ("\n#", "\n\n", ". ", "\u3002", "\n", " "):
            if (place := text.rfind(mark, middle, end)) >= 0:
                end = place + 1
                break
        yield start, end
        start = end
    if text[start:].strip():
        yield start, len(text)
