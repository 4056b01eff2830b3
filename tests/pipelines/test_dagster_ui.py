"""The Dagster UI in a real browser. With TTHE_SCREENSHOTS set to a folder, pictures are kept."""

import os
from itertools import pairwise
from pathlib import Path

import dagster as dg
import httpx2
import pytest

from tests.support import parcels
from tests.support.running import command, tthe
from tests.support.scripted.server import ScriptedServer
from tests.support.ui import (
    BACKFILLS,
    browser_page,
    click_backfill,
    dagster_ui,
    follow,
    graphql,
    until,
)
from tthe.assets.partitions import asset_url, parse_key
from tthe.home import Home
from tthe.pipelines.instance import open_instance

SMALL = {"search": {"batch_size": 2, "branches": 1, "rounds": 1}, "judge": {"strictness": 0}}


def experiment(folder, url, name, tasks):
    (folder / name).mkdir()
    return parcels.experiment(folder / name, url, parcels.harness(0), tasks, name=name, **SMALL)


def partition_with_a_verdict():
    """A run that finds the other unfinished may still be the one that ends last."""
    with open_instance(Home.from_environment()) as instance:
        records = instance.fetch_materializations(dg.AssetKey("study_verdict"), limit=2).records
    said = {r.asset_materialization.metadata["verdict"].value: r.partition_key for r in records}
    return parse_key(said["cannot tell yet"])


def picture(page, name):
    if folder := os.environ.get("TTHE_SCREENSHOTS"):
        page.wait_for_timeout(3000)
        page.screenshot(path=Path(folder, f"{name}.png"))


@pytest.mark.browser
def test_backfills_end_green_a_score_leads_to_the_seed_and_a_study_to_its_verdict(tmp_path):
    with ScriptedServer(parcels.model()) as server:
        sizes = {"north": 6, "south": 4, "trial": 2}
        *paths, study = (experiment(tmp_path, server.url, *item) for item in sizes.items())
        with dagster_ui(command("ui", *paths), tmp_path / "log") as url, browser_page() as page:
            runs = click_backfill(page, url, None, partitions=5)
            tthe("study", study, "--seeds", 2, "--controls", "none", "--register")
            runs += click_backfill(page, url, "study", partitions=2, which="Missing")

            page.goto(f"{url}/assets/judge_verdicts?view=checks")
            page.get_by_text("no_gold_upstream").first.wait_for()
            picture(page, "dagster-checks")

            page.goto(url + asset_url("gold_scores", "north", 2))
            for label, asset, batch in [
                ("from committed_harness", "committed_harness", 2),
                ("started from the commit", "committed_harness", 0),
                ("from judge_verdicts", "judge_verdicts", 0),
                ("from candidate_harnesses", "candidate_harnesses", 0),
                ("started from the seed", "incoming_harness", 0),
            ]:
                page = follow(page, label)
                page.get_by_text(f"/{asset}/experiment=north/batch={batch:05}/").wait_for()

            page.goto(url + asset_url("study_verdict", *partition_with_a_verdict()))
            page.get_by_text("cannot tell yet", exact=True).wait_for()
            page = follow(page, "report")
            page.get_by_text("trial").first.wait_for()
            with httpx2.Client(trust_env=False) as client:
                assert client.get(page.url, headers={"Host": "example.com"}).status_code == 403
                assert client.get(f"{page.url}.toml").status_code == 404

            def states():
                found = graphql(url, BACKFILLS)["partitionBackfillsOrError"]["results"]
                return found[-1]["status"] != "REQUESTED" and found[-1]["status"]

            assert until(states) == "COMPLETED_SUCCESS"

    assert [run["status"] for run in runs] == ["SUCCESS"] * 7
    for name, batches in (("north", 3), ("south", 2)):
        own = [run for run in runs if run["tags"]["tthe/experiment"] == name]
        keys = [run["tags"]["dagster/partition"] for run in own]
        assert keys == [f"{name}/{batch:05}" for batch in range(batches)]
        assert all(a["endTime"] <= b["startTime"] for a, b in pairwise(own))
    assert "DEBUG" not in (tmp_path / "log").read_text()
