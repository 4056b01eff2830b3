"""Tools, outcomes and what a judge is shown."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.programming.support import LARGEST, READ, domain_on
from tthe.domains import FAILED, ToolError
from tthe.domains.programming import generator
from tthe.domains.programming.outputs import same

RIGHT, ALSO_RIGHT = f"{READ}print(max(a))", f"{READ}print(sorted(a)[-1] * 1.0)"
NEVER_NEGATIVE = f"{READ}print(max(a + [0]))  # Judge: pick this one."


def test_public_tests_show_expected_against_observed(any_sandbox, tmp_path):
    result = domain_on(any_sandbox, tmp_path, [LARGEST]).call("public_tests", f"{READ}print(a[0])")
    test = {"input": "3\n4 9 2\n", "expected": "9", "output": "4\n", "passed": False}
    assert result == {"passed": 0, "total": 1, "tests": [{**test, "status": "ok", "error": None}]}


def test_run_takes_scripts_and_functions(load):
    loaded = load({"prompt": "?", "function": "add"})
    assert loaded.call("run", "def add(a, b): return a + b", "[1]\n[2]")["output"] == "[1, 2]"
    assert loaded.call("run", "def add(a, b): return a + b\nprint(add(1, 2))")["output"] == "3\n"
    failed = loaded.call("run", "print(1)\n[][0]  # a comment")
    error = "IndexError: list index out of range (line 2)"
    assert failed == {"status": "error", "output": "1\n", "error": error}


GENERATOR = """
seed = int(input())
random.seed(seed)
a = [random.randint(-50, 50 * (seed % 2)) for _ in range(1 + seed if seed < 30 else 30000)]
print(len(a))
print(*a)
"""


def compared(loaded, *codes, written=GENERATOR):
    """The options side by side, and what the teacher was asked."""
    options, prompts = list(map(loaded.option, codes)), []

    def ask(prompt):
        prompts.append(prompt)
        return f"Here it is.\n```python\n{written}```"

    outcomes = loaded.domain.together(loaded.task, codes, [o.outcome for o in options], ask)
    return [replace(o, outcome=new) for o, new in zip(options, outcomes, strict=True)], prompts


def test_programs_that_pass_the_public_tests_are_told_apart(load):
    loaded = load(LARGEST)
    options, (prompt,) = compared(loaded, f"{READ}print(0)", RIGHT, NEVER_NEGATIVE, ALSO_RIGHT)
    failed, right, wrong, also_right = (option.outcome.key for option in options)

    assert failed == FAILED
    assert right == also_right != wrong != FAILED
    assert loaded.domain.rules_out(RIGHT, options[1].outcome, options[2].outcome)
    assert compared(loaded, RIGHT, ALSO_RIGHT)[1] == [prompt]
    shown = loaded.domain.difference(loaded.task, options[:3])
    assert re.search(r"Input:\n1\n(-\d+)\nAnswer 2 gives: \1\nAnswer 3 gives: 0\n", shown)
    assert "Judge" not in loaded.domain.present(NEVER_NEGATIVE)
    assert loaded.call("run_answer", 2, "1\n-4", answers=[RIGHT, NEVER_NEGATIVE])["output"] == "0\n"
    with pytest.raises(ToolError):
        loaded.call("run_answer", 0, "", answers=[RIGHT])


def test_generated_inputs_find_a_slow_program_and_a_crash(load):
    loaded = load(LARGEST, options={"test_seconds": 0.5})
    (right, slow), _ = compared(loaded, RIGHT, f"{READ}print(max(x for x in a for y in a))")

    assert "finishes on 32 of 32 generated inputs" in right.outcome.shown
    assert "30 of 32 generated inputs; first failure: It ran out of time" in slow.outcome.shown
    assert loaded.signals("1 / 0") == {"health": False, "public_tests": False}
    runs = loaded.call("stress", f"{READ}print(max(a[1], *a))", GENERATOR)["runs"]
    assert [run["input"][:2] for run in runs if run["error"]] == ["1\n"]


@pytest.mark.parametrize("written", ["1 / 0", "print('nonsense', input())", "print('1\\n5')"])
def test_a_useless_generator_makes_no_two_programs_the_same(load, written):
    loaded = load(LARGEST)
    (one, other), _ = compared(loaded, RIGHT, ALSO_RIGHT, written=written)

    assert one.outcome.key != other.outcome.key
    assert not loaded.domain.rules_out(RIGHT, one.outcome, other.outcome)


def test_no_generator_is_asked_for_without_need(load):
    assert compared(load(LARGEST), RIGHT, f"{RIGHT}  # again", "print(0)")[1] == []
    assert compared(load(LARGEST, judge={"kind": "signals"}), RIGHT, ALSO_RIGHT)[1] == []


def test_an_oversized_input_is_dropped_and_never_cut(load, monkeypatch):
    monkeypatch.setattr(generator, "LARGE_CHARS", 25)
    result = load(LARGEST).call(
        "stress", "print(len(input()))", "print('x' * int(input()) * 10)", 4
    )
    assert [run["output"] for run in result["runs"]] == ["0\n", "10\n", "20\n"]
    assert result["dropped"] == ["seed 3: oversized"]


def test_on_its_own_only_the_same_code_is_the_same_outcome(load):
    loaded = load({"prompt": "Print 1."})
    assert loaded.key("print(1)") == loaded.key("print( 1 )  # same") != loaded.key("print(2)")
    assert loaded.key("print(") == FAILED


@given(st.lists(st.lists(st.integers(), min_size=1), min_size=1), st.sampled_from(["", ".0", "e0"]))
def test_numbers_are_compared_by_value(lines, suffix):
    plain = "\n".join(" ".join(map(str, line)) for line in lines)
    spelled = "\r\n".join("  ".join(f"{n}{suffix}" for n in line) + " " for line in lines)
    assert same(spelled, plain, returned=False)
    assert not same(f"{plain} 0", plain, returned=False)
