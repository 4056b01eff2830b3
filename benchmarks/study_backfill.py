"""A registered study, run as one backfill by the daemon that `tthe ui` starts.

    python -m benchmarks.study_backfill

It launches the backfill through the GraphQL API that the UI uses. The model is scripted.
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.support.quiz import model, rarely_right, write_quiz
from tests.support.running import command, tthe
from tests.support.scripted.server import ScriptedServer
from tests.support.ui import dagster_ui, graphql, until
from tthe.assets.partitions import partition_key
from tthe.cli.study import study_text
from tthe.home import Home
from tthe.store.store import Store
from tthe.study.result import TOLERANCE, study_result

OPTIONS = ("--controls", "vote-tokens,judge-tokens", "--held-out", 0.2)
REPOSITORY = "{ assetNodes { repository { name location { name } } } }"
LAUNCH = """mutation ($backfill: LaunchBackfillParams!) {
  launchPartitionBackfill(backfillParams: $backfill) {
    ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message } } }"""
STATUS = """query ($id: String!) {
  partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status runs { status } } }
}"""


def backfill(url, experiments, batches):
    found = graphql(url, REPOSITORY)["assetNodes"][0]["repository"]
    where = {"repositoryName": found["name"], "repositoryLocationName": found["location"]["name"]}
    request = {
        "selector": {"partitionSetName": "study_partition_set", "repositorySelector": where},
        "partitionNames": [partition_key(name, b) for b in range(batches) for name in experiments],
        "fromFailure": False,
    }
    launched = graphql(url, LAUNCH, backfill=request)["launchPartitionBackfill"]
    print(launched, flush=True)

    def ended():
        state = graphql(url, STATUS, id=launched["backfillId"])["partitionBackfillOrError"]
        return state["status"] != "REQUESTED" and state

    return until(ended, seconds=1800)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedServer(model(guess=rarely_right)) as server,
    ):
        os.environ.update(TTHE_HOME=f"{folder}/home", ANTHROPIC_API_KEY="dummy-key-for-tests")
        path = write_quiz(Path(folder), server.url, tasks=5)
        experiments = tthe("study", path, *OPTIONS, "--register")["experiments"]
        print(f"registered {experiments} with {len(server.requests)} requests", flush=True)
        with dagster_ui(command("ui"), Path(folder) / "ui.log") as url:
            print(backfill(url, experiments, batches=2), flush=True)
        result, sent = (
            study_result(Store(Home.from_environment().store), "trial"),
            len(server.requests),
        )
        print(study_text(result), flush=True)
        again = tthe("study", path, *OPTIONS)
    tokens = {arm.name: arm.tokens for arm in result.arms}
    ratios = [tokens[name] / tokens["evolved"] for name in ("vote-tokens", "judge-tokens")]
    checks = {
        "every arm finished": result.finished,
        f"tokens matched: {ratios}": all(abs(ratio - 1) <= TOLERANCE for ratio in ratios),
        "`tthe study` then gives the same result": again == result.model_dump(),
        "and sends nothing": len(server.requests) == sent,
    }
    for check, passed in checks.items():
        print("ok    " if passed else "FAILED", check)
    return not all(checks.values())


if __name__ == "__main__":
    sys.exit(main())
