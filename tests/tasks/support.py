"""Loading task files as a domain with the default columns does."""

import csv
import io

from tthe.domains.base import Domain
from tthe.domains.loading import chosen_records, load_tasks
from tthe.experiment_file import build_experiment

TABLE = [
    ["id", "question", "answer"],
    ["007", "How many orders came from Málaga, Spain?", "none; so far"],
    ["12", 'Who bought "Deluxe"\nkits?', "Zoë"],
    ["13", "NULL", "NA"],
]
EXPECTED = [tuple(row) for row in TABLE[1:]]
OBJECTS = [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]


def domain_of(path, kind=Domain, seed=0, **settings):
    tasks = {"path": str(path), **settings}
    table = {"name": "any", "domain": "sql", "seed": seed, "tasks": tasks, "model": {"name": "x"}}
    return kind(build_experiment(table, path.parent), sandbox=None)


def loaded(path, **settings):
    """Each task's id, prompt and gold."""
    domain = domain_of(path, **settings)
    pairs = zip(load_tasks(domain), chosen_records(domain), strict=True)
    return [(task.id, task.prompt, record.values.get("gold")) for task, record in pairs]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
