"""Questions over a folder of documents."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.text.support import TASK, text_domain
from tests.tasks.support import saved
from tthe.domains.text.search import PASSAGE_CHARACTERS, Documents
from tthe.errors import BadInput


def pdf(text):
    page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents 4 0 R"
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    drawing = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<<{page}{font}>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
    ]
    body = "".join(f"{n} 0 obj\n{item}\nendobj\n" for n, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF"


HOURS = "# Hours\n\nThe café opens at nine."
FILES = {
    "hours.md": "\ufeff" + HOURS.replace("\n", "\r\n"),
    "help/returns.html": "<style>p {color: red}</style><h1>Returns</h1><p>Within 30&nbsp;<b>days",
    "東京.txt": "東京の店は駅の近くにあります。",
    "terms.PDF": pdf("A warranty lasts two years."),
    ".env.txt": "KEY=secret",
    "logo.png": b"\x89PNG",
}


def over(folder, files):
    shutil.rmtree(folder / "docs", ignore_errors=True)
    for name, content in files.items():
        saved(folder / "docs", name, content)
    return text_domain(folder, documents="docs")


@pytest.mark.parametrize(
    ("query", "document", "text"),
    [
        ('When is "cafe" OPENING? (NOT late*)', "hours.md", HOURS),
        ("return", "help/returns.html", "Returns\nWithin 30 days"),
        ("駅はどこ", "東京.txt", FILES["東京.txt"]),
        ("warranties", "terms.PDF", "A warranty lasts two years."),
    ],
)
def test_search_finds_the_passage(tmp_path, query, document, text):
    documents = over(tmp_path, FILES).documents()

    assert documents.search(query, 1) == [{"document": document, "start": 0, "text": text}]
    assert documents.search("secret color") == []


def test_a_long_document_is_found_by_passage_and_read_by_page():
    text = "Nothing of note. " * 400 + "The key is under the mat. " + "Nor here. " * 400
    documents = Documents({"a.md": text})
    (found,) = documents.search("mat")

    assert "under the mat" in found["text"]
    assert len(found["text"]) <= PASSAGE_CHARACTERS
    assert documents.read("a.md", found["start"])["text"].strip().startswith(found["text"])
    pages = [documents.read("a.md")]
    while pages[-1]["next"]:
        pages.append(documents.read("a.md", pages[-1]["next"]))
    assert "".join(page["text"] for page in pages) == text
    assert "error" in documents.read("../tasks.jsonl")


@given(st.text(st.characters()))
def test_any_query_is_only_words(query):
    found = Documents({"a": "the near mat"}).search(f"NEAR({query}")
    assert [passage["document"] for passage in found] == ["a"]


def test_the_fingerprint_follows_the_documents(tmp_path):
    texts = ["nine", "nine", "ten"]
    first, same, edited = (over(tmp_path, {"a.md": text}).fingerprint(TASK) for text in texts)
    assert first == same != edited


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"logo.png": "x"}, "holds no text"),
        ({"a.docx": "x"}, "a.docx cannot be searched"),
        ({"a.txt": "café".encode("cp1252")}, "a.txt is not UTF-8"),
        ({"a.pdf": "x"}, "a.pdf as PDF"),
        ({"a.pdf": pdf("")}, "a.pdf has no text"),
        ({}, "Cannot read"),
    ],
)
def test_what_cannot_be_searched_is_named(tmp_path, files, message):
    with pytest.raises(BadInput, match=message):
        over(tmp_path, files).prepare([TASK])


def test_the_task_file_is_never_a_document(tmp_path):
    with pytest.raises(BadInput, match="a folder of its own"):
        text_domain(tmp_path, documents=".").prepare([TASK])
    domain = over(tmp_path, FILES)
    (tmp_path / "docs" / "faq.txt").symlink_to(tmp_path / "tasks.jsonl")
    with pytest.raises(BadInput, match="a folder of its own"):
        domain.prepare([TASK])


def test_what_was_retrieved_is_a_signal(tmp_path):
    domain = over(tmp_path, FILES)

    def signals(*events):
        return [(s.passed, s.detail) for s in domain.trace_signals(TASK, "Nine", events)]

    def searched(query):
        return {"kind": "tool", "name": "search", "result": domain.documents().search(query)}

    result = {"type": "tool_result", "content": [{"type": "text", "text": "Open at nine."}]}
    own = {"kind": "llm", "messages": [{"role": "user", "content": [result]}]}
    spec = {"kind": "tool", "name": "spec", "result": domain.spec}

    assert signals(spec) == []
    assert signals(searched("zebra")) == [(False, "Nothing was found.")]
    assert signals(own, own) == [(True, "Open at nine.")]
    assert signals(spec, searched("nine"), searched("opens")) == [(True, f"[hours.md] {HOURS}")]
