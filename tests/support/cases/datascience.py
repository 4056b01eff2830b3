"""Four questions in DS-1000's layout. They need no packages, so no environment is built."""

import json

from tests.support.scripted.server import text_of

MARKS = []

HINT = "Leave out missing readings."
PROMPT = """Problem:
{question}

A:
<code>
import statistics
readings = [3, None, 8, 4]
</code>
result = ... # put solution in this variable
BEGIN SOLUTION
<code>
"""
CONTEXT = """
def test_execution(solution):
    expected, observed = ({{"readings": [5, None, 9, 1, None]}} for _ in range(2))
    exec("import statistics\\n" + {reference!r}, expected)
    exec("import statistics\\n" + solution, observed)
    assert observed["result"] == expected["result"]
"""

# Question: the right expression, and what the solver writes without the hint.
EXPRESSIONS = {
    "What is the first reading?": ["readings[0]"] * 2,
    "How many readings were taken?": ["len(list(filter(None, readings)))", "len(readings)"],
    "What is the lowest reading?": ["min(filter(None, readings))", "min(r or 0 for r in readings)"],
    "What is the mean reading?": [
        "statistics.mean(filter(None, readings))",
        "statistics.mean(r or 0 for r in readings)",
    ],
}


def experiment(folder, labels):
    references = [f"result = {right}" for right, _ in EXPRESSIONS.values()]
    rows = []
    for index, question in enumerate(EXPRESSIONS):
        row = {"prompt": PROMPT.format(question=question)}
        row["metadata"] = {"problem_id": index, "library": "Statistics"}
        if labels != "absent":
            reference = references[index - (labels == "scrambled")]
            row |= {"reference_code": reference}
            row |= {"code_context": CONTEXT.format(reference=reference)}
        rows.append(row)
    (folder / "tasks.json").write_text(json.dumps(rows))
    tasks = {"path": "tasks.json"}
    return {"domain": "datascience", "tasks": tasks, "environment": {"packages": []}}


def solver(request):
    text = text_of(request)
    for question, (right, naive) in EXPRESSIONS.items():
        if question in text:
            return f"```python\nresult = {right if HINT in text else naive}\n```"
    return "It computes one figure from the readings."


def improve(source):
    return source.replace('SYSTEM = "', f'SYSTEM = "{HINT} ', 1)


def is_right(shown):
    return any(f"result = {right}\n" in f"{shown}\n" for right, _ in EXPRESSIONS.values())
