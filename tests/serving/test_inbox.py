"""Files as they really arrive. `benchmarks.live_daemon` does this with the daemon running."""

import json

import pytest

from tests.serving.support import CANCELLED, NAIVE, RIGHT, lines, store
from tests.support.cases import sql
from tests.support.running import evolve, tthe
from tests.support.scripted.agents import responder, role_of
from tests.support.scripted.server import Status, text_of
from tthe.errors import BadInput, BudgetSpent, Outage
from tthe.experiment_file import load_experiment
from tthe.runs.arrivals import KEPT, arrived_feedback, records_in
from tthe.runs.registration import read_stream, register
from tthe.runs.session import open_session
from tthe.serving import stream
from tthe.serving.unrecorded import in_service_settings
from tthe.tasks.feedback import Feedback

AT_ONCE = {"settle_seconds": 0, "wait_seconds": 0}


class Inbox:
    def __init__(self, path):
        self.path, self.folder = path, path.with_name("inbox")
        stream.make_folders(load_experiment(path))

    def drop(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def answer(self, *overrides):
        """All the rows of the outbox afterwards."""
        with open_session(in_service_settings(load_experiment(self.path, overrides))) as session:
            stream.answer_arrivals(session)
        return lines(*sorted(self.path.with_name("outbox").iterdir()))

    def ids(self, *overrides):
        return [row["task_id"] for row in self.answer(*overrides)]

    def problems(self, name):
        return (self.folder / f"{name}.problems.txt").read_text()


@pytest.fixture
def inbox(shop):
    path = shop(live=AT_ONCE)
    with open_session(load_experiment(path)) as session:
        register(session, [])
    return Inbox(path)


def rows(*ids):
    return "".join(json.dumps({"id": key, "question": f"{CANCELLED} {key}"}) + "\n" for key in ids)


def test_arriving_tasks_need_no_column_for_gold_but_one_for_the_prompt(inbox):
    named = ("tasks.columns.gold=Antwort", "tasks.columns.prompt=question")
    inbox.drop("a.csv", f"id,question\na,{CANCELLED}\n")
    inbox.drop("b.csv", f"id,input\nb,{CANCELLED}\n")
    assert inbox.ids(*named) == ["a"]
    assert "no column for the prompt" in inbox.problems("b.csv")


def test_a_batch_forms_when_it_is_full_or_has_waited(inbox, server):
    inbox.drop("a.jsonl", rows("a", "b", "c"))

    assert inbox.ids("live.settle_seconds=600") == []
    assert inbox.ids("live.wait_seconds=600") == ["a", "b"]
    assert inbox.ids() == ["a", "b", "c"]
    assert set(map(role_of, server.requests)) == {"solver"}


def test_a_file_that_is_cut_at_any_byte_is_neither_lost_nor_misread(inbox):
    files = {"a.csv": "id,question\na,Oslo?\nb,Lima?\n", "b.jsonl": '{"id":7,"question":"Pune?"}\n'}
    with open_session(load_experiment(inbox.path)) as session:
        for name, text in files.items():
            for character in text:
                inbox.drop(name, character)
                stream.take_files(session)

    assert [(row["task_id"], row["prompt"]) for row in inbox.answer()] == [
        ("a", "Oslo?"),
        ("b", "Lima?"),
        ("7", "Pune?"),
    ]
    assert sorted(file.name for file in inbox.folder.iterdir()) == list(files)


def test_a_last_row_without_a_line_end_is_taken_once_the_file_is_quiet(inbox):
    inbox.drop("a.csv", "id,question\na,Oslo?\nb,Lima?")
    assert inbox.ids() == ["a"]
    assert inbox.ids("live.last_row_seconds=0") == ["a", "b"]


def test_every_arrival_without_an_id_is_answered_and_an_id_counts_once(inbox):
    inbox.drop("a.csv", "question\nOslo?\nLima?\nOslo?\n")
    inbox.drop("b.csv", "question\nLima?\n")
    inbox.drop("c.jsonl", rows("c"))
    inbox.answer()
    inbox.drop("a.csv", "Oslo?\n")
    inbox.drop("d.jsonl", rows("c"))

    prompts = [row["prompt"] for row in inbox.answer()]
    assert prompts == ["Oslo?", "Lima?", "Oslo?", "Lima?", f"{CANCELLED} c", "Oslo?"]


@pytest.mark.parametrize(
    ("text", "removed", "answered"),
    [
        ("question\nOslo?\nLima?\n", False, ["Oslo?", "Lima?"]),
        ("question\nOslo?\nPune?\n", False, ["Oslo?", "Pune?"]),
        ("question\nOslo?\nLima?\nPune?\n", True, ["Oslo?", "Lima?", "Pune?"]),
        ("question\nOslo?\nLima?\nPune?\n", False, ["Pune?"]),
        ("question,sql\nOslo?,SELECT 1\nLima?,SELECT 2\n", False, []),
    ],
    ids=["copied again", "replaced", "removed first", "grown", "labelled"],
)
def test_the_next_days_file_may_have_the_same_name(inbox, text, removed, answered):
    file = inbox.folder / "today.csv"
    file.write_text("question\nOslo?\nLima?\n")
    inbox.answer()
    if removed:
        file.unlink()
        assert not stream.has_work(
            store(), load_experiment(inbox.path), read_stream(store(), "trial")
        )
    file.write_text(text)
    inbox.answer()
    file.chmod(0o600)

    assert [row["prompt"] for row in inbox.answer()[2:]] == answered


def test_a_rows_feedback_is_kept_apart_from_its_label(inbox):
    inbox.drop("a.csv", "id,question,sql,feedback\na,Oslo?,SELECT 'gold',down\nb,Lima?,,4/5\n")
    assert inbox.ids() == ["a"]
    assert "mark on a scale" in inbox.problems("a.csv")
    assert dict(arrived_feedback(store(), load_experiment(inbox.path))) == {"a": Feedback(False)}
    assert "gold" not in str(list(records_in(store(), "trial", KEPT)))


def test_the_inbox_has_a_cap_of_its_own(inbox, server):
    inbox.drop("a.jsonl", rows("a", "b"))
    with pytest.raises(BudgetSpent, match=r"live\.daily_tokens"):
        inbox.answer("live.daily_tokens=1")
    assert not server.requests
    assert inbox.ids("budget.tokens=1") == ["a", "b"]


def test_a_query_that_fails_is_not_ok_in_the_outbox(inbox, server):
    server.respond = lambda request: "I cannot say."
    inbox.drop("a.jsonl", rows("a"))
    assert [row["status"] for row in inbox.answer()] == ["invalid_answer"]


@pytest.mark.parametrize("commit", ["auto", "review"])
def test_a_winner_that_is_worse_on_fresh_tasks_is_rolled_back(shop, server, commit):
    inbox = Inbox(shop(live=AT_ONCE))
    summary = evolve(inbox.path)
    seed, winner = summary.batches[0].incoming, summary.in_service
    inbox.drop("a.jsonl", rows(*"abcdefghijkl"))
    inbox.answer(f"commit={commit}")
    assert tthe("history", inbox.path)["in_service"] == winner != seed

    def solver(request):
        return "SELECT 'astray'" if sql.HINT in text_of(request) else RIGHT

    server.respond = responder(sql, solver=solver)
    inbox.drop("b.jsonl", rows(*range(60)))
    inbox.answer(f"commit={commit}")

    past = tthe("history", inbox.path)
    if commit == "review":
        assert (past["in_service"], past["decisions"]) == (winner, [])
        return
    [decision] = past["decisions"]
    assert (past["in_service"], decision["kind"], decision["by"]) == (seed, "rollback", "judge")
    assert "worse on 72 fresh tasks" in decision["note"]
    assert tthe("audit", inbox.path)["ok"]


def test_bad_files_and_rows_are_reported_and_stop_nothing(inbox):
    bad = {
        "broken.xlsx": ("not a workbook", "workbook"),
        "empty.csv": ("", "holds no tasks"),
        "notes.docx": ("x", "must end in"),
        "places.csv": ("id,question,db_id\nx,A?,one\ny,B?,two\n", "several databases"),
        "rows.csv": (
            "id,question\na,Oslo?\na,Lima?\nb,\nc,Pune?\n",
            "row 3 of rows.csv has the id",
        ),
    }
    for name, (text, _) in bad.items():
        inbox.drop(name, text)
    inbox.drop("unfinished.jsonl.tmp", rows("t"))

    assert inbox.ids() == ["a", "c"]
    for name, (_, cause) in bad.items():
        assert cause in inbox.problems(name)
    assert not stream.has_work(store(), load_experiment(inbox.path), read_stream(store(), "trial"))

    (inbox.folder / "rows.csv").write_text("id,question\na,Oslo?\nb,Lima?\nc,Pune?\n")
    assert inbox.ids() == ["a", "c", "b"]
    assert not (inbox.folder / "rows.csv.problems.txt").exists()


def test_an_outage_delays_answers_and_collected_ones_do_not_come_back(inbox, server):
    inbox.drop("a.jsonl", rows("a", "b"))
    working, server.respond = server.respond, lambda request: Status(503)
    with pytest.raises(Outage):
        inbox.answer("model.retry_seconds=0")
    server.respond = working
    (inbox.folder / "a.jsonl").unlink()

    assert inbox.ids("budget.tokens=0") == ["a", "b"]
    next(inbox.path.with_name("outbox").iterdir()).unlink()
    assert inbox.ids() == []


def test_only_the_approved_harness_answers_and_its_answers_are_scored(shop):
    inbox = Inbox(shop(live=AT_ONCE, commit="review"))
    evolve(inbox.path)
    inbox.drop("a.csv", f"id,question,sql\na,{CANCELLED} a,{RIGHT}\n")
    assert [row["answer"] for row in inbox.answer()] == [NAIVE]
    (inbox.folder / "a.csv").unlink()

    summary = evolve(inbox.path)
    assert (summary.scores["prequential"], summary.served_score) == (1, 0)

    tthe("approve", inbox.path)
    inbox.drop("b.jsonl", rows("b"))
    assert inbox.answer()[-1]["answer"] == RIGHT
    assert tthe("audit", inbox.path)["ok"]


@pytest.mark.parametrize("setting", ["live.inbox=.", "live.outbox=inbox", "tasks.labels=inbox"])
def test_the_inbox_holds_nothing_else(shop, setting):
    with pytest.raises(BadInput, match="only arriving tasks"):
        stream.make_folders(load_experiment(shop(), [setting]))
