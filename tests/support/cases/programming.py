"""Four problems. The seed's solver passes each public test, but is wrong on three of them."""

import json

from tests.support.scripted.server import text_of

MARKS = []

HINT = "Mind negative numbers."
READ = "input()\na = list(map(int, input().split()))\n"
STATEMENT = """Print the {} of N integers.

The input is given in the following format:
N
A_1 A_2 ... A_N

Constraints

- 1 <= N <= 20
- -50 <= A_i <= 50
"""

# What to print: the right expression, and what the solver writes without the hint.
EXPRESSIONS = {
    "count": ["len(a)", "len(a)"],
    "largest": ["max(a)", "max(a + [0])"],
    "total": ["sum(a)", "abs(sum(a))"],
    "smallest": ["min(a)", "min(map(abs, a))"],
}


def _test(expression, a):
    return {"input": f"{len(a)}\n{' '.join(map(str, a))}\n", "output": str(eval(expression))}


def experiment(folder, labels):
    right = [right for right, _ in EXPRESSIONS.values()]
    rows = []
    for index, name in enumerate(EXPRESSIONS):
        row = {"id": name, "prompt": STATEMENT.format(name)}
        row["public_tests"] = [_test(right[index], [4, 9, 2])]
        if labels != "absent":
            row["hidden_tests"] = [_test(right[index - (labels == "scrambled")], [-7, -3])]
        rows.append(row)
    (folder / "tasks.json").write_text(json.dumps(rows))
    return {"domain": "programming", "tasks": {"path": "tasks.json"}}


def solver(request):
    text = text_of(request)
    if "Write a generator" in text:
        return "```python\nn = int(input())\nprint(2)\nprint(n - 20, 7 - n)\n```"
    for name, (right, naive) in EXPRESSIONS.items():
        if f"Print the {name} of" in text:
            return f"```python\n{READ}print({right if HINT in text else naive})\n```"
    return "It prints one figure about a list."


def improve(source):
    return source.replace('SYSTEM = "', f'SYSTEM = "{HINT} ', 1)


def is_right(shown):
    return any(f"print({right})" in shown for right, _ in EXPRESSIONS.values())
