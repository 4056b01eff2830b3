import shutil

import pytest

from tests.serving.support import CANCELLED, NAIVE, RIGHT
from tests.support.cases import sql
from tests.support.running import commits, evolve, partition, tthe
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.pipelines.instance import open_instance
from tthe.runs.session import open_session
from tthe.runs.tables import SEED_TRACES
from tthe.scoring.labels import read_labels


def test_labels_arrive_and_are_corrected_and_only_the_gold_assets_run(shop, server, tmp_path):
    path, labels = shop(tasks={"labels": "labels"}), tmp_path / "labels"
    unlabelled, sent = evolve(path).model_dump(), len(server.requests)
    labels.mkdir()

    (labels / "1.csv").write_text(f"ID;Query\nq3;{NAIVE}\nq2;\n")
    some = tthe("score", path)
    assert (some["scored_again"], some["scored_tasks"], some["scores"]["seed"]) == ([1], 1, 1)

    (labels / "2.csv").write_text(f"question,sql\n{CANCELLED},{RIGHT}\n")
    assert tthe("score", path)["scores"]["seed"] == 0

    sql.experiment(tmp_path, "true")
    every = tthe("score", path)
    assert (every["scored_tasks"], every["scores"]["prequential"]) == (4, 0.75)
    assert tthe("score", path)["scored_again"] == []

    assert commits(every) == commits(unlabelled)
    assert len(server.requests) == sent
    with open_instance(Home.from_environment()) as instance:
        assets = {key.to_user_string() for key in instance.all_asset_keys()}
    assert assets == {"gold_labels", "gold_scores"}


def test_a_labels_file_overrules_the_task_file_and_strays_are_kept_for_the_audit(shop, tmp_path):
    path = shop("true", tasks={"labels": "labels.jsonl"})
    (tmp_path / "labels.jsonl").write_text('{"id": "q0", "sql": "A"}\n{"id": "q9", "sql": "B"}\n')
    with open_session(load_experiment(path)) as session:
        found = read_labels(session)
    assert [label.gold for label in found["q0"].labels] == ['"A"']
    assert list(found) == ["q0", "q1", "q2", "q3", "q9"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("id,remark\nq0,x\n", "needs a column"), ("id,sql\n,SELECT 1\n", "row 2 of labels.csv")],
)
def test_a_bad_labels_file_is_named(shop, tmp_path, text, cause):
    path = shop(tasks={"labels": "labels.csv"}, search={"rounds": 0})
    evolve(path)
    (tmp_path / "labels.csv").write_text(text)
    assert cause in tthe("score", path, code=2)["error"]


def test_a_label_by_question_goes_to_the_task_of_its_database(shop, tmp_path):
    path = shop(tasks={"path": "two.csv", "databases": "both", "labels": "labels.csv"})
    (tmp_path / "both").mkdir()
    for name in ("east", "west"):
        shutil.copy(tmp_path / "shop.sqlite", tmp_path / "both" / f"{name}.sqlite")
    (tmp_path / "two.csv").write_text("id,question,db_id\ne,How many?,east\nw,How many?,west\n")
    (tmp_path / "labels.csv").write_text("question,db_id,sql\nHow many?,West,SELECT 1\n")
    with open_session(load_experiment(path)) as session:
        assert list(read_labels(session)) == ["w"]


def test_another_grader_scores_again_and_a_batch_without_the_seed_s_answers_waits(shop, tmp_path):
    path = shop("true")
    evolve(path)
    assert tthe("score", path)["scored_again"] == []
    shutil.rmtree(partition(1).revisions(SEED_TRACES).locate(""))
    assert tthe("score", path, "--set", "model.grader=other")["scored_again"] == [0]
    tthe("export", path, "--answers", tmp_path / "out.jsonl", "--system", "prequential")
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 4
