"""Which column is what, and which tasks are taken in which order."""

import json
from itertools import groupby

import pytest

from tests.tasks.support import EXPECTED, TABLE, delimited, domain_of, loaded, saved
from tthe.domains.base import Domain
from tthe.domains.loading import describe_columns, load_tasks, records_by_task
from tthe.errors import BadInput
from tthe.tasks.types import Layout, Task


def test_only_named_columns_reach_the_task(tmp_path):
    path = saved(tmp_path, "t.csv", "Question,Answer,Team,Solution\nWho?,Ada,sales,Ada\n")
    assert load_tasks(domain_of(path)) == [Task("0", "Who?")]
    assert load_tasks(domain_of(path, fields=["team"])) == [Task("0", "Who?", {"team": "sales"})]
    assert describe_columns(domain_of(path)) == "Columns: `Question` as prompt, `Answer` as gold."


def test_columns_can_be_mapped(tmp_path):
    path = saved(tmp_path, "t.csv", "Liste;;\nNr;Frage;question\n01;Wer?;Ada\n")
    columns = {"id": "nr", "prompt": "FRAGE", "gold": "question"}
    assert loaded(path, columns=columns) == [("01", "Wer?", "Ada")]


def test_query_is_the_prompt_only_where_nothing_else_is(tmp_path):
    path = saved(tmp_path, "t.csv", "query\nWho?\n")
    assert describe_columns(domain_of(path)) == "Columns: `query` as prompt; none as gold."
    assert loaded(saved(tmp_path, "t.csv", "query,question\nx,Who?\n")) == [("0", "Who?", None)]


def test_a_benchmarks_layout_is_known_by_its_columns_and_read_verbatim(tmp_path):
    class Benchmark(Domain):
        layouts = (Layout("Own", {"id": "metadata.number", "prompt": "text"}, {"gold": "code"}),)

    row = {"metadata": {"number": 4}, "text": "e\u0301", "code": "pass", "answer": "other"}
    path = saved(tmp_path, "t.jsonl", json.dumps(row))
    assert loaded(path, kind=Benchmark) == [("4", "e\u0301", "pass")]
    assert "Own layout" in describe_columns(domain_of(path, Benchmark))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("question,input\na,b", {}, "`question` and `input` could each be the prompt"),
        ("question,question\na,b", {}, "could each be the prompt"),
        ("question,answer,label\na,b,c", {}, "tasks.columns.gold"),
        ("question\na", {"columns": {"gold": "Lösung"}}, "no column `Lösung`"),
        ("question\na", {"columns": {"golden": "question"}}, "golden` is unknown"),
        ("text\na", {"columns": {"prompt": "text", "gold": "text"}}, "both prompt and gold"),
        ("question,answer\na,b", {"fields": ["Answer"]}, "cannot pass `Answer`"),
        ("question\na", {"fields": ["team"]}, "no column `team`"),
        ("id,question\n1,a\n2,b\n1,c", {}, "row 4 of t.csv has the id `1` .* row 2 of t.csv"),
        ("id,question\n1,a\n,b", {}, "row 3 of t.csv has no id"),
    ],
)
def test_ambiguous_or_missing_columns_and_ids_are_named(tmp_path, text, settings, message):
    with pytest.raises(BadInput, match=message):
        loaded(saved(tmp_path, "t.csv", text), **settings)


def test_a_repeated_question_is_one_task_whatever_its_gold(tmp_path):
    path = saved(tmp_path, "t.csv", "question,answer\na,1\nb,2\na,3\nc,4\n")
    golds = {
        task_id: [record.values["gold"] for record in records]
        for task_id, records in records_by_task(domain_of(path)).items()
    }
    assert golds == {"0": ["1", "3"], "1": ["2"], "3": ["4"]}


@pytest.mark.parametrize(
    "ids", ['[13, "007"]', '\ufeff[\r\n 13.0, "007", 13]', "13\n007", "\ufeff 13\r\n\r\n007 \r\n"]
)
def test_an_ids_file_chooses_and_orders_and_other_rows_are_not_checked(tmp_path, ids):
    path = saved(tmp_path, "t.csv", delimited([*TABLE, ["99", "", ""]]))
    assert loaded(path, ids=saved(tmp_path, "ids", ids)) == [EXPECTED[2], EXPECTED[0]]


def test_a_list_within_the_ids_is_a_group(tmp_path):
    ids = saved(tmp_path, "ids", '[12, [13, "007"], []]')
    tasks = load_tasks(domain_of(saved(tmp_path, "t.csv", delimited(TABLE)), ids=ids))
    assert [(task.id, task.group) for task in tasks] == [("12", None), ("13", "13"), ("007", "13")]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("[7, 12]", "1 of the ids .*: 7$"),
        ("[12,]", "not valid JSON"),
        ('{"ids": [12]}', "must be a list"),
        ("[[[12]]]", "must be a list"),
        ("\n", "lists no task ids"),
    ],
)
def test_a_bad_ids_file_is_named(tmp_path, ids, message):
    with pytest.raises(BadInput, match=message):
        loaded(saved(tmp_path, "t.csv", delimited(TABLE)), ids=saved(tmp_path, "ids", ids))


def test_a_shuffle_follows_the_seed_and_keeps_groups_together(tmp_path):
    rows = [["question", "group"], *([f"q{n}", f"g{n % 10}"] for n in range(30))]
    path = saved(tmp_path, "t.csv", delimited(rows))
    first, again, other = (load_tasks(domain_of(path, seed=s, shuffle=True)) for s in (1, 1, 2))
    assert first == again != other
    assert [len(list(run)) for _, run in groupby(first, lambda task: task.group)] == [3] * 10
