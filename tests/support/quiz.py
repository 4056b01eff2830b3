"""A scripted model for studies: task n asks for item n, and the right answer is `SELECT n`."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import count

from tests.support.running import write_experiment
from tests.support.scripted.agents import (
    opening,
    parent_source,
    responder,
    rule,
    submit,
)
from tests.support.scripted.server import text_of
from tthe.models.sender import Sender

LESSON = "Items are numbered from zero."
ITEM = re.compile(r"Which number has item (\d+)")
DRAW = re.compile(r"Draw (\d+)$")
# A long system prompt makes a solve dear, so that few draws match evolution's tokens.
SEED = '''"""Ask once."""

SYSTEM = "Answer with one SQL query." + " Take care." * 300


def solve(task, ctx):
    return ctx.extract_code(ctx.llm(task.prompt, system=SYSTEM))
'''


def write_tasks(folder, tasks, gold=lambda n: f"SELECT {n}", group=lambda n: None):
    rows = [
        {
            "id": f"q{n}",
            "question": f"Which number has item {n}?",
            "sql": gold(n),
            "group": group(n),
        }
        for n in range(tasks)
    ]
    (folder / "tasks.json").write_text(json.dumps(rows))


def write_quiz(folder, url, tasks=4, **more):
    with closing(sqlite3.connect(folder / "quiz.sqlite")) as database:
        database.execute("CREATE TABLE IF NOT EXISTS items (n INTEGER)")
    write_tasks(folder, tasks)
    (folder / "seed.py").write_text(SEED)
    table = {
        "domain": "sql",
        "harness": "seed.py",
        "tasks": {"path": "tasks.json", "databases": "quiz.sqlite"},
        "judge": {"recheck": 0},
    }
    return write_experiment(folder, table, url, **more)


def item_of(request):
    found = ITEM.search(text_of(request))
    return int(found[1]) if found else None


def tip(item):
    """A note that helps on one task alone, and that no gate can tell from a general one."""
    return f"Mind note {chr(ord('a') + item)}."


def model(overfits=False, guess=lambda item, nth: -1):
    """Without help, the nth request about an item, or its draw n, gets `guess(item, nth)`."""
    asked = {}

    def solver(request):
        item, system = item_of(request), request["system"]
        if item is None:
            return "It returns a number."
        knows = LESSON in system or tip(item) in system
        if knows:
            return f"```sql\nSELECT {item}\n```"
        told = DRAW.search(system)
        nth = int(told[1]) if told else next(asked.setdefault(item, count()))
        return f"```sql\nSELECT {guess(item, nth)}\n```"

    def proposer(request):
        items = sorted(set(map(int, ITEM.findall(opening(request)))))
        note = " ".join(map(tip, items)) if overfits else LESSON
        return submit(parent_source(request).replace('SYSTEM = "', f'SYSTEM = "{note} ', 1))

    def adjudicator(request):
        return rule(request, lambda shown: f"SELECT {item_of(request)}\n" in shown)

    case = type("Case", (), {"solver": solver})
    return responder(case, proposer=proposer, adjudicator=adjudicator)


def tell_draws(monkeypatch):
    """Equal requests arrive in any order, so the server is told which draw each one is."""
    send = Sender.send

    def telling(self, order):
        call = order.call
        if call.role == "solver":
            request = replace(call.request, system=f"{call.request.system} Draw {call.draw}")
            order = replace(order, call=replace(call, request=request))
        return send(self, order)

    monkeypatch.setattr(Sender, "send", telling)


def rarely_right(item, nth):
    """Right once in three, and wrong in the same way otherwise: a vote loses, a judge wins."""
    return item if nth % 3 == 1 else -1


def arms(result):
    return {arm["name"]: arm for arm in result["arms"]}


def solves_by_item(requests):
    """How often the seed harness's own request was sent."""
    return Counter(item_of(r) for r in requests if r["system"].startswith("Answer with one"))
