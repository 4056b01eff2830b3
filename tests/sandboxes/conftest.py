import os
import subprocess
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from tests.sandboxes.support import IMAGE, ORDINARY_USER, SYSTEM_PYTHON, as_root
from tthe.sandboxes import containers, environments, process


def _process_as_ordinary_user(patch):
    """Root's own interpreter often lies where nobody else can read it."""
    if not SYSTEM_PYTHON.exists():
        pytest.skip(f"needs {SYSTEM_PYTHON}")
    as_user = partial(subprocess.Popen, user=ORDINARY_USER, group=ORDINARY_USER, extra_groups=[])
    patch.setattr(process, "subprocess", SimpleNamespace(**vars(subprocess) | {"Popen": as_user}))
    patch.setattr(environments, "find_python", lambda version: SYSTEM_PYTHON)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("process-root", marks=as_root),
        "process-user",
        pytest.param("docker-root", marks=[as_root, pytest.mark.docker]),
        pytest.param("docker-user-without-landlock", marks=pytest.mark.docker),
    ],
)
def setting(request):
    """Each back end, started by root and by an ordinary user: `.sandbox`, and that `.user`."""
    user = 0 if "root" in request.param else os.getuid() or ORDINARY_USER
    with pytest.MonkeyPatch.context() as patch:
        if request.param.startswith("docker"):
            if user != os.getuid():
                patch.setattr(containers, "_user", lambda engine: f"{user}:{user}")
            sandbox = containers.DockerSandbox(IMAGE, "without-landlock" not in request.param)
        else:
            if user != os.getuid():
                _process_as_ordinary_user(patch)
            sandbox = process.ProcessSandbox()
        with closing(sandbox):
            yield SimpleNamespace(sandbox=sandbox, user=user)


@pytest.fixture
def sandbox(setting):
    return setting.sandbox
