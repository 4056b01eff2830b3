"""Whatever is compared was run on the same data, while another program writes to it."""

import json
import os
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, suppress
from itertools import count

import duckdb
import pytest

from tests.domains.sql.support import SHOP, TASK, make_sqlite
from tests.support.cases import sql
from tests.support.running import evolve, partition, tthe, write_experiment
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer, text_of
from tthe.domains.evidence import FAILED
from tthe.domains.sql.databases import Fetch
from tthe.domains.sql.grader import SqlGrader
from tthe.runs.tables import VERDICTS
from tthe.scoring.tables import SCORES
from tthe.util.concurrency import spawn

COUNTS = [f"SELECT count({what}) FROM orders" for what in ("*", "id", "total")]
INSERT = "INSERT INTO orders VALUES ({}, 1, 1.0)"
ENGINES = ["sqlite", "sqlite wal", "sqlite wal, connecting each time", "duckdb", "postgres"]


@pytest.fixture
def live(request, tmp_path):
    """A shop's place, and a function that adds an order to it."""
    engine, ids, path = request.param, count(10), tmp_path / "shop.db"
    if engine == "postgres":
        url, admin = request.getfixturevalue("own_postgres")
        yield url, lambda: admin.execute(INSERT.format(next(ids)))
    elif engine == "duckdb":
        duckdb.connect(path).execute(SHOP).close()

        def insert():
            with suppress(duckdb.IOException), duckdb.connect(path) as database:
                database.execute(INSERT.format(next(ids)))

        yield path, insert
    else:
        with closing(sqlite3.connect(make_sqlite(path))) as staying:
            staying.execute(f"PRAGMA journal_mode = {'WAL' if 'wal' in engine else 'DELETE'}")
            staying.execute(COUNTS[0]).fetchall()
            if "each time" in engine:
                staying.close()

            def insert():
                with closing(sqlite3.connect(path, 120, isolation_level=None)) as database:
                    # Waiting for a busy disk, it could keep readers out for any length of time.
                    database.execute("PRAGMA synchronous = OFF")
                    database.execute(INSERT.format(next(ids)))

            yield path, insert


@contextmanager
def writing(insert):
    """Twenty rows a second."""
    done = threading.Event()

    def write():
        while not done.wait(0.05):
            insert()

    writer = spawn(write)
    try:
        yield writer
    finally:
        done.set()
        writer.result()


def together(domain, answers, outcomes):
    return domain.together(TASK, answers, outcomes, ask=None)


@pytest.mark.parametrize("live", ENGINES, indirect=True)
def test_a_row_that_comes_between_two_answers_makes_no_dispute(open_domain, live):
    place, insert = live
    domain, answers = open_domain(place), [*COUNTS[:2], "SELECT nope", "SELECT 3"]
    first = domain.outcome(TASK, answers[0])
    insert()
    outcomes = [first, *(domain.outcome(TASK, answer) for answer in answers[1:])]
    assert outcomes[0].key == outcomes[3].key != outcomes[1].key
    seed, child, broken, constant = together(domain, answers, outcomes)
    assert seed.key == child.key != constant.key and broken.key == FAILED
    assert seed.shown.endswith("[4]")


@pytest.mark.parametrize("live", [e for e in ENGINES if e != "duckdb"], indirect=True)
def test_a_busy_writer_splits_no_outcomes_and_fails_no_right_answer(open_domain, live):
    place, insert = live
    domain, seen = open_domain(place), set()
    pause = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)"
    answers = [*COUNTS, f"{pause} {COUNTS[0]} WHERE (SELECT max(i) FROM n) > 0"]
    with writing(insert) as writer:
        while len(seen) < 6 and not writer.done():
            alone = [domain.outcome(TASK, answer) for answer in answers]
            (key,) = {outcome.key for outcome in together(domain, answers, alone)}
            assert key != FAILED
            assert SqlGrader(domain, None).grade_together(TASK, answers, COUNTS[0])[0] == [1] * 4
            seen.add(key)


