"""A small shop, on any engine."""

import sqlite3
from contextlib import closing

from tthe.domains.evidence import Option
from tthe.tasks.types import Task

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, city TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, total REAL);
INSERT INTO customers VALUES (1, 'Ada', 'Oslo'), (2, 'Björn', 'Oslo'), (3, 'Chen', 'Lima');
INSERT INTO orders VALUES (1, 1, 10.0), (2, 1, 2.5), (3, 3, 7.0);
"""
TASK = Task("1", "Which customers live in Oslo?")


def make_sqlite(path, script=SHOP):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"BEGIN; {script}; COMMIT")
    return path


def lift_time_limit(domain):
    """For the query after one that had to time out: it must finish, however slow the machine."""
    vars(domain.options)["query_seconds"] = 60


def tool(domain, name, task=TASK):
    return next(function for function in domain.tools(task) if function.__name__ == name)


def option(domain, answer, task=TASK, support=0.5):
    outcome = domain.outcome(task, answer)
    return Option(answer, outcome, domain.signals(task, answer, outcome), support)


def signal(domain, name, answer):
    return next(signal for signal in option(domain, answer).signals if signal.name == name)
