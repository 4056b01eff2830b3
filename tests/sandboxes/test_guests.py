"""The contract of `tthe.sandboxes.base`, on every back end."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.sandboxes.support import RUN_CODE, SMALL, run
from tthe.errors import BadInput
from tthe.sandboxes import canary
from tthe.sandboxes.base import GuestEnded, Program, Quota
from tthe.util.concurrency import gather

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
ECHO = "while True: channel.send(channel.receive())"


def ending(sandbox, code, quota=SMALL):
    with pytest.raises(GuestEnded) as ended:
        run(sandbox, code, quota)
    return ended.value.status


def test_any_json_comes_back_unchanged(sandbox):
    with sandbox.start(RUN_CODE, SMALL) as guest:
        guest.send(ECHO)

        @settings(suppress_health_check=[HealthCheck.too_slow])
        @given(JSON)
        def comes_back(value):
            guest.send(value)
            assert guest.receive(60) == value

        comes_back()


def test_sending_does_not_wait_for_the_guest_to_read(sandbox):
    messages = [letter * 2**21 for letter in "abc"]
    with sandbox.start(RUN_CODE, SMALL) as guest:
        for message in [ECHO, *messages]:
            guest.send(message)
        assert [guest.receive(60) for _ in messages] == messages


def test_a_timeout_leaves_the_guest_alive(sandbox):
    with sandbox.start(RUN_CODE, SMALL) as guest:
        with pytest.raises(TimeoutError):
            guest.receive(0.01)
        guest.send("result = 1")
        assert guest.receive(60) == 1


def test_messages_and_output_outlast_the_guest(sandbox):
    with sandbox.start(RUN_CODE, SMALL) as guest:
        guest.send("import os; print(os.getcwd(), end=''); channel.send(os.getcwd()); os._exit(7)")
        assert (guest.receive(60), guest.output()) == ("/scratch", "/scratch")
        with pytest.raises(GuestEnded, match="exited: exit code 7"):
            guest.receive(60)
        guest.send("to nobody")


def test_guests_that_run_together_get_their_own_messages(sandbox):
    assert gather(lambda n: run(sandbox, f"result = {n}"), range(40)) == list(range(40))


def test_nothing_carries_over(sandbox):
    code = """
import json, os, random
result = [os.listdir(), hasattr(json, "mark"), random.random(), hash("text")]
json.mark = open("file", "w").write("x")
"""
    first = run(sandbox, code)
    assert first[:2] == [[], False]
    assert run(sandbox, code) == first
    assert run(sandbox, code, program=replace(RUN_CODE, preload=("decimal",))) == first


def test_a_guest_cannot_reach_the_files_of_one_beside_it(sandbox):
    with sandbox.start(RUN_CODE, SMALL) as neighbour:
        # Reversed, or the host would put its alias in place of the path.
        neighbour.send(
            "import os; open('note', 'w'); channel.send(os.getcwd()[::-1]); channel.receive()"
        )
        path = neighbour.receive(60)[::-1] + "/note"
        code = f"try: open({path!r})\nexcept OSError as error: result = type(error).__name__"
        assert run(sandbox, code) in ("PermissionError", "FileNotFoundError")


def test_a_guest_holds_no_descriptor_but_its_own(sandbox):
    code = "import os\nresult = []\nfor n in range(1024):\n"
    code += "    try: os.fstat(n); result.append(n)\n    except OSError: pass"
    assert run(sandbox, code) == [0, 1, 2, 3]


def test_readable_files_are_read_only_and_variables_arrive(sandbox):
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        file = Path(name, "data, with spaces.txt")
        file.write_text("rows")
        file.chmod(0o666)
        program = replace(RUN_CODE, readable=(file,), variables=(("FILE", str(file)),))
        opening = "import os; file = open(os.environ['FILE'], {!r}); result = file.read()"
        assert run(sandbox, opening.format("r"), program=program) == "rows"
        with pytest.raises(GuestEnded):
            run(sandbox, opening.format("w+"), program=program)
        assert file.read_text() == "rows"


def test_a_missing_readable_file_is_bad_input(sandbox, tmp_path):
    with pytest.raises(BadInput, match="absent does not exist"):
        run(sandbox, "", program=replace(RUN_CODE, readable=(tmp_path / "absent",)))


def test_a_preload_that_fails_is_bad_input(sandbox):
    with pytest.raises(BadInput, match="No module named 'pytest'"):
        run(sandbox, "", program=Program(RUN_CODE.module, preload=("pytest",)))


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "import signal; signal.setitimer(signal.ITIMER_PROF, 0)\nwhile True: pass",
    ],
)
def test_cpu_time_is_bounded(sandbox, code):
    assert ending(sandbox, code, Quota(memory_mb=64, cpu_seconds=0.05)) == "timeout"


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("bytearray(2**30)", "out_of_memory"),
        ("import os; os.fork()", "forbidden"),
        ("1 / 0", "exited"),
        ("result = []\nfor _ in range(200): result = [result]", "protocol"),
        ("import os; os.write(3, b'1' * 5000 + b'\\n')", "protocol"),
    ],
)
def test_what_escapes_main_is_named(sandbox, code, status):
    assert ending(sandbox, code) == status


def test_the_canary_check_passes(sandbox):
    checks = canary.check(sandbox)
    assert len(checks) == 10
    assert [check for check in checks if not check.passed] == []
