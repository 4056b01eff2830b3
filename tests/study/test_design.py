from pathlib import Path

import pytest

from tests.support.quiz import write_quiz
from tests.support.running import tthe
from tthe.errors import BadInput
from tthe.experiment_file import load_experiment
from tthe.study.design import design

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))


@pytest.fixture
def quiz(tmp_path):
    return write_quiz(tmp_path, "http://127.0.0.1:9")


def designed(path, *overrides, **options):
    return design(lambda more: load_experiment(path, [*overrides, *more]), options)


def test_a_grid_is_crossed_and_other_ablations_stand_alone(quiz):
    found = designed(
        quiz,
        "seed=7",
        seeds=2,
        grid=["search.rounds=1,2", "search.branches=1, 3"],
        ablate=['search.stances=audit,["repair","audit"]', "preset=paper search.probes=false"],
    )
    runs = found.evolved + found.ablations
    assert len({run.name for run in runs}) == 16
    assert [run.seed for run in runs] == [7, 8] * 8
    assert {(run.budget.account, run.tasks.shuffle) for run in runs} == {("trial.study", True)}
    *grid, audit, mixed, paper = found.ablations[::2]
    assert [(r.search.rounds, r.search.branches) for r in grid] == [(1, 1), (1, 3), (2, 1), (2, 3)]
    assert (audit.search.stances, mixed.search.stances) == (["audit"], ["repair", "audit"])
    assert (paper.judge.kind, paper.search.probes) == ("agentic", False)


def test_an_ablation_of_the_model_keeps_the_grader(quiz):
    (run,) = designed(quiz, seeds=1, ablate=["model.name=other"]).ablations
    assert (run.model.name, run.model.grader.name) == ("other", "scripted")


def test_a_key_goes_with_its_endpoint_in_a_transfer(quiz):
    def other(**transfer):
        return designed(quiz, "model.api_key_env=MINE", transfer=transfer).frozen[0].model

    assert other(name="b").api_key_env == "MINE"
    assert other(name="b", base_url="http://127.0.0.1:10").api_key_env is None
    with pytest.raises(BadInput, match=r"study\.transfer\.api_key_env"):
        designed(quiz, transfer={"name": "b", "base_url": "http://127.0.0.1:10"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--seeds", 0], "study.seeds"),
        (["--controls", "vote"], "vote-tokens"),
        (["--grid", "search.round=1,2"], "did you mean `search.rounds`"),
        (["--grid", "search.rounds"], "section.key=value"),
        (["--grid", "search.rounds=1", "--grid", "search.rounds=2"], "twice"),
        (["--ablate", "search.rounds=many"], "search.rounds"),
        (["--ablate", "budget.tokens=1,2"], "whole study"),
        (["--seeds", 100, "--grid", "search.rounds=1,2,3,4,5"], "600 runs"),
        (["--held-out", 0.95], "none to evolve on"),
        (["--set", "study.transfer.nmae=b"], "did you mean `study.transfer.name`"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(quiz, options, cause):
    assert cause in tthe("study", quiz, *options, code=2)["error"]


def test_an_estimate_needs_no_key_and_grows_with_the_seeds(quiz, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    one, two = (
        tthe(
            "study",
            quiz,
            "--dry-run",
            "--seeds",
            n,
            "--ablate",
            "search.branches=4",
            "--held-out",
            0.5,
        )
        for n in (1, 2)
    )
    assert two["tokens"] == pytest.approx(2 * one["tokens"], abs=10)
    assert one["parts"]["search.branches=4"] > one["parts"]["evolved"] > one["parts"]["frozen"] > 0


def test_the_examples_expand_and_cover_every_domain():
    designs = {path.stem: designed(path) for path in EXAMPLES}
    assert len({found.base.domain for found in designs.values()}) == 5
    assert all(found.base.tasks.ids and found.base.preset == "paper" for found in designs.values())
    assert len(designs["bird-ablations"].ablations) == 3 * 18