@pytest.mark.parametrize("live", ["sqlite", "postgres"], indirect=True)
def test_on_unchanged_data_no_answer_runs_again(open_domain, live):
    place, _ = live
    with suppress(FileNotFoundError):
        os.utime(place, (time.time() - 60,) * 2)
    domain, answers = open_domain(place), ["SELECT random()", "SELECT -random()"]
    outcomes = [domain.outcome(TASK, answer) for answer in answers]
    assert together(domain, answers, outcomes) == outcomes


def test_logs_that_come_and_go_leave_no_processes_behind(open_domain, tmp_path, sql_sandbox):
    domain, before = open_domain(path := make_sqlite(tmp_path / "shop.db")), len(sql_sandbox._links)
    for orders in range(4, 8):
        with closing(sqlite3.connect(path)) as writer:
            writer.executescript(f"PRAGMA journal_mode = WAL; {INSERT.format(orders)}")
            assert domain.outcome(TASK, COUNTS[0]).data["rows"] == [[orders]]
    assert len(sql_sandbox._links) == before + 1


def test_a_query_that_ends_the_engine_leaves_the_others_their_results(open_domain, sqlite_shop):
    answers = [COUNTS[0], "SELECT hex(zeroblob(400000000))", "SELECT 7"]
    results = open_domain(sqlite_shop, query_memory_mb=128).reader.answers(TASK, answers, Fetch(1))
    assert [result.rows for result in results] == [[[3]], [], [[7]]] and " MB" in results[1].error


def write_questions(folder, golds):
    rows = [{"id": n, "question": f"How many orders? ({n})", "sql": g} for n, g in enumerate(golds)]
    (folder / "tasks.json").write_text(json.dumps(rows))


@contextmanager
def experiment(folder, place, solver, **more):
    with ScriptedServer(responder(sql, solver=solver)) as server:
        table = {"domain": "sql", "tasks": {"path": "tasks.json", "databases": place}}
        yield write_experiment(folder, table, server.url, **more)


@pytest.mark.parametrize("live", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize("search", [{}, {"search": {"review": False}}], ids=["cases", "branches"])
def test_a_run_beside_a_busy_writer_disputes_nothing_and_scores_in_full(live, tmp_path, search):
    place, insert = live
    write_questions(tmp_path, [COUNTS[0]] * 4)

    def solver(request):
        time.sleep(0.1)
        return f"```sql\n{COUNTS[1 + (sql.HINT in text_of(request))]}\n```"

    with experiment(tmp_path, place, solver, **search) as path, writing(insert):
        summary = evolve(path)
    verdicts = [partition(batch).one(VERDICTS) for batch in range(2)]
    assert all(len(verdict.standings) > 1 for verdict in verdicts)
    rulings = [ruling for verdict in verdicts for ruling in verdict.rulings]
    assert all(len({belief.outcome for belief in ruling.beliefs}) == 1 for ruling in rulings)
    assert summary.scores["seed"] == summary.scores["transductive"] == 1
    assert summary.scored_tasks == 4
    assert all(batch.committed == batch.incoming for batch in summary.batches)


@pytest.mark.parametrize("live", ["sqlite", "postgres"], indirect=True)
def test_run_score_and_grade_agree_after_the_data_has_changed(live, tmp_path):
    place, insert = live
    write_questions(tmp_path, [COUNTS[0], None])
    answers = tmp_path / "answers.jsonl"
    answers.write_text(json.dumps({"task_id": "0", "system": "seed", "answer": "SELECT 4"}))

    def states():
        return {row.data for row in partition().read(SCORES) if row.gold_score is not None}

    with experiment(tmp_path, place, lambda _: "SELECT 4", search={"rounds": 0}) as path:
        assert tthe("run", path)["scores"]["seed"] == 0
        seen = states()
        for command, expected in [("run", 1), ("score", 0)]:
            insert()
            assert tthe(command, path)["scores"]["seed"] == expected
            assert tthe("grade", path, answers)["systems"][0]["score"] == expected
            assert len(states()) == 1 and not states() & seen
            seen |= states()
        assert tthe("audit", path)["ok"]
