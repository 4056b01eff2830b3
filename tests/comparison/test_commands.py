"""`tthe compare` and `tthe label`, on a run with no labels."""

import shlex

import openpyxl
import pytest

from tests.support import lessons, parcels
from tests.support.homes import copy_home
from tests.support.running import evolve, tthe
from tests.support.scripted.agents import role_of, submit
from tests.support.scripted.server import ScriptedServer, text_of


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    with ScriptedServer(lessons.model()) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-tests")
        path = lessons.write_lessons(folder, server.url, count=27)
        evolve(path, home=folder / "home")
        yield path, server


@pytest.fixture
def path(evolved, tmp_path):
    path, server = evolved
    copy_home(path.parent / "home", tmp_path / "home")
    server.requests.clear()
    return path


def ids(found):
    return [change["task_id"] for change in found["changed"]]


def test_a_stream_alone_gives_the_prequential_comparison_and_costs_nothing(path, evolved):
    found = tthe("compare", path)
    assert (found["basis"], found["tasks"], found["advice"]) == ("prequential", 18, "ship")
    assert ids(found) == [f"q{n}" for n in (9, 12, 15, 18, 19, 21, 22, 24, 25)]
    first = {"before": "SELECT -1", "after": "SELECT 9", "preferred": "after"}
    assert found["changed"][0].items() >= first.items()
    assert found["gain"]["low"] < found["gain"]["estimate"] == pytest.approx(0.8 * 9 / 18)
    assert found["tokens_per_answer"]["before"] < found["tokens_per_answer"]["after"]
    assert evolved[1].requests == []
    assert tthe("show", path)["comparison"]["gain"] == found["gain"]


def test_fresh_tasks_are_ruled_on_blind_and_once(path, evolved, tmp_path):
    server, fresh = evolved[1], lessons.write_tasks(tmp_path / "fresh.json", range(24, 39))
    found = tthe("compare", path, "--tasks", fresh)
    assert (found["basis"], ids(found)) == ("unseen", [f"q{n}" for n in range(27, 39)])
    rulings = [text_of(request) for request in server.requests if role_of(request) == "adjudicator"]
    assert len(rulings) == 12
    assert not any(found["after"][:12] in text or lessons.LESSONS[0] in text for text in rulings)

    server.requests.clear()
    labelled = lessons.write_tasks(fresh, range(24, 39), gold=True)
    assert tthe("compare", path, "--tasks", labelled) == found
    worse = tthe("compare", path, "final", "seed", "--tasks", fresh)
    assert (worse["advice"], worse["gain"]["high"]) == ("keep", -found["gain"]["low"])
    assert server.requests == []
    assert tthe("show", path)["comparison"]["tasks"] == 12
    assert tthe("audit", path)["ok"]


def test_ticks_overrule_the_judge_and_reach_no_model(path, evolved, tmp_path):
    sheet = tmp_path / "ticks.xlsx"
    picked = tthe("label", path, "--count", 7, "--out", sheet)["tasks"]
    assert len(picked) == 7
    assert set(picked) < set(ids(tthe("compare", path)))
    book = openpyxl.load_workbook(sheet)
    for row in book.active.iter_rows(min_row=2):
        row[6].value = "A" if row[2].value == "SELECT -1" else "B"
    book.save(sheet)
    assert "did not write" in tthe("label", path, "--out", sheet, code=2)["error"]

    found = tthe("compare", path, "--ticks", sheet)
    assert (found["gain"]["source"], found["ticks"], found["advice"]) == ("ticks", 7, "keep")
    assert found["gain"]["estimate"] == pytest.approx(-9 / 18)
    assert "corrected by 7 ticks" in tthe("show", path)["conclusion"]["figures"][0]["meaning"]
    rest = tthe("label", path, "--out", tmp_path / "more.csv")["tasks"]
    assert sorted(picked + rest) == sorted(ids(found))
    assert evolved[1].requests == []
    (stored,) = (tmp_path / "home" / "store").rglob("ticks/*")
    assert stored.is_relative_to(tmp_path / "home" / "store" / "gold")

    assert tthe(*shlex.split(found["next"]["command"])[1:])["harness"] == found["before"]
    stored.write_bytes(b"edited")
    assert f"{stored} was edited" in tthe("audit", path, code=1)["problems"][0]


def test_a_harness_from_a_file_is_taken_to_have_seen_the_stream(path, tmp_path):
    (file := tmp_path / "mine.py").write_text(lessons.SEED.replace('y."', 'y.  Count from zero."'))
    found = tthe("compare", path, "seed", file)
    assert (found["basis"], found["advice"], len(found["changed"])) == ("seen", "wait", 3)
    earlier = tthe("compare", path, 0, 1)
    assert (earlier["basis"], ids(earlier)) == ("unseen", ["q19", "q22", "q25"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "seed", "nothing.py"], "names no one harness"),
        (["compare", "--ticks", "nothing.csv"], "is not a file"),
        (["compare", "--tasks", "nothing.csv"], "nothing.csv"),
        (["compare", "--tasks", "tasks.json"], "has shaped one of the harnesses"),
        (["label", "--out", "sheet.pdf"], "must end in .csv or .xlsx"),
    ],
)
def test_bad_input_is_named(path, monkeypatch, arguments, message):
    monkeypatch.chdir(path.parent)
    assert message in tthe(arguments[0], path, *arguments[1:], code=2)["error"]


def test_newer_examples_are_part_of_the_final_harness_and_are_no_edit(tmp_path):
    source = parcels.harness(100).replace("    for", "    ctx.examples(2)\n    for")
    with ScriptedServer(parcels.model(lambda request: submit(source))) as server:
        path = parcels.experiment(tmp_path, server.url, parcels.harness(20), tasks=20)
        evolve(path)
        found, shown = tthe("compare", path), tthe("show", path)
    assert [batch["winner"] for batch in shown["batches"]] == ["b1r1", "refreshed"]
    assert (found["after"], found["basis"]) == (shown["final_harness"], "prequential")
    assert (len(shown["policies"]), shown["learned"]["examples"]) == (1, 20)
    assert found["gain"] == shown["comparison"]["judged"]
