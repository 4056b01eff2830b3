"""Expanding one experiment into a study's runs and arms."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.experiment.models import ModelSettings
from tthe.experiment.study import StudySettings
from tthe.experiment_file import merged, validated
from tthe.models.roles import OF_A_SERVER, endpoint_of
from tthe.study.plan import EVOLVED, SEED, Arm, Frozen, Plan
from tthe.util.values import digest

Loader = Callable[[Sequence[str]], Experiment]
"""The experiment under further `--set` overrides, so that presets and defaults apply as ever."""

MOST_RUNS = 500
LONGEST_NAME = 40
SHARED = re.compile(r"(name|seed|budget|study)(\.|$)|model\.concurrency$")
TEACHERS = {"teacher", "proposer", "judge", "grader"}
CHOSEN_BY = {"vote": "outcome vote", "judge": "the judge"}
MATCHED_TO = {"tokens": "total cost", "executions": "1+GR executions"}
SINGLE_DRAWS = {
    "teacher": "The seed harness, with the proposers' model as its solver.",
    "examples": "The seed harness, shown the nearest cases of earlier batches.",
}


@dataclass(frozen=True)
class Design:
    base: Experiment
    plan: Plan
    evolved: list[Experiment]
    """One for each seed. These runs also give the answers of the controls and frozen arms."""
    ablations: list[Experiment]
    frozen: list[Frozen]


def design(load: Loader, options: Mapping[str, Any]) -> Design:
    """`options` win over the experiment's own `[study]`."""
    base = load([])
    table = merged(base.study.model_dump(), options)
    study = validated(StudySettings, table, base.folder, "The study", prefix="study.")
    base = base.model_copy(update={"study": study})
    if len(base.name) > LONGEST_NAME:
        raise BadInput(f"A study's runs are named after it: keep `name` to {LONGEST_NAME} letters.")
    seeds = [base.seed + offset for offset in range(base.study.seeds)]
    evolved = _runs(load, base, seeds, ())
    ablations = {" ".join(p): _runs(load, base, seeds, p) for p in _points(base.study)}
    frozen = list(_frozen(base))
    names = [run.name for run in evolved]
    arms = [
        *_main_arms(base, names),
        *(
            Arm(
                name=name,
                kind="ablation",
                description=f"Evolution with {name}.",
                experiments=[run.name for run in runs],
                baselines=[EVOLVED, SEED],
            )
            for name, runs in ablations.items()
        ),
        *(_frozen_arm(base, item, names) for item in frozen),
    ]
    plan = Plan(name=base.name, seeds=seeds, arms=arms)
    return Design(base, plan, evolved, [run for runs in ablations.values() for run in runs], frozen)


def _runs(
    load: Loader, base: Experiment, seeds: Sequence[int], point: Sequence[str]
) -> list[Experiment]:
    # A reply's key holds the seed and not the name, so runs share replies just within a seed.
    account = base.budget.account or f"{base.name}.study"
    # Left unset, the grader would change with an ablation's model, and the scores with it.
    grader = f"model.grader.name={endpoint_of(base.model, 'grader').name}"
    varied = load(["tasks.shuffle=true", f"budget.account={account}", grader, *point])
    stem = base.name
    if base.study.held_out:
        stem += f".heldout{100 * base.study.held_out:.3g}"
    if point:
        words = re.sub(r"[^A-Za-z0-9_]+", "-", " ".join(re.sub(r"^\w+\.", "", p) for p in point))
        stem += f".{words[:20].strip('-')}-{digest(point)[:6]}"
    return [
        varied.model_copy(update={"name": f"{stem}.seed{seed}", "seed": seed, "study": base.study})
        for seed in seeds
    ]


def _points(study: StudySettings) -> list[tuple[str, ...]]:
    """Each ablation, as its overrides."""
    grids = [list(_axes(entries)) for entries in (study.grid, *([e] for e in study.ablate))]
    count = study.seeds * (1 + sum(prod(map(len, axes)) for axes in grids if axes))
    if count > MOST_RUNS:
        raise BadInput(f"This study has {count:,} runs, and the most is {MOST_RUNS}.")
    return list(dict.fromkeys(point for axes in grids if axes for point in product(*axes)))


def _axes(entries: Sequence[str]) -> Iterator[list[str]]:
    seen = set()
    for axis in (part for entry in entries for part in re.split(r"\s+(?=[\w.]+=)", entry.strip())):
        key, _, listed = map(str.strip, axis.partition("="))
        # A comma within brackets belongs to its list or table.
        values = re.findall(r"\[[^\]]*\]|\{[^}]*\}|[^,\s][^,]*", listed)
        if not values:
            raise BadInput(f"`{axis}`: write an ablation as section.key=value,value")
        if SHARED.match(key):
            raise BadInput(f"`{key}` belongs to the whole study, so an ablation cannot vary it.")
        if key in seen:
            raise BadInput(f"`{key}` is in one grid twice. List its values as {key}=a,b")
        seen.add(key)
        yield [f"{key}={value.strip()}" for value in values]


def _main_arms(base: Experiment, runs: list[str]) -> Iterator[Arm]:
    controls = list(dict.fromkeys(base.study.controls))
    yield Arm(
        name=SEED, kind="seed", description="The seed harness.", experiments=runs, baselines=[]
    )
    yield Arm(
        name=EVOLVED,
        kind="evolved",
        description="Each batch's incoming harness, which never saw it.",
        experiments=runs,
        baselines=[SEED, *controls],
    )
    for control in controls:
        chooser, _, matched = control.partition("-")
        description = SINGLE_DRAWS.get(control) or (
            f"The seed harness's best of N by {CHOSEN_BY[chooser]}, "
            f"with N matched to the evolved arm's {MATCHED_TO[matched]}."
        )
        yield Arm(
            name=control,
            kind="control",
            description=description,
            experiments=runs,
            baselines=[SEED],
        )


def _frozen(base: Experiment) -> Iterator[Frozen]:
    models = {"held-out": base.model} if base.study.held_out else {}
    if base.study.transfer:
        models["transfer"] = _other_model(base)
    for arm, model in models.items():
        yield Frozen(arm=f"{arm}-seed", harness="seed", model=model)
        yield Frozen(arm=arm, harness="final", model=model)


def _other_model(base: Experiment) -> ModelSettings:
    own, given = base.model.model_dump(exclude={"name", "prices", *TEACHERS}), base.study.transfer
    # One endpoint's key must not be sent to another.
    if any(given.get(key, own[key]) != own[key] for key in ("provider", "base_url")):
        own = {key: value for key, value in own.items() if key not in (*OF_A_SERVER, "recording")}
        same_default = given.get("provider", base.model.provider) == base.model.provider
        if same_default and not base.model.api_key_env and "api_key_env" not in given:
            raise BadInput("The transfer has another address: set `study.transfer.api_key_env`.")
    table = {**own, **given, "concurrency": base.model.concurrency}
    return validated(ModelSettings, table, base.folder, "The transfer", prefix="study.transfer.")


def _frozen_arm(base: Experiment, frozen: Frozen, runs: list[str]) -> Arm:
    unseen, final = base.study.held_out > 0, frozen.harness == "final"
    tasks = "the held-out tasks" if unseen else "the tasks that evolution saw"
    return Arm(
        name=frozen.arm,
        kind="frozen",
        description=f"The {frozen.harness} harness, frozen, with {frozen.model.name} on {tasks}.",
        experiments=runs,
        baselines=[f"{frozen.arm}-seed"] * final,
        tested=unseen,
    )
