"""However a run is cut short, the same command ends where an unbroken run does."""

import json
import signal

import psutil
import pytest

from tests.support.killing import kill_and_resume
from tests.support.safety import MODEL, Hold


@pytest.mark.parametrize(("seed", "measure"), [(0, "requests"), (1, "files"), (2, "files")])
def test_a_killed_run_resumes(unbroken, tmp_path, seed, measure):
    whole = {"requests": len(unbroken.trial.server.requests), "files": len(unbroken.trial.files())}
    kill = kill_and_resume(tmp_path, unbroken, seed, measure, whole[measure])
    assert kill.sent and kill.processes


def ending_of(process):
    output, errors = process.communicate(timeout=300)
    assert "Traceback" not in errors, errors
    assert errors.endswith("Run the same command to resume.\n"), errors
    assert process.returncode == json.loads(output)["exit_code"] == 3
    return errors.splitlines()[-1]


def test_a_second_run_is_refused_and_ctrl_c_does_not_wait_for_the_model(trial, unbroken):
    # A shell's background job ignores Ctrl-C, and so would the run that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    trial.server.respond = hold = Hold()
    with trial.started() as process:
        assert hold.reached.wait(300)
        assert "`trial` is already running" in trial.run(code=2)["error"]
        family = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in ending_of(process)
    hold.released.set()
    trial.assert_nothing_is_left_of(family)

    trial.server.respond = MODEL
    unbroken.assert_matches(trial, trial.run())


def test_a_full_disk_stops_the_run_and_it_resumes(trial, unbroken):
    trial.server.respond = hold = Hold()
    with trial.started() as process:
        assert hold.reached.wait(300)
        family = process.children(recursive=True)
        process.rlimit(psutil.RLIMIT_FSIZE, (100, psutil.RLIM_INFINITY))
        hold.released.set()
        ending = ending_of(process)
    assert "disk" in ending or "File too large" in ending
    trial.assert_nothing_is_left_of(family)

    unbroken.assert_matches(trial, trial.run())
