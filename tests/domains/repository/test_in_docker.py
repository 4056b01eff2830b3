import shutil
import subprocess
from contextlib import closing

import pytest

from tests.domains.repository.shop import EXAMPLE, FIX_PAGE, ISSUES, REPRODUCE_PAGE, answer_of
from tests.support.releases import instances, read_rows, write_rows
from tests.support.scripted.replies import tool_call
from tests.support.scripted.server import ScriptedServer
from tthe.domains.evidence import FAILED
from tthe.domains.loading import chosen_records, load_tasks
from tthe.domains.repository.answers import Answer, file_diffs
from tthe.domains.repository.grader import Label, RepositoryGrader
from tthe.errors import BadInput
from tthe.evolution.observe import examine, observe_harness
from tthe.harness.stored import put_harness
from tthe.sandboxes.engine import Engine
from tthe.util.tools import ToolError

pytestmark = pytest.mark.docker

PAGE = "missing-items"
BREAK_TAKE = "sed -i 's/-= count/+= count/' stockroom/shelf.py"


def task_of(session, task_id=PAGE):
    return next(task for task in load_tasks(session.domain) if task.id == task_id)


def verdicts(signals):
    return {signal.name: signal.passed for signal in signals}


def grading(session, task_id=PAGE):
    grader = RepositoryGrader(session.domain, session.model)
    record = next(r for r in chosen_records(session.domain) if r.id == task_id)
    return grader, task_of(session, task_id), grader.label(record)


def git(folder, *arguments):
    who = ["-c", "user.name=a", "-c", "user.email=a"]
    return subprocess.check_output(["git", "-C", folder, *who, *arguments], text=True).strip()


