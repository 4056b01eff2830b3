"""What the evolved harness on `intents` is held against: examples alone, and GEPA."""

import json

from benchmarks.gain import sets
from tthe.domains.loading import load_tasks
from tthe.evolution.observe import read_trace, run_harness
from tthe.evolution.propose.setting import setting
from tthe.experiment_file import load_experiment
from tthe.harness.files import EXAMPLES, MAIN, Harness
from tthe.harness.stored import put_harness
from tthe.models.types import Call, Request
from tthe.runs.session import open_session
from tthe.util.templates import render

NEAREST = """

once = solve


def solve(task, ctx):
    turns = [text for e in ctx.examples(4)[::-1] for text in (e.prompt, e.answer)] + [task.prompt]
    roles = ["user", "assistant"] * len(turns)
    task.fields["messages"] = [{"role": r, "content": text} for r, text in zip(roles, turns)]
    return once(task, ctx)
"""
VALIDATION_TASKS = 40
METRIC_CALLS = 400


def write_nearest(folder):
    """The seed, shown the four nearest cases and not evolved."""
    seed, evolved = Harness.read(folder / "seed").files[MAIN], Harness.read(folder / "evolved")
    Harness({MAIN: seed + NEAREST, EXAMPLES: evolved.files[EXAMPLES]}).write(folder / "nearest")


def run_gepa(folder, overrides):
    """GEPA at its defaults, with the true labels, and with our proposers' account of the API."""
    from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

    gold = {row["id"]: row["gold"] for row in sets.rows(sets.tasks("intents", "stream")["path"])}
    usage = []
    with open_session(load_experiment(folder, overrides)) as session:
        tasks = load_tasks(session.domain)

        def evaluate(candidate, example):
            key = put_harness(session.store, Harness.of(candidate))
            solve, right = run_harness(session, key, example), gold[example.id]
            events = read_trace(session.store, solve.trace).events
            replies = json.dumps([event["reply"] for event in events if event["kind"] == "llm"])
            seen = {"Task": example.prompt, "Replies": replies, "Answer": solve.answer}
            return float(solve.answer == right), seen | {"Error": solve.detail, "Label": right}

        def reflect(prompt):
            reply = session.model.ask(Call("proposer", Request.of(prompt), repeat=len(usage)))
            usage.append(reply.usage)
            return reply.text

        result = optimize_anything(
            session.seed.files[MAIN],
            evaluator=evaluate,
            dataset=tasks[:-VALIDATION_TASKS],
            valset=tasks[-VALIDATION_TASKS:],
            objective=f"The most right answers on new tasks, with {session.experiment.model.name}.",
            background=render("evolution/propose/prompts/harness.md", **setting(session, tasks[0])),
            config=GEPAConfig(
                engine=EngineConfig(max_metric_calls=METRIC_CALLS, max_workers=4),
                reflection=ReflectionConfig(reflection_lm=reflect),
            ),
        )
    Harness.of(result.best_candidate).write(folder / "gepa")
    print(f"GEPA: {len(usage)} reflections, {sum(u.tokens for u in usage):,} teacher tokens")
