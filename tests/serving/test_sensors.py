"""The daemon's ticks, one by one, on a real instance."""

import dagster as dg
import pytest

from tests.serving.support import CANCELLED, NAIVE, RIGHT, lines, store
from tests.support.running import tthe
from tests.support.scripted.agents import role_of
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.pipelines import sensors
from tthe.pipelines.definitions import defs
from tthe.pipelines.instance import open_instance
from tthe.pipelines.queue import PROCESS_TAG
from tthe.pipelines.watch import prepare_watch
from tthe.runs.history import current_links
from tthe.scoring.summary import summarize


@pytest.fixture
def path(shop, server, tmp_path, monkeypatch):
    """An experiment that only the inbox feeds."""
    shop()
    settings = ["live.settle_seconds=0", "search.batch_size=2", "search.rounds=1"]
    settings += ["judge.strictness=0"]
    options = ["--database", tmp_path / "shop.sqlite", "--base-url", server.url]
    tthe("init", tmp_path / "trial", *options, *(f"--set={setting}" for setting in settings))
    monkeypatch.setenv(sensors.WATCHED, "trial")
    start(tmp_path / "trial")
    rows = "".join(f"{key},{CANCELLED} {key}\n" for key in "ab")
    (tmp_path / "trial" / "inbox" / "a.csv").write_text(f"id,question\n{rows}")
    return tmp_path / "trial"


@pytest.fixture
def instance(path):
    with open_instance(Home.from_environment()) as opened:
        yield opened


def start(path):
    prepare_watch([load_experiment(path)], Home.from_environment(), print)


def tick(instance, sensor="inbox"):
    context = dg.build_sensor_context(instance, definitions=defs)
    with dg.partition_loading_context(dynamic_partitions_store=instance):
        return defs.resolve_sensor_def(sensor).evaluate_tick(context).run_requests


def carry_out(instance, requests):
    for request in requests:
        job, key = defs.resolve_job_def(request.job_name), request.partition_key
        job.execute_in_process(instance=instance, tags=request.tags, partition_key=key)
    return [request.job_name for request in requests]


def test_answers_come_first_then_evolution_then_late_labels(path, instance, server):
    assert carry_out(instance, tick(instance)) == ["answer"]
    assert [row["answer"] for row in lines(*path.glob("outbox/*"))] == [NAIVE, NAIVE]
    assert set(map(role_of, server.requests)) == {"solver"}

    assert carry_out(instance, tick(instance)) == ["evolve"]
    assert tick(instance) == tick(instance, "labels") == []
    before, sent = current_links(store(), "trial")[0].commit, len(server.requests)

    (path / "labels" / "a.csv").write_text("id,remark\na,x\n")
    assert tick(instance, "labels") == []
    (path / "labels" / "a.csv").write_text(f"id,sql\na,{RIGHT}\n")
    assert carry_out(instance, tick(instance, "labels")) == ["score"]

    summary = summarize(store(), "trial")
    assert (summary.scores["transductive"], summary.served_score) == (1, 0)
    assert (current_links(store(), "trial")[0].commit, len(server.requests)) == (before, sent)
    assert tick(instance, "labels") == []


def test_work_is_asked_for_once_and_again_after_a_restart_or_a_wait(path, instance, monkeypatch):
    def launch(**tags):
        (request,) = tick(instance)
        job, started = defs.resolve_job_def("answer"), dg.DagsterRunStatus.STARTED
        return instance.create_run_for_job(job, tags={**request.tags, **tags}, status=started)

    launch(**{PROCESS_TAG: "gone"})
    monkeypatch.setattr(sensors, "FIRST_RETRY_SECONDS", 0)
    start(path)
    run = launch()
    assert tick(instance) == []
    monkeypatch.setattr(sensors, "FIRST_RETRY_SECONDS", 600)
    instance.report_run_failed(run)
    assert tick(instance) == []
    monkeypatch.setattr(sensors, "FIRST_RETRY_SECONDS", 0)
    assert len(tick(instance)) == 1

    monkeypatch.delenv(sensors.WATCHED)
    assert tick(instance) == []


def test_watch_refuses_to_start_without_a_key(path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY is not set" in tthe("watch", path, code=2)["error"]
