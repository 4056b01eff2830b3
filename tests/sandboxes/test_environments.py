"""Task environments, built from a wheel that the test makes, with no index."""

import sys
import zipfile
from contextlib import closing
from dataclasses import replace

import pytest

from tests.sandboxes.support import IMAGE, KINDS, RUN_CODE, run
from tthe.errors import BadInput
from tthe.experiment.harness import SandboxSettings
from tthe.sandboxes.base import Environment, GuestEnded
from tthe.sandboxes.choose import open_sandbox
from tthe.sandboxes.environments import find_python, local_packages
from tthe.util.concurrency import gather

PACKAGES = ("tiny==1.0",)


@pytest.fixture(autouse=True)
def wheel(tmp_path, monkeypatch):
    file = tmp_path / "wheels" / "tiny-1.0-py3-none-any.whl"
    file.parent.mkdir()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("tiny.py", "calls = []\n")
        info = "tiny-1.0.dist-info"
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    monkeypatch.setenv("UV_FIND_LINKS", str(file.parent))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return file


def opened(kind):
    return closing(open_sandbox(SandboxSettings(kind=kind, image=IMAGE)))


@pytest.mark.parametrize("kind", KINDS)
def test_guests_get_the_packages_warm_fresh_and_read_only(kind):
    program = replace(RUN_CODE, environment=Environment(PACKAGES), preload=("tiny",))
    code = """
import sys
tiny = sys.modules["tiny"]
tiny.calls.append(1)
own_maps = open("/proc/self/maps").read()
result = [tiny.calls, tiny.__file__, open(tiny.__file__).read(), bool(own_maps)]
"""
    with opened(kind) as sandbox:
        for _ in range(2):
            expected = [[1], "/environment/tiny.py", "calls = []\n", True]
            assert run(sandbox, code, program=program) == expected
        for denied in (
            "import tiny; open(tiny.__file__, 'a')",
            "import os; open(f'/proc/{os.getppid()}/maps').read()",
            "import pytest",
        ):
            with pytest.raises(GuestEnded):
                run(sandbox, denied, program=program)


def test_an_environment_is_built_once(wheel, capsys):
    folders = gather(lambda _: local_packages(PACKAGES, find_python(None)), range(4))
    wheel.unlink()
    assert set(folders) == {local_packages(PACKAGES, find_python(None))}
    assert capsys.readouterr().err.count("Installing") == 1


def test_a_killed_build_is_never_used():
    folder = local_packages(PACKAGES, find_python(None))
    (folder / "tiny.py").unlink()
    abandoned = folder.rename(folder.with_suffix(".partial-1"))
    assert (local_packages(PACKAGES, find_python(None)) / "tiny.py").exists()
    assert not abandoned.exists()


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        (Environment(("tiny==2.0",)), r"(?s)could not be built.*tiny==2\.0"),
        (Environment(("--target=elsewhere",)), "not a requirement"),
        (Environment(("tiny\n-e .",)), "not a requirement"),
        (Environment(("",)), "not a requirement"),
        (Environment(PACKAGES, "3.99"), "Python 3.99"),
        (Environment(PACKAGES, "3.8"), "from 3.9 on"),
        (Environment(PACKAGES, "--help"), "must be a version"),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_what_cannot_be_built_is_bad_input(kind, environment, message):
    with opened(kind) as sandbox, pytest.raises(BadInput, match=message):
        run(sandbox, "", program=replace(RUN_CODE, environment=environment))


def test_a_version_picks_an_interpreter_of_that_version():
    wanted = Environment((), "{}.{}".format(*sys.version_info))
    with opened("process") as sandbox:
        code = "import sys; result = sys.version_info[:2]"
        found = run(sandbox, code, program=replace(RUN_CODE, environment=wanted))
    assert tuple(found) == sys.version_info[:2]
