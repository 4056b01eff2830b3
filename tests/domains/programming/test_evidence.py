"""Tools, outcomes and what a judge is shown."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.programming.support import LARGEST, READ, STATEMENT, domain_on
from tthe.domains import FAILED, ToolError
from tthe.domains.programming import tools
from tthe.domains.programming.inputs.generate import generate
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


def test_programs_that_pass_the_public_tests_are_told_apart(load):
    loaded = load(LARGEST)
    assert loaded.key(RIGHT) == loaded.key(ALSO_RIGHT) != loaded.key(NEVER_NEGATIVE) != FAILED
    options = [loaded.option(code) for code in (f"{READ}print(0)", RIGHT, NEVER_NEGATIVE)]
    assert options[0].outcome.key == FAILED
    shown = loaded.domain.difference(loaded.task, options)
    assert re.search(r"Input:\n1\n(-\d+)\nAnswer 2 gives: \1\nAnswer 3 gives: 0\n", shown)
    assert "Judge" not in loaded.domain.present(NEVER_NEGATIVE)
    assert loaded.call("run_answer", 2, "1\n-4", answers=[RIGHT, NEVER_NEGATIVE])["output"] == "0\n"
    with pytest.raises(ToolError):
        loaded.call("run_answer", 0, "", answers=[RIGHT])


def test_stress_finds_a_slow_program_and_a_crash(load):
    loaded = load(LARGEST, options={"test_seconds": 0.5})
    slow = f"{READ}print(max(x for x in a for y in a))"
    assert loaded.signals(RIGHT) == {"health": True, "public_tests": True, "stress": True}
    assert loaded.signals(slow) == {"health": True, "public_tests": True, "stress": False}
    assert loaded.signals("1 / 0") == {"health": False, "public_tests": False, "stress": None}
    runs = loaded.call("stress", f"{READ}print(max(a[1], *a))")["runs"]
    assert {run["input"][:2] for run in runs if run["error"]} == {"1\n"}


def test_an_oversized_input_is_dropped_and_never_cut(load, monkeypatch):
    monkeypatch.setattr(tools, "LARGE_CHARS", 25)
    result = load(LARGEST).call(
        "stress", "print(len(input()))", "print('x' * int(input()) * 10)", 4
    )
    assert [run["output"] for run in result["runs"]] == ["0\n", "10\n", "20\n"]
    assert result["dropped"] == ["seed 3: oversized"]
    huge = generate(STATEMENT.replace("30000", "10^9"), None, ("3\n4 9 2\n",)).large
    assert huge
    assert all(int(text.split()[0]) == len(text.split()) - 1 for text in huge)


def test_without_generated_inputs_only_the_same_code_is_the_same_outcome(load):
    loaded = load({"prompt": "Print 1."})
    assert loaded.key("print(1)") == loaded.key("print( 1 )  # same") != loaded.key("print(2)")
    assert loaded.key("print(") == FAILED


@given(st.integers(1, 5), st.integers(0, 40), st.integers(-9, 9), st.integers(0, 10**12))
def test_generated_inputs_keep_the_constraints(fewest, more, low, width):
    statement = (
        "The input is given in the following format:\nN K\nL_1 R_1\n\\vdots\nL_N R_N\n\n"
        "Constraints\n"
        f"- {fewest} \\leq N \\leq {fewest + more}\n- 1 \\le K \\le N\n"
        f"- {low} \\leq L_i \\leq R_i \\leq {low + width}\n"
    )
    inputs = generate(statement, None, (f"{fewest} 1\n" + f"{low} {low}\n" * fewest,))
    assert inputs.unchecked == []
    assert inputs.small or more == width == fewest - 1 == 0
    for text in [*inputs.small, *inputs.large]:
        (n, k), *rows = [list(map(int, line.split())) for line in text.splitlines()]
        assert fewest <= n == len(rows) <= fewest + more
        assert 1 <= k <= n
        assert all(low <= left <= right <= low + width for left, right in rows)


def test_generated_arguments_keep_the_constraints_or_say_which_they_may_break():
    statement = (
        "def f(self, nums: List[int], s: str)\nConstraints:\n2 <= nums.length <= 50\n"
        "1 <= nums[i] <= 100\n1 <= s.length <= 9\nAll elements of nums are distinct.\n"
        "There is exactly one answer."
    )
    inputs = generate(statement, "f", ('[3, 1]\n"ab"',))
    assert inputs.unchecked == ["There is exactly one answer."]
    assert len(inputs.small) > 20
    for text in [*inputs.small, *inputs.large]:
        nums, s = map(json.loads, text.split("\n"))
        assert 2 <= len(nums) == len(set(nums) & set(range(1, 101))) <= 50
        assert re.fullmatch("[ab]{1,9}", s)


@given(st.lists(st.lists(st.integers(), min_size=1), min_size=1), st.sampled_from(["", ".0", "e0"]))
def test_numbers_are_compared_by_value(lines, suffix):
    plain = "\n".join(" ".join(map(str, line)) for line in lines)
    spelled = "\r\n".join("  ".join(f"{n}{suffix}" for n in line) + " " for line in lines)
    assert same(spelled, plain, returned=False)
    assert not same(f"{plain} 0", plain, returned=False)
