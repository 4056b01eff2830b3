"""How many LiveCodeBench problems get generated inputs, and do right programs accept them?

TTHE_REFERENCE_DATA=... python -m benchmarks.code_inputs
"""

import time
from collections import Counter

from benchmarks.code_data import answers_file, opened, reference_file, rows_of
from tthe.domains.programming.inputs.generate import inputs_of
from tthe.tasks.load import load_tasks


def coverage() -> None:
    with opened(
        "programming", reference_file("livecodebench/without_hidden_tests.jsonl")
    ) as session:
        tasks = load_tasks(session.domain)
    counts, start = Counter[str](), time.process_time()
    for task in tasks:
        inputs = inputs_of(task)
        counts["with small inputs"] += bool(inputs.small)
        counts["also with large ones"] += bool(inputs.small and inputs.large)
        counts["with every constraint enforced"] += bool(inputs.small and not inputs.unchecked)
    print(f"{len(tasks)} problems: {', '.join(f'{n} {what}' for what, n in counts.items())}")
    print(f"{(time.process_time() - start) / len(tasks):.2f} s of CPU time a problem", flush=True)


def validity() -> None:
    right = [row for row in rows_of(answers_file("programming")) if row["expected_score"]]
    with opened("programming") as session:
        tasks, domain = {task.id: task for task in load_tasks(session.domain)}, session.domain
        doubted = 0
        for row in right:
            task, code = tasks[row["task_id"]], row["answer"]
            for signal in domain.signals(task, code, domain.outcome(task, code)):
                if signal.passed is False:
                    doubted += 1
                    print(f"  {task.id}, {row['system']}: {signal.detail}")
    print(f"{doubted} of {len(right)} right programs fail on a generated input")


if __name__ == "__main__":
    coverage()
    validity()
