"""How many LiveCodeBench problems get generated inputs?

TTHE_REFERENCE_DATA=... python -m benchmarks.code_inputs
"""

import time
from collections import Counter

from benchmarks.code_data import opened, reference_file
from tthe.domains.loading import load_tasks
from tthe.domains.programming.inputs.generate import inputs_of


def main() -> None:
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


if __name__ == "__main__":
    main()
