"""Rows in DS-1000's layout, and the one environment that these tests build."""

from tthe.domains.datascience.libraries import PINNED

PACKAGES = [package for package in PINNED if package.startswith(("numpy", "pandas", "matplotlib"))]

ASK = "</code>\nresult = ... # put solution in this variable\nBEGIN SOLUTION\n<code>\n"
CONTEXT = """
import random
HIDDEN = "hidden-marker"

def test_execution(solution):
    scope = {"a": [5, 1, 9]}
    exec(solution, scope)
    assert scope["result"] == 15

def test_string(solution):
    assert "for" not in solution
"""


def published(setup="a = [1, 2]", ending=ASK, library="Numpy", **more):
    return {
        "prompt": f"Problem:\nAdd them up.\n\nA:\n<code>\n{setup}\n{ending}",
        "reference_code": "result = sum(a)",
        "code_context": CONTEXT,
        "metadata": {"problem_id": 7, "library": library, "perturbation_origin_id": 3},
        **more,
    }


def body_of(setup):
    return published(f"{setup}\n    # total = f(a)", "    ### BEGIN SOLUTION")
