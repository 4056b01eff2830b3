"""What the sandbox tests share."""

import os
import time
from pathlib import Path

import psutil
import pytest

from tthe.sandboxes.base import Program, Quota

RUN_CODE = Program(Path(__file__).with_name("run_code.py"))
SMALL = Quota(memory_mb=64)
IMAGE = "tthe-base"
ORDINARY_USER = 54321
SYSTEM_PYTHON = Path("/usr/bin/python3")

as_root = pytest.mark.skipif(os.getuid() != 0, reason="needs root")
KINDS = ["process", pytest.param("docker", marks=pytest.mark.docker)]


def run(sandbox, code, quota=SMALL, program=RUN_CODE):
    """The `result` that `code` leaves in a fresh guest."""
    with sandbox.start(program, quota) as guest:
        guest.send(code)
        return guest.receive(60)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
