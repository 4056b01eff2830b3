"""An unlabelled run whose harness learns one sentence a batch. Its model is scripted.

Task n asks for item n, and the right answer is `SELECT n`. Each lesson mends a third of the tasks.
"""

import json
import re
import sqlite3
from contextlib import closing

from tests.support.running import write_experiment
from tests.support.scripted.agents import parent_source, responder, rule, submit
from tests.support.scripted.server import text_of

LESSONS = ["Count from zero.", "Trust every number given.", "Never round anything."]
ITEM = re.compile(r"number has item (\d+)")
SEED = """SYSTEM = "Answer with one SQL query."


def solve(task, ctx):
    return ctx.extract_code(ctx.llm(task.prompt, system=SYSTEM))
"""


def question(item):
    return f"Which number has item {item}?"


def write_tasks(path, items, ask=question, gold=False):
    rows = [{"id": f"q{n}", "question": ask(n)} for n in items]
    if gold:
        rows = [{**row, "sql": f"SELECT {n}"} for row, n in zip(rows, items, strict=True)]
    path.write_text(json.dumps(rows))
    return path


def write_lessons(folder, url, count=24, ask=question, **more):
    with closing(sqlite3.connect(folder / "items.sqlite")) as database:
        database.execute("CREATE TABLE IF NOT EXISTS items (n INTEGER)")
    write_tasks(folder / "tasks.json", range(count), ask)
    (folder / "seed.py").write_text(SEED)
    table = {
        "domain": "sql",
        "harness": "seed.py",
        "tasks": {"path": "tasks.json", "databases": "items.sqlite"},
        "search": {"batch_size": 9, "branches": 1, "rounds": 1},
    }
    return write_experiment(folder, table, url, **more)


def item_of(request):
    found = ITEM.search(text_of(request))
    return int(found[1]) if found else None


def _solver(request):
    if (item := item_of(request)) is None:
        return "It returns a number."
    return f"```sql\nSELECT {item if LESSONS[item % 3] in request['system'] else -1}\n```"


def _proposer(request):
    source = parent_source(request)
    lesson = next((lesson for lesson in LESSONS if lesson not in source), "")
    return submit(source.replace('."\n', f'. {lesson}"\n', 1), f"Changed: It is told: {lesson}")


def _adjudicator(request):
    return rule(request, lambda shown: f"SELECT {item_of(request)}\n" in shown)


def model(**roles):
    case = type("Case", (), {"solver": _solver})
    return responder(case, **{"proposer": _proposer, "adjudicator": _adjudicator, **roles})
