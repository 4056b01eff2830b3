"""The processor time of searching 5,000 documents, beside reading and scanning them.

python -m benchmarks.text_search [COUNT]
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from tthe.domains.text.documents import read_documents
from tthe.domains.text.search import Documents

COUNT, WORDS_EACH, QUERIES = 5000, 800, 50
VOCABULARY = [f"w{number}" for number in range(50_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
"""As in real text, a few words are in nearly every passage and every query."""


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main(count: int) -> None:
    draw = random.Random(0)

    def words(length: int) -> str:
        return " ".join(draw.choices(VOCABULARY, cum_weights=ZIPF, k=length))

    with tempfile.TemporaryDirectory() as name:
        for number in range(count):
            Path(name, f"{number}.md").write_text(words(WORDS_EACH))
        texts: dict[str, str] = {}
        reading = seconds(lambda: texts.update(read_documents(Path(name), [])))
    documents, queries = Documents(texts), [words(12) for _ in range(QUERIES)]
    scan = seconds(lambda: [set(text.split()) for text in texts.values()])
    indexing = seconds(lambda: documents.search("w0"))
    search = seconds(lambda: list(map(documents.search, queries))) / QUERIES
    print(f"{count} documents, {sum(map(len, texts.values())) / 1e6:.0f} MB")
    print(
        f"Reading {reading:.2f} s. Indexing {indexing:.2f} s, {indexing / scan:.1f} times a scan."
    )
    print(f"A search {search * 1000:.0f} ms, {scan / search:.0f} times as fast as a scan.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else COUNT)
