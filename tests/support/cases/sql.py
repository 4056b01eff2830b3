"""The SQL domain's entry in the parametrized suite."""

import json
import sqlite3
from contextlib import closing

from tests.support.scripted.server import text_of

MARKS = []

SCRIPT = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, city TEXT, status TEXT, total REAL);
INSERT INTO orders VALUES
    (1, 'Oslo', 'S', 120.5), (2, 'Lima', 'S', 310.25), (3, 'Oslo', 'C', 75), (4, 'Pune', 'P', 40);
"""
HINT = "Statuses are stored as one capital letter."

# Question: the right query, and what the solver writes without the hint.
QUERIES = {
    "How many orders are there?": ["SELECT count(*) FROM orders"] * 2,
    "What is the total of the shipped orders?": [
        "SELECT sum(total) FROM orders WHERE status = 'S'",
        "SELECT sum(total) FROM orders WHERE status = 'shipped'",
    ],
    "Which city has a pending order?": [
        "SELECT city FROM orders WHERE status = 'P'",
        "SELECT city FROM orders WHERE status = 'pending'",
    ],
    "Which city has a cancelled order?": [
        "SELECT city FROM orders WHERE status = 'C'",
        "SELECT city FROM orders WHERE status = 'cancelled'",
    ],
}


def experiment(folder, labels):
    (folder / "shop.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        database.executescript(SCRIPT)
    gold = [right for right, _ in QUERIES.values()]
    gold = {"true": gold, "scrambled": gold[1:] + gold[:1], "absent": []}[labels]
    rows = [{"id": f"q{n}", "question": question} for n, question in enumerate(QUERIES)]
    for row, query in zip(rows, gold, strict=False):
        row["sql"] = query
    (folder / "tasks.json").write_text(json.dumps(rows))
    tasks = {"path": str(folder / "tasks.json"), "databases": str(folder / "shop.sqlite")}
    return {"domain": "sql", "tasks": tasks}


def solver(request):
    text = text_of(request)
    for question, (right, naive) in QUERIES.items():
        if question in text:
            return f"```sql\n{right if HINT in text else naive}\n```"
    return "It returns a figure or a city from the orders."


def improve(source):
    return source.replace('SYSTEM = "', f'SYSTEM = "{HINT} ', 1)


def is_right(shown):
    return any(right in shown for right, _ in QUERIES.values())
