"""What needs no Docker."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.repository.shop import ISSUES
from tests.support.releases import read_rows, write_rows
from tthe.domains.loading import load_tasks
from tthe.domains.repository.answers import Answer, file_diffs, without_comments
from tthe.domains.repository.images import Recipe
from tthe.domains.repository.options import RepositoryOptions
from tthe.domains.repository.predictions import predictions_text
from tthe.domains.repository.steady import steady
from tthe.domains.repository.suites import Runner, is_test, related
from tthe.errors import BadInput
from tthe.tasks.types import Task

PATCH = ISSUES["refunds"]["patch"]
SECRETS = ("patch", "test_patch", "hints_text", "FAIL_TO_PASS", "PASS_TO_PASS", "eval_script")
RECORD = {
    "instance_id": "Some__lib-12",
    "repo": "some/lib",
    "base_commit": "abc123",
    "problem_statement": "It is broken.",
    **dict.fromkeys(SECRETS, "SECRET"),
}


def test_a_swe_bench_task_holds_no_gold_and_gets_the_official_image(opened, tmp_path):
    write_rows(tmp_path / "swe.jsonl", [RECORD])
    [task] = load_tasks(opened({"path": "swe.jsonl"}).domain)
    assert task == Task(
        "Some__lib-12", "It is broken.", {"repo": "some/lib", "base_commit": "abc123"}
    )
    official = Recipe("swebench/sweb.eval.x86_64.some_1776_lib-12:latest")
    assert Recipe.of(task, RepositoryOptions()) == official
    assert Recipe.of(task, RepositoryOptions(image="mine/{id}")) == Recipe("mine/some__lib-12")
    with pytest.raises(BadInput, match=r"options\.repository"):
        Recipe.of(Task("1", "No code."), RepositoryOptions())


@pytest.mark.parametrize("column", SECRETS)
@pytest.mark.parametrize("plain", [False, True])
def test_gold_cannot_be_passed_as_a_field(opened, tmp_path, column, plain):
    write_rows(
        tmp_path / "t.jsonl", [{k: v for k, v in RECORD.items() if k != "repo" or not plain}]
    )
    with pytest.raises(BadInput, match="gold"):
        load_tasks(opened({"path": "t.jsonl", "fields": [column]}).domain)


@given(st.text(), st.lists(st.text()))
def test_no_reproduction_or_note_can_reach_into_the_patch(script, notes):
    parsed = Answer.parse(str(Answer(PATCH, script, notes)))
    assert (parsed.patch, parsed.reproduction) == (PATCH, script)


def test_predictions_hold_bare_patches(tmp_path):
    answers = [("a", str(Answer(PATCH, "exit 1"))), ("b", "# No patch: none.\n"), ("c", "")]
    (tmp_path / "out.jsonl").write_text(predictions_text(answers, "mine"))
    assert read_rows(tmp_path / "out.jsonl") == [
        {"instance_id": task_id, "model_name_or_path": "mine", "model_patch": patch}
        for task_id, patch in [("a", PATCH), ("b", ""), ("c", "")]
    ]


def test_comments_are_not_shown():
    patch = (
        "+++ b/a b.py\n@@\n # old\n+# Pick me\n+x = '#1'  # pick me\n"
        '+++ b/c.c\n@@\n+#include <a.h> // pick me\n+f("//", /* pick me */ 1);\n'
    )
    assert without_comments(patch) == (
        "+++ b/a b.py\n@@\n # old\n+x = '#1'\n+++ b/c.c\n@@\n+#include <a.h>\n+f(\"//\",  1);\n"
    )


def test_paths_of_a_diff():
    patch = 'diff --git a/x b/y.py b/x b/y.py\nnew file mode 1\ndiff --git "a/q\\"" "b/q\\""\n'
    assert [(f.path, f.is_new) for f in file_diffs(patch)] == [("x b/y.py", True), ('q\\"', False)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Ran 3 tests in 0.001s", "Ran 3 tests in 12.500s"),
        ("==== 1 failed, 2 passed in 0.12s ====", "=== 1 failed, 2 passed in 71.00s (0:01:11) =="),
        ("tests finished: 4 passed, in 0.51 seconds", "tests finished: 4 passed, in 3.10 seconds"),
        ("ok  \tpkg\t0.003s\n--- PASS: TestA (0.00s)", "ok  \tpkg\t1.2s\n--- PASS: TestA (0.40s)"),
        ("<A object at 0x7f3a1c2d4e50>", "<A object at 0x7b00aa2d4e10>"),
        ("/tmp/tmpab_12xyz/f /tmp/tmp.Ab3dEf6hIj", "/tmp/tmp00000000/f /tmp/tmp.zzzzzzzzzz"),
        ("-rw-r--r-- 1 a a 9 Jan  2 04:01 f.py", "-rw-r--r-- 1 a a 9 Mar 12 14:30 f.py"),
        (f"{datetime.now(UTC):%F} 01:02:03,456 INFO", f"{datetime.now(UTC):%F}T09:09:09 INFO"),
    ],
)
def test_what_varies_is_removed(one, other):
    assert steady(one) == steady(other)


def test_source_code_is_left_alone():
    source = (
        json.dumps(ISSUES) + "sleep(0.5) # in 5 seconds\n0xffffffff '2020-01-02 03:04:05' /tmp/x"
    )
    assert steady(source) == source


def test_related_tests_are_found_by_rare_words_and_by_use():
    files = [f"tests/db/test_{name}.py" for name in ("a", "b", "c", "optimizers", "uses")]
    files += ["tests/db/optimizer.py", "tests/db/test_optimizer.json", "tests/cache/test_z.py"]
    assert related(["lib/db/optimizer.py"], files, {"tests/cache/test_z.py"}) == [
        "tests/cache/test_z.py",
        "tests/db/test_a.py",
        "tests/db/test_optimizers.py",
    ]
    assert not any(map(is_test, ["django/test/client.py", "src/_pytest/main.py", "latest.py"]))
    assert all(map(is_test, ["a/tests/data.json", "a/b_test.go", "a.spec.ts", "conftest.py"]))


def test_related_tests_come_from_one_top_folder():
    files = ["examples/app/tests/test_app.py", "tests/test_config.py", "tests/test_views.py"]
    assert related(["src/config.py"], files, set()) == files[1:]
    assert related(["README.md"], files, set()) == []


def test_file_names_stay_text_in_a_test_command():
    runner = Runner("run {tests} -- {modules}", None, "django/django")
    assert runner.command(["tests/a/$(x).py"]) == "run 'tests/a/$(x).py' -- 'a.$(x)'"
