"""Rows of the code domains, loaded as an experiment would."""

import base64
import json
import pickle
import zlib
from dataclasses import dataclass

from tthe.domains import domain_class
from tthe.domains.evidence import Option
from tthe.domains.loading import chosen_records
from tthe.experiment_file import build_experiment, merged
from tthe.scoring.labels import grader_class
from tthe.util.tools import Tool

STATEMENT = """Print the largest of N integers.

The input is given in the following format:
N
A_1 A_2 ... A_N

Constraints

- 1 <= N <= 30000
- -50 <= A_i <= 50
"""
READ = "input()\na = list(map(int, input().split()))\n"
LARGEST = {
    "prompt": STATEMENT,
    "public_tests": [{"input": "3\n4 9 2\n", "output": "9"}],
    "hidden_tests": [{"input": "2\n-7 -3\n", "output": "-3"}],
}


def encoded(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


@dataclass
class Loaded:
    """The first task of an experiment."""

    domain: object

    def __post_init__(self):
        record = chosen_records(self.domain)[0]
        self.task, self.grader = (
            self.domain.task(record),
            grader_class(self.domain)(self.domain, None),
        )
        self.label = self.grader.label(record)

    def grade(self, answer):
        return self.grader.grade(self.task, answer, self.label)

    def fault(self):
        return self.grader.fault(self.task, self.label)

    def call(self, name, *arguments, answers=None):
        domain, task = self.domain, self.task
        functions = domain.tools(task) if answers is None else domain.probes(task, answers)
        tool = next(tool for tool in map(Tool.of, functions) if tool.name == name)
        return tool.call(tool.bind(arguments, {}))

    def option(self, answer):
        outcome = self.domain.outcome(self.task, answer)
        return Option(answer, outcome, self.domain.signals(self.task, answer, outcome))

    def key(self, answer):
        return self.domain.outcome(self.task, answer).key

    def signals(self, answer):
        return {signal.name: signal.passed for signal in self.option(answer).signals}


def domain_on(sandbox, folder, rows, **table):
    (folder / "tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    basis = {"name": "t", "domain": "programming", "tasks": {"path": "tasks.jsonl"}}
    experiment = build_experiment(merged({**basis, "model": {"name": "none"}}, table), folder)
    return Loaded(domain_class(experiment.domain, folder)(experiment, sandbox))
