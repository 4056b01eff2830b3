"""What a run from the UI shows, without a browser."""

import re
from pathlib import Path
from urllib.parse import unquote

import dagster as dg
import pytest
import yaml

import tthe.pipelines
from tests.support.dagster_runs import checks_of, launch
from tests.support.running import tthe as command
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.pipelines.definitions import STAGES, defs
from tthe.pipelines.instance import SETTINGS, open_instance
from tthe.pipelines.queue import PROCESS_TAG, fail_lost_runs
from tthe.pipelines.ui import register_partitions
from tthe.store.locks import open_coordination

ROOT = Path(__file__).parents[2]


def target(url):
    return re.fullmatch(r"/assets/(\w+)\?view=partitions&partition=(.*)", unquote(url)).groups()


def test_a_missing_key_is_the_first_thing_shown_and_the_advised_edit_counts(shop, monkeypatch):
    path, _ = shop()
    register_partitions([load_experiment(path)], Home.from_environment())
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    failed = launch("evolve", 0)
    assert "ANTHROPIC_API_KEY is not set" in failed.cause.splitlines()[0]
    planned = dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED
    with open_instance(Home.from_environment()) as instance:
        assert instance.all_logs(failed.result.run_id, of_type=planned) == []
    assert all(found.passed for found in checks_of(failed).values())

    assert not launch(None, 0).result.success
    leak = dg.AssetCheckKey(dg.AssetKey("judge_verdicts"), "no_gold_upstream")
    with open_instance(Home.from_environment()) as instance:
        shown = instance.get_latest_asset_check_evaluation_record(leak).evaluation
    assert (shown.severity, shown.description[:7]) == (dg.AssetCheckSeverity.WARN, "Not run")

    named = '"name" = "scripted"'
    path.write_text(path.read_text().replace(named, f'{named}, "api_key_env" = "OPENAI_API_KEY"'))
    assert launch("evolve", 0).result.success


def test_links_lead_back_to_the_seed_and_follow_a_rollback(finished):
    finished.run()
    run = launch(None, 1)
    assert run.result.success
    assert all(found.passed for found in checks_of(run).values())
    assert re.fullmatch(r"\d+\.\d% of 2", run.metadata("gold_scores")["seed"])
    for stage in STAGES:
        for source in stage.after:
            url = run.metadata(stage.name)[f"from {source.name}"]
            assert target(url) == (source.name, "trial/00001")
    origin = run.metadata("committed_harness")["started from the commit"]
    assert target(origin) == ("committed_harness", "trial/00000")

    command("rollback", finished.path, "--to", "seed")
    with finished.editing_tasks() as rows:
        rows.append({"id": "new", "question": "How many orders are there? Count them all."})
    register_partitions([load_experiment(finished.path)], Home(finished.home))
    origin = launch("evolve", 2).metadata("committed_harness")["started from the seed"]
    assert target(origin) == ("incoming_harness", "trial/00000")


def test_a_store_with_no_history_shows_its_batches(finished, tmp_path):
    home = Home(tmp_path / "elsewhere", shared_store=str(finished.home / "store"))
    register_partitions([], home)
    with open_instance(home) as instance:
        keys = instance.get_materialized_partitions(dg.AssetKey("gold_scores"))
        assert keys == set(instance.get_dynamic_partitions("batches"))
    assert keys == {"trial/00000", "trial/00001"}


def test_only_a_run_whose_process_is_gone_is_failed():
    home, job = Home.from_environment(), defs.resolve_job_def("answer")
    locks, started = open_coordination(home), dg.DagsterRunStatus.STARTED
    with open_instance(home) as instance:
        tags = [{PROCESS_TAG: "gone"}, {PROCESS_TAG: locks.holder}, {}]
        runs = [instance.create_run_for_job(job, tags=each, status=started) for each in tags]
        fail_lost_runs(instance, home)
        failed = [instance.get_run_by_id(run.run_id).is_failure for run in runs]
    assert failed == [True, False, False]


def test_answer_with_no_inbox_says_what_to_do():
    with pytest.raises(dg.Failure, match="Start `tthe watch"):
        defs.resolve_job_def("answer").execute_in_process()


def test_one_file_touches_what_is_private_in_dagster_and_it_is_still_there():
    private = re.compile(r"dagster\w*\._|\b(instance|context|storage)\._")
    sources = [*ROOT.glob("assets/*.py"), *ROOT.glob("pipelines/*.py")]
    assert [path.name for path in sources if private.search(path.read_text())] == ["private.py"]
    with open_instance(home := Home.from_environment()) as instance:
        assert instance.get_runs() == []
    assert (home.dagster / "history" / "runs.db").exists()


@pytest.mark.parametrize("name", [SETTINGS.name, "workspace.yaml"])
def test_a_bare_dagster_dev_has_the_packaged_settings(name):
    packaged = Path(tthe.pipelines.__file__).with_name(name)
    assert yaml.safe_load((ROOT / name).read_text()) == yaml.safe_load(packaged.read_text())
