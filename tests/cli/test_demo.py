import json
from pathlib import Path

from tests.support.running import tthe
from tthe.cli.demo import DEMO, RECORDING


def test_the_demo_replays_its_recorded_run_with_no_key(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = tthe("demo")
    right = {kind: round(40 * score) for kind, score in result["scores"].items()}
    assert right == {"seed": 0, "prequential": 29, "transductive": 39, "adjudicated": 39}
    assert Path(result["harness"]).exists()
    assert "model-written" in result["notes"][-1]
    ratio = tthe("run", DEMO, "--dry-run")["tokens"] / sum(result["tokens"].values())
    assert 1 / 1.5 < ratio < 1.5
    compared = tthe("compare", "demo")
    assert compared["advice"] == "ship"
    assert {change["preferred"] for change in compared["changed"]} <= {"after", "neither"}


def test_a_request_with_no_recorded_reply_is_an_error(tmp_path):
    lines = RECORDING.read_text().splitlines()
    kept = [line for line in lines if json.loads(line)["role"] != "proposer"]
    (tmp_path / "cut.jsonl").write_text("\n".join(kept))
    result = tthe("demo", "--set", f"model.recording={tmp_path / 'cut.jsonl'}", code=2)
    assert "no recorded reply to this proposer request: batch0/propose/" in result["error"]

    # The solves that the first recording answered must not stand in for another's.
    (tmp_path / "cut.jsonl").write_text(next(line for line in lines if '"role":"judge"' in line))
    result = tthe("demo", "--set", f"model.recording={tmp_path / 'cut.jsonl'}", code=2)
    assert "no recorded reply to this solver request" in result["error"]
