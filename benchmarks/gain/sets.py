"""The three sets as experiments. Their tasks come from $TTHE_REFERENCE_DATA."""

import json
import os
from collections import defaultdict
from pathlib import Path

import tomlkit

from tthe.domains import domain_class
from tthe.domains.loading import load_tasks
from tthe.experiment_file import load_experiment
from tthe.harness.files import EXAMPLES, Harness
from tthe.runs.session import open_session

SETS = ("intents", "restaurants", "spider")
KEPT = Path(__file__).with_name("evolved")
CASES = "cases.jsonl"
FEW_VALUES = 8
INSTRUCTIONS = {
    "intents": "Give the intent of the bank customer's message.",
    "restaurants": "Give the record of the place described, with only the fields that it states.",
}


def data():
    return Path(os.environ["TTHE_REFERENCE_DATA"]).resolve()


def tasks(name, part):
    """The `[tasks]` of the stream or of the test set."""
    if name != "spider":
        return {"path": str(data() / "text" / f"{name}_{part}.jsonl")}
    files = {"path": "dev.json", "databases": "database", "ids": f"gain_{part}.json"}
    return {key: str(data() / "spider" / file) for key, file in files.items()}


def rows(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def write_rows(path, items):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in items), "utf-8")


def _schema():
    """What the records' owner would know: the fields, and the values of those that have few."""
    values = defaultdict(set)
    for row in rows(tasks("restaurants", "stream")["path"]):
        for field, value in json.loads(row["gold"]).items():
            values[field].add(value)
    fields = {
        field: {"enum": sorted(seen)} if len(seen) <= FEW_VALUES else {"type": "string"}
        for field, seen in values.items()
    }
    return {"type": "object", "properties": fields, "additionalProperties": False}


def write_experiment(name, folder, solver):
    table = {"name": name, "domain": "sql" if name == "spider" else "text", "harness": "seed"}
    model = {"provider": "openai", "name": "smollm2-" + ("1.7b" if name == "spider" else "360m")}
    model |= {"base_url": solver, "max_tokens": 32 if name == "intents" else 200, "concurrency": 4}
    table |= {"tasks": tasks(name, "stream"), "model": model}
    seed = domain_class(table["domain"], folder).seed_harness
    Harness.of(seed).write(folder / "seed")
    if name == "intents":
        labels = str(data() / "text" / "intents_labels.txt")
        table["options"] = {"instructions": INSTRUCTIONS[name], "labels": labels}
    elif name == "restaurants":
        (folder / "schema.json").write_text(json.dumps(_schema(), ensure_ascii=False), "utf-8")
        table["options"] = {"instructions": INSTRUCTIONS[name], "schema": "schema.json"}
    (folder / "experiment.toml").write_text(tomlkit.dumps(table), encoding="utf-8")


def unpack(name, folder, solver):
    """The experiment, the seed, and the kept harness with its examples' text put back."""
    write_experiment(name, folder, solver)
    kept = Harness.read(KEPT / name)
    if CASES in kept.files:
        with open_session(load_experiment(folder)) as session:
            by_id = {task.id: task for task in load_tasks(session.domain)}
        lines = [
            {"task_id": t.id, "group": t.group, "prompt": t.text, "answer": case["answer"]}
            for case in rows(KEPT / name / CASES)
            for t in [by_id[case["task_id"]]]
        ]
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        kept = kept.edited({CASES: None, EXAMPLES: text})
    kept.write(folder / "evolved")


def keep(name, folder):
    """The reverse: the evolved harness into the repository, without any task's text."""
    evolved = Harness.read(folder / "evolved")
    Harness(evolved.code).write(KEPT / name)
    if EXAMPLES in evolved.files:
        examples = rows(folder / "evolved" / EXAMPLES)
        write_rows(
            KEPT / name / CASES, ({k: e[k] for k in ("task_id", "answer")} for e in examples)
        )
