"""What a batch's scores record, and when they are out of date."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.running import evolve, partition, write_experiment
from tests.support.scripted.server import ScriptedServer, Status, text_of
from tthe.errors import BadInput
from tthe.experiment_file import load_experiment
from tthe.runs.session import open_session
from tthe.scoring.notes import data_note, doubt_note
from tthe.scoring.score import is_scored
from tthe.scoring.tables import GOLD_CHECKS, SCORES
from tthe.util.values import sha256

NO_SEARCH = {"search": {"rounds": 0, "batch_size": 4}, "judge": {"kind": "signals"}}


def test_gold_that_misses_the_data_by_a_literal_is_doubted_and_still_scored(shop, tmp_path):
    path, _ = shop(**NO_SEARCH)
    rows = json.loads((tmp_path / "tasks.json").read_text())
    rows[0]["sql"] = "SELECT count(*) FROM orders WHERE city = 'oslo'"
    rows[1]["sql"] = "SELECT city FROM orders WHERE city = 'Oslo' AND total > 1000"
    rows[2]["sql"] = "SELECT city FROM orders WHERE city <> 'Rome'"
    (tmp_path / "tasks.json").write_text(json.dumps(rows))
    assert evolve(path).scored_tasks == 4
    doubts = {check.task_id: check.doubt for check in partition().read(GOLD_CHECKS) if check.doubt}
    assert doubt_note(doubts) == (
        "A right answer may score 0 on task q0 (it returns nothing, and the data has no "
        "orders.city = 'oslo' (but there is 'Oslo')). Check the gold."
    )


def test_a_score_names_its_data_and_lasts_as_long_as_that(shop, tmp_path):
    path, _ = shop(**NO_SEARCH)
    evolve(path)
    database = tmp_path / "shop.sqlite"
    note = data_note(row.data for row in partition().read(SCORES))
    assert (
        note == f"The scores are of shop.sqlite with SHA-256 {sha256(database.read_bytes())[:12]}."
    )
    with open_session(load_experiment(path)) as session:
        database.touch()
        assert is_scored(session, 0)
        with closing(sqlite3.connect(database)) as writer:
            writer.executescript("DELETE FROM orders WHERE id = 1")
        assert not is_scored(session, 0) and is_scored(session, 0, on_any_data=True)


def text_experiment(folder, url, gold, **options):
    (folder / "tasks.json").write_text(json.dumps([{"prompt": "Where is Ada?", "gold": gold}]))
    table = {"domain": "text", "tasks": {"path": "tasks.json"}}
    options = {"instructions": "Answer.", **options}
    return write_experiment(folder, table, url, options=options, **NO_SEARCH)


def test_a_graders_parts_are_kept_with_the_score(tmp_path):
    fields = {"name": {"type": "string"}, "city": {"type": "string"}}
    (tmp_path / "schema.json").write_text(json.dumps({"type": "object", "properties": fields}))
    with ScriptedServer(lambda _: '{"name": "Ada", "city": "Lima"}') as server:
        gold = {"name": "Ada", "city": "Oslo"}
        evolve(text_experiment(tmp_path, server.url, gold, schema="schema.json"))
    row = partition().read(SCORES)[0]
    assert {part.name: part.gold_score for part in row.parts} == {"name": 1, "city": 0}
    assert (row.gold_score, row.data) == (0, "")


def test_a_request_that_the_graders_model_rejects_becomes_no_grade(tmp_path):
    verdicts = [Status(400, "Try again later.")]

    def respond(request):
        return verdicts[-1] if "Oslo" in text_of(request) else "In Norway's capital."

    with ScriptedServer(respond) as server:
        path = text_experiment(tmp_path, server.url, "Oslo")
        with pytest.raises(BadInput, match="Try again later"):
            evolve(path)
        verdicts.append("Verdict: right")
        assert evolve(path).scores["seed"] == 1
