"""Everything that needs the S3 server, which takes some seconds to start."""

import threading

import pytest

from tests.support.cluster import (
    document,
    finished,
    leaks,
    new_cluster,
    started,
    study_commits,
    tally,
)
from tests.support.quiz import model, write_quiz
from tests.support.running import tthe
from tests.support.scripted.agents import role_of
from tests.support.scripted.server import ScriptedServer
from tests.support.servers import BUCKET, PASSWORD, kill, workers
from tests.support.ui import until
from tthe.errors import BadInput
from tthe.store.files import Files, open_files
from tthe.util.concurrency import gather

STUDY = ("--seeds", 2, "--controls", "vote-executions")


def test_a_study_survives_a_killed_worker_and_equals_a_local_one(
    tmp_path, postgres, redis, s3, name, monkeypatch
):
    answer, proposing, killed = model(overfits=True), threading.Event(), threading.Event()

    def respond(request):
        if role_of(request) == "proposer":
            proposing.set()
            killed.wait(600)
        return answer(request)

    (tasks := tmp_path / "tasks").mkdir()
    variables, homes = new_cluster(name, postgres, redis, s3), [tmp_path / "a", tmp_path / "b"]
    launcher = tmp_path / "launcher"
    with ScriptedServer(respond) as server:
        path = write_quiz(tasks, server.url, tasks=2, model={"concurrency": 2})
        with started(launcher, {**variables, "ANTHROPIC_API_KEY": ""}, "study", path, *STUDY) as it:
            assert "from 2 runs" in it.stderr.readline()
            tasks.rename(away := tmp_path / "away")
            with workers(homes[:1], variables) as (doomed,):
                until(lambda: proposing.is_set() or it.poll() is not None)
                kill(doomed)
            killed.set()
            with workers(homes[1:], variables, slots=2):
                result = document(it)
        sent = tally(server.requests)
        away.rename(tasks)
        assert finished(launcher, variables, "study", path, *STUDY) == result  # With no worker.
        server.requests.clear()
        assert tthe("study", path, *STUDY) == result
    assert study_commits(variables["TTHE_STORE"]) == study_commits(tmp_path / "home/store")
    assert sent >= tally(server.requests)
    assert 1 <= (sent - tally(server.requests)).total() <= 2, "only what was in flight"
    assert leaks(variables, launcher, *homes) == []
    monkeypatch.setenv("TTHE_STORE", variables["TTHE_STORE"])
    assert tthe("audit", path, "--set", "name=trial.seed1")["batches"] == 1


def test_of_many_writers_to_a_bucket_the_first_wins(s3, name):
    url = open_files(f"s3://{BUCKET}/{name}").url
    kept = gather(lambda n: Files(url).write("race", b"%d" % n), range(16))
    assert set(kept) == {Files(url).read("race")}


def test_a_server_that_ignores_the_condition_is_refused(s3, name, monkeypatch):
    files = Files(f"s3://{BUCKET}/{name}")
    put = files.fs.pipe_file
    monkeypatch.setattr(files.fs, "pipe_file", lambda path, data, mode: put(path, data))
    for _ in range(2):
        with pytest.raises(BadInput, match="conditional writes"):
            open_files(files.url)


def test_an_owned_folder_lists_as_any_other_and_others_stay_fresh(s3, name):
    mine, other = Files(f"s3://{BUCKET}/{name}"), Files(f"s3://{BUCKET}/{name}")
    other.write("t/experiment=a/batch=0/old", b"1")
    mine.own("experiment=a")
    folders = ["t/experiment=a", "t/experiment=a/batch=0", "t/experiment=ab", "u/experiment=a"]
    for new in ("first", "second"):
        assert list(map(mine.names, folders)) == list(map(other.names, folders))
        mine.write(f"t/experiment=a/batch=0/{new}", b"1")
        mine.write(f"u/experiment=a/{new}", b"1")
        other.write(f"t/experiment=ab/{new}", b"1")
    assert mine.names("t/experiment=a/batch=0") == ["first", "old", "second"]


def test_a_wrong_key_is_named_and_not_shown(s3, name, tmp_path):
    wrong = {**s3, "TTHE_STORE": f"s3://{BUCKET}/{name}", "AWS_SECRET_ACCESS_KEY": f"{PASSWORD}x"}
    assert "refuses access" in finished(tmp_path, wrong, "show", "trial", code=2)["error"]
