"""Finds the examples whose prompts are nearest to a text. It needs only the standard library."""

from __future__ import annotations

import heapq
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

COMPARED_CHARACTERS = 2000


def _terms(text: str) -> Counter[str]:
    """Words, and their pieces, which match across endings, typing errors and unspaced scripts."""
    words = [f" {word} " for word in re.findall(r"\w+", text[:COMPARED_CHARACTERS].casefold())]
    return Counter(words + [word[i : i + 4] for word in words for i in range(len(word) - 3)])


class Index:
    """Cosine similarity of TF-IDF vectors, over JSON Lines that have `prompt` and `answer`."""

    def __init__(self, lines: str) -> None:
        self._rows = [json.loads(line) for line in lines.split("\n") if line.strip()]
        counts = [_terms(row["prompt"]) for row in self._rows]
        self._spread = Counter(term for terms in counts for term in terms)
        self._postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, terms in enumerate(counts):
            for term, weight in self._vector(terms).items():
                self._postings[term].append((number, weight))

    def _vector(self, terms: Counter[str]) -> dict[str, float]:
        size = len(self._rows) + 1
        weights = {
            term: (1 + math.log(count)) * math.log(1 + size / (1 + self._spread[term]))
            for term, count in terms.items()
        }
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}

    def nearest(
        self, text: str, k: int, allowed: Callable[[Any], bool] = bool
    ) -> list[dict[str, Any]]:
        """At most `k`, nearest first, each with `prompt`, `answer` and `similarity` (0 to 1)."""
        scores = [0.0] * len(self._rows)
        for term, weight in self._vector(_terms(text)).items():
            for number, other in self._postings.get(term, ()):
                scores[number] += weight * other
        usable = [(row, score) for row, score in zip(self._rows, scores) if allowed(row)]  # noqa: B905
        return [
            {"prompt": row["prompt"], "answer": row["answer"], "similarity": round(score, 3)}
            for row, score in heapq.nlargest(k, usable, key=lambda pair: pair[1])
        ]


@lru_cache(maxsize=8)
def index(lines: str) -> Index:
    return Index(lines)


def examples(text: str, k: int = 4) -> list[dict[str, Any]]:
    """From the `examples.jsonl` beside this file."""
    file = Path(__file__).with_name("examples.jsonl")
    return index(file.read_text(encoding="utf-8") if file.exists() else "").nearest(text, k)
