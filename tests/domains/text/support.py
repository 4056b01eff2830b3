"""A text domain over files that a test writes."""

import json

from tthe.domains.text.domain import TextDomain
from tthe.experiment_file import build_experiment
from tthe.tasks.types import Task

TASK = Task("t", "Where is the shop?")


def text_domain(folder, rows=({"prompt": TASK.prompt},), settings=None, **options):
    (folder / "tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    if "schema" in options:
        (folder / "schema.json").write_text(json.dumps(options["schema"]))
        options["schema"] = "schema.json"
    table = {"name": "any", "domain": "text", "tasks": {"path": "tasks.jsonl"}, **(settings or {})}
    experiment = build_experiment({**table, "model": {"name": "x"}, "options": options}, folder)
    return TextDomain(experiment, sandbox=None)
