"""What a study is likely to use, worked out without calling the model."""

from tthe.domains.loading import load_tasks
from tthe.evolution.estimate import estimate
from tthe.experiment import Experiment
from tthe.runs.session import Notify, open_session
from tthe.study.design import Design

WITH_EXAMPLES = 2
"""A guess at how much longer four examples make a solve."""


def estimate_study(design: Design, notify: Notify) -> dict[str, int]:
    """Tokens by part, over all seeds. Controls share their draws, so the dearest one counts."""
    study, search, seeds = design.base.study, design.base.search, len(design.plan.seeds)
    evolving = seeds * (1 - study.held_out)
    roles = _tokens(design.evolved[0], notify)
    parts = {"evolved": evolving * sum(roles.values())}
    if any(control.endswith("-tokens") for control in study.controls):
        parts["controls"] = parts["evolved"]
    elif any(control.endswith("-executions") for control in study.controls):
        parts["controls"] = evolving * roles["solver"]
    one_pass = roles["solver"] / (2 + search.branches * search.rounds)
    if "teacher" in study.controls:
        parts["teacher"] = evolving * one_pass
    if "examples" in study.controls:
        parts["examples"] = evolving * one_pass * WITH_EXAMPLES
    ablations = [arm.name for arm in design.plan.arms if arm.kind == "ablation"]
    for name, run in zip(ablations, design.ablations[::seeds], strict=True):
        parts[name] = evolving * sum(_tokens(run, notify).values())
    if design.frozen:
        parts["frozen"] = seeds * len(design.frozen) * (study.held_out or 1) * one_pass
    return {part: round(tokens) for part, tokens in parts.items()}


def _tokens(run: Experiment, notify: Notify) -> dict[str, int]:
    with open_session(run, notify=notify) as session:
        needs = estimate(session, load_tasks(session.domain))
    return {role: need.input_tokens + need.output_tokens for role, need in needs.items()}