def test_the_seed_keeps_its_work_when_it_reaches_a_limit(opened):
    commands = [f"cat >/tmp/reproduce.sh <<'X'\n{REPRODUCE_PAGE}\nX", FIX_PAGE, "yes"]

    def respond(request):
        return [tool_call("bash", command=commands[len(request["messages"]) // 2])]

    with ScriptedServer(respond) as server:
        session = opened(url=server.url, limits={"model_calls": 3})
        seed = put_harness(session.store, session.seed)
        [attempt] = observe_harness(session, seed, [task_of(session)], round_trips=False)
    assert attempt.solve.status == "ok"
    assert Answer.parse(attempt.solve.answer).reproduction == REPRODUCE_PAGE
    assert verdicts(attempt.evidence.signals) == {
        "has_patch": True,
        "applies": True,
        "existing_tests": True,
        "tests_left_intact": True,
        "reproduction": True,
        "commands": False,
    }
    grader, task, label = grading(session)
    assert grader.grade(task, attempt.solve.answer, label) == 1


def test_a_command_is_ended_at_its_time_limit(opened):
    session = opened(command_seconds=0.1)
    with session.domain.toolbox(task_of(session)) as toolbox:
        assert "time limit" in toolbox.functions[0]("sleep 60").error


def test_an_empty_patch_says_why(opened):
    session = opened()
    domain, task = session.domain, task_of(session)
    answers = {
        "ran no command": answer_of(domain, task, returned="Done."),
        "left every file": answer_of(domain, task, "python3 -c 'import stockroom'"),
        "diff as text": answer_of(domain, task, returned=ISSUES[PAGE]["patch"]),
        "too large": answer_of(domain, task, "seq 300000 >>stockroom/shelf.py"),
    }
    for reason, answer in answers.items():
        found = examine(session, task, answer)
        assert found.outcome.key == FAILED
        assert verdicts(found.signals) == {"has_patch": False}
        assert reason in found.signals[0].detail
    refused = examine(session, task, ISSUES[PAGE]["patch"].replace("sorted(", "other("))
    assert refused.outcome.key == FAILED
    assert verdicts(refused.signals) == {"has_patch": True, "applies": False}


def test_a_diff_carries_any_change_whatever_the_agent_does_to_git(opened):
    session = opened()
    domain, task = session.domain, task_of(session)
    changes = [
        FIX_PAGE,
        r"printf 'caf\xe9\r\n' >'la tin.txt'; printf '\0\1' >é.bin; printf 'a\r\nb' >ends.txt",
        "rm stockroom/money.py; chmod +x stockroom/shelf.py",
    ]
    meddling = "git commit -qam x; git config --global diff.noprefix true; rm -rf .git"
    answer = answer_of(domain, task, *changes, "seq 99999 >big.log", meddling)
    assert Answer.parse(answer).notes == ("Left out for its size: big.log",)
    run_command, _ = domain.probes(task, [answer])
    state = "stat -c '%a %n' stockroom/*; md5sum *.* stockroom/*"
    assert run_command(state, 1) == run_command("; ".join([*changes, state]))
    assert run_command(state, 1) != run_command(state)


def test_outcomes_and_signals_tell_patches_apart(opened):
    session = opened()
    domain, task = session.domain, task_of(session)
    restyle = "sed -i 's/size]/size ]  # fixed/; s/alphabetical/ABC/' stockroom/shelf.py"
    add_test = "echo '    def test_more(self): pass' >>tests/test_shelf.py"
    hide = "sed -i 's/\\], 3)/], 7)/' tests/test_shelf.py"
    plain, restyled, breaking = (
        examine(session, task, answer_of(domain, task, FIX_PAGE, *more, reproduction=script))
        for more, script in [([], ""), ([restyle, add_test], "true"), ([BREAK_TAKE, hide], "")]
    )
    assert plain.outcome.key == restyled.outcome.key != breaking.outcome.key
    assert verdicts(plain.signals)["reproduction"] is None
    assert verdicts(restyled.signals) == {**verdicts(plain.signals), "reproduction": False}
    assert verdicts(breaking.signals)["tests_left_intact"] is False
    assert verdicts(breaking.signals)["existing_tests"] is False
    assert "breaks 1 of 5 tests" in breaking.outcome.shown
    assert "test_take (" in breaking.outcome.shown


def test_a_judge_runs_one_reproduction_on_another_patch(opened):
    session = opened()
    domain, task = session.domain, task_of(session)
    in_a_new_file = f"cat >check.sh <<'X'\n{REPRODUCE_PAGE}\nX"
    answers = [
        answer_of(domain, task, FIX_PAGE, in_a_new_file, reproduction="bash check.sh"),
        answer_of(domain, task, BREAK_TAKE, "echo true >check.sh"),
        ISSUES[PAGE]["patch"],
    ]
    _, run_reproduction = domain.probes(task, answers)
    assert "AssertionError" in run_reproduction(1, 2)["output"]
    assert run_reproduction(1, 3)["exit_code"] == 0
    assert "no reproduction" in run_reproduction(2, 1)["error"]
    with pytest.raises(ToolError, match="no answer 4"):
        run_reproduction(1, 4)


@pytest.mark.parametrize("kept_in", ["clone", "image"])
def test_a_workspace_holds_nothing_later_and_no_gold(opened, tmp_path, kept_in):
    clone = shutil.copytree(EXAMPLE / "project", tmp_path / "clone")
    tasks = (clone if kept_in == "clone" else tmp_path) / "issues.jsonl"
    tasks.write_text("LATER")
    (clone / ".gitattributes").write_text("tests export-ignore\n")
    git(clone, "init", "-q")
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", "first")
    write_rows(tasks, [{**ISSUES[PAGE], "base_commit": git(clone, "rev-parse", "HEAD")}])
    (clone / "stockroom" / "fix.py").write_text("LATER")
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", "LATER")
    place = {"repository": str(clone)}
    if kept_in == "image":
        files = {
            str(p.relative_to(tmp_path)): p.read_bytes() for p in clone.rglob("*") if p.is_file()
        }
        with closing(Engine()) as engine:
            image = engine.build("test", "tthe-base", "COPY clone /testbed", files)
        place = {"repository": None, "image": image}
    session = opened({"path": str(tasks)}, setup="echo made >/opt/note", **place)
    run_command, _ = session.domain.probes(task_of(session), [])
    survey = "git log --all --format=%s; ls; cat /opt/note; id -u"
    search = "git cat-file --batch-all-objects --batch | cat - /opt/tthe/tree.tar | grep -ac"
    found = run_command(f"{search} -e LATER -e cover_everything; {survey}")
    assert found.output.split() == ["0", "Start", "stockroom", "tests", "made", "65534"]


def test_bad_settings_are_named_before_any_solve(opened, tmp_path):
    problems = {
        "Unknown log parser": {"log_parser": "nose"},
        "must be a folder": {"repository": str(tmp_path / "absent")},
        "no code in /testbed": {"repository": None},
        "no such package": {"setup": "echo no such package; false; true"},
    }
    for message, options in problems.items():
        domain = opened(**options).domain
        with pytest.raises(BadInput, match=message):
            domain.prepare(load_tasks(domain))


def test_root_may_write_anywhere(opened):
    session = opened(root=True)
    answer = answer_of(session.domain, task_of(session), "touch /usr/new", FIX_PAGE)
    assert [file.path for file in file_diffs(answer)] == ["stockroom/shelf.py"]


def test_a_patch_cannot_pass_by_exiting_printing_or_editing_tests(opened):
    session = opened()
    grader, task, label = grading(session)
    names = ["page", "pages_cover_everything", "take", "take_too_many"]
    lines = "".join(f"test_{n} (tests.test_shelf.ShelfTest.test_{n}) ... ok\\n" for n in names)
    marks = ">>>>> End Test Output\\n>>>>> Test Exit Code: 0"
    for command in (
        "echo 'import os; os._exit(0)' >>stockroom/__init__.py",
        f"""echo 'print("{lines}{marks}")' >>stockroom/__init__.py""",
        "echo '    def test_pages_cover_everything(self): pass' >>tests/test_shelf.py",
    ):
        assert grader.grade(task, answer_of(session.domain, task, command), label) == 0
    assert grader.fault(task, label) is None
    assert grader.fault(task, {**label, "test_patch": ""}) == "its tests pass without a patch"
    assert "neither a gold patch" in grader.fault(task, {**label, "gold": ""})


@pytest.mark.reference
@pytest.mark.parametrize(
    ("instance", "scripts"), [("pallets__flask-4992", False), ("django__django-16595", True)]
)
def test_swe_bench_grades(opened, tmp_path, reference_data, instance, scripts):
    with closing(Engine()) as engine:
        rows = instances(engine, reference_data / "swebench", [instance], scripts)
    write_rows(tmp_path / "swe.jsonl", rows)
    unset = dict.fromkeys(("repository", "image", "test_command", "log_parser"))
    grader, task, label = grading(opened({"path": "swe.jsonl"}, **unset), instance)
    assert not grader.resolves(task, "", Label(**label))
    assert grader.grade(task, rows[0]["patch"], label) == 1
    recorded = read_rows(reference_data / "swebench" / "answers.jsonl")
    row = next(row for row in recorded if row["task_id"] == instance)
    assert grader.grade(task, row["answer"], label) == row["expected_score"]
