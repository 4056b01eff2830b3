"""BIRD's and Spider's files, as their authors publish them."""

import json

import pytest

from benchmarks.sql_grades import DATABASES, disagreements
from tests.domains.sql.support import TASK, make_sqlite
from tthe.domains.loading import chosen_records, load_tasks
from tthe.tasks.types import Task

GOLD = "SELECT name FROM customers"
SPIDER = {"question_toks": ["Who"], "query": GOLD, "query_toks": ["SELECT"], "sql": {"from": {}}}
BIRD = {"question_id": 41, "evidence": "By name", "SQL": GOLD, "difficulty": "simple"}


@pytest.mark.parametrize(
    ("row", "task_id", "prompt"),
    [
        (SPIDER, "0", "Who?"),
        (BIRD, "41", "Who?\n\nHint: By name"),
        ({**BIRD, "evidence": ""}, "41", "Who?"),
    ],
)
def test_a_published_row_is_split_into_task_and_gold(open_domain, tmp_path, row, task_id, prompt):
    make_sqlite(tmp_path / "database" / "shop" / "shop.sqlite")
    (tmp_path / "dev.json").write_text(json.dumps([{"db_id": "shop", "question": "Who?", **row}]))
    domain = open_domain("database", "dev.json")
    assert load_tasks(domain) == [Task(task_id, prompt, {"db_id": "shop"})]
    assert chosen_records(domain)[0].values["gold"] == GOLD


@pytest.mark.parametrize(
    ("row", "options", "match"),
    [
        (SPIDER, {}, "bird"),
        (BIRD, {}, "bird"),
        ({"evidence": ""}, {}, "bird"),
        ({"SQL": GOLD}, {}, "meaning"),
        (BIRD, {"match": "meaning"}, "meaning"),
    ],
)
def test_only_published_files_keep_birds_rule(
    open_domain, sqlite_shop, tmp_path, row, options, match
):
    (tmp_path / "dev.json").write_text(json.dumps([{"db_id": "shop", "question": "Who?", **row}]))
    domain = open_domain(sqlite_shop, "dev.json", **options)
    assert domain.match == match
    for prompt in (domain.guide(TASK), domain.background(TASK)):
        assert ("compared as sets" in prompt) == (match == "bird") and "through a tie" in prompt


@pytest.mark.reference
@pytest.mark.parametrize(("name", "count"), [("spider", 17_864), ("bird", 3612)])
def test_grade_gives_every_expected_score(reference_data, tmp_path, name, count):
    assert disagreements(reference_data / name, tmp_path) == (count, [])


@pytest.mark.reference
def test_mini_dev_loads_where_only_the_chosen_tasks_have_a_database(
    reference_data, open_domain, tmp_path
):
    bird = reference_data / "bird"
    rows = json.loads((bird / "mini_dev_sqlite.json").read_text())
    ids = [row["question_id"] for row in rows if row["db_id"] == "superhero"][::-1]
    (tmp_path / "ids.json").write_text(json.dumps(ids))
    domain = open_domain(bird / DATABASES["bird"], bird / "mini_dev_sqlite.json", ids="ids.json")
    assert [task.id for task in load_tasks(domain)] == list(map(str, ids))
