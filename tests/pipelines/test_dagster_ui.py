"""The Dagster UI in a real browser. With TTHE_SCREENSHOTS set to a folder, pictures are kept."""

import os
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.running import command, commits, tthe, write_experiment
from tests.support.ui import RUNS, browser_page, click_backfill, dagster_ui, graphql
from tthe.assets.partitions import asset_url
from tthe.cli.run import DEMO, RECORDING

ROOT = Path(__file__).parents[2]


def replayed(folder, name):
    table = {
        "domain": "sql",
        "tasks": {"path": DEMO / "questions.jsonl", "databases": DEMO / "shop.sqlite"},
        "model": {"provider": "replay", "recording": RECORDING},
        "search": {"batch_size": 6, "branches": 2, "rounds": 2},
    }
    return write_experiment(folder, table, "http://127.0.0.1:9", name)


def picture(page, name):
    if folder := os.environ.get("TTHE_SCREENSHOTS"):
        page.wait_for_timeout(3000)
        page.screenshot(path=Path(folder, f"{name}.png"))


@pytest.mark.browser
def test_a_backfill_runs_each_experiment_in_order_and_shows_checks_and_lineage(tmp_path):
    paths = [replayed(tmp_path, name) for name in ("north", "south")]
    with dagster_ui(command("ui", *paths), tmp_path / "log") as url, browser_page() as page:
        runs = click_backfill(page, url, "evolve", partitions=6)

        page.goto(url + asset_url("committed_harness", "north", 1))
        page.get_by_text("parent batch", exact=True).wait_for()
        picture(page, "commit")
        page.goto(f"{url}/assets/candidate_harnesses?view=checks")
        page.get_by_text("does_not_embed_batch").first.wait_for()
        picture(page, "checks")
        page.goto(f"{url}/assets/judge_verdicts?view=lineage&lineageScope=neighbors")
        page.get_by_text("committed_harness").first.wait_for()
        picture(page, "lineage")

    assert [run["status"] for run in runs] == ["SUCCESS"] * 6
    for name, path in zip(("north", "south"), paths, strict=True):
        own = [run for run in runs if run["tags"]["dagster/partition/experiment"] == name]
        assert [int(run["tags"]["dagster/partition/batch"]) for run in own] == [0, 1, 2]
        assert all(a["endTime"] <= b["startTime"] for a, b in pairwise(own))
        assert tthe("audit", path)["batches"] == 3
    assert commits(tthe("run", paths[0])) == commits(tthe("run", paths[1]))

    plain = [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml"]
    with dagster_ui(plain, tmp_path / "plain.log", cwd=ROOT) as url:
        shown = graphql(url, RUNS)["runsOrError"]["results"]
    assert sorted(run["startTime"] for run in shown) == [run["startTime"] for run in runs]
