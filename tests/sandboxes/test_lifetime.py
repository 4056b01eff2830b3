"""Choosing a back end, and what is left when a part of it, or the host, dies."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import docker
import psutil
import pytest

from tests.sandboxes.support import IMAGE, KINDS, RUN_CODE, SMALL, eventually, gone, run
from tthe.errors import BadInput, Outage
from tthe.experiment.harness import SandboxSettings
from tthe.sandboxes import canary, images, link, process
from tthe.sandboxes.base import GuestEnded
from tthe.sandboxes.choose import open_sandbox
from tthe.sandboxes.engine import OWNER_LABEL

WAIT = "import time; open('file', 'w').close(); channel.send('waiting'); time.sleep(600)"
HOST = """
import signal, sys
from tests.sandboxes.support import *
from tthe.experiment.harness import SandboxSettings
from tthe.sandboxes.choose import open_sandbox

signal.signal(signal.SIGINT, lambda *_: None)
sandbox = open_sandbox(SandboxSettings(kind=sys.argv[1], image=IMAGE))
with sandbox.start(RUN_CODE, SMALL) as guest:
    guest.send("open('file', 'w').close()\\nwhile True: channel.send(channel.receive())")
    for line in sys.stdin:
        guest.send(line.strip())
        print(guest.receive(60), flush=True)
"""


def opened(kind, image=IMAGE):
    return closing(open_sandbox(SandboxSettings(kind=kind, image=image)))


def containers_of(pid, **filters):
    with closing(docker.from_env()) as client:
        found = client.api.containers(all=True, filters={"label": OWNER_LABEL, **filters})
    return [each["Id"] for each in found if each["Labels"][OWNER_LABEL].endswith(f" {pid}")]


@contextmanager
def host(kind, folder):
    with subprocess.Popen(
        [sys.executable, "-c", HOST, kind],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TMPDIR": str(folder)},
        start_new_session=True,
    ) as running:
        try:
            assert echoes(running)
            yield running
        finally:
            running.kill()


def echoes(running):
    print("hello", file=running.stdin, flush=True)
    return running.stdout.readline() == "hello\n"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_ctrl_c_spares_guests_and_kill_9_of_the_host_leaves_nothing(scratch):
    with host("process", scratch) as running:
        os.killpg(running.pid, signal.SIGINT)
        assert echoes(running)
        family = psutil.Process(running.pid).children(recursive=True)
        assert len(family) == 3
        assert list(scratch.rglob("file"))
    eventually(lambda: all(map(gone, family)))
    assert list(scratch.iterdir()) == []


@pytest.mark.docker
def test_kill_9_of_the_host_removes_its_containers(scratch):
    with host("docker", scratch) as running:
        assert containers_of(running.pid)
    eventually(lambda: not containers_of(running.pid))


@pytest.mark.parametrize("victim", [0, 1], ids=["warden", "warm parent"])
def test_death_of_the_back_end_is_an_outage_and_it_recovers(scratch, victim):
    with opened("process") as sandbox:
        with sandbox.start(RUN_CODE, SMALL) as guest:
            guest.send(f"import os; channel.send(os.getppid()); {WAIT}")
            warden = psutil.Process(guest.receive(60)).parent()
            assert warden.ppid() == os.getpid() and guest.receive(60) == "waiting"
            family = [warden, *warden.children(recursive=True)]
            family[victim].kill()
            with pytest.raises(Outage):
                guest.receive(60)
        eventually(lambda: all(map(gone, family)))
        assert run(sandbox, "result = 1") == 1
    assert list(scratch.iterdir()) == []


@pytest.mark.docker
def test_a_container_is_hardened_and_its_death_is_an_outage():
    before = set(containers_of(os.getpid()))
    with opened("docker") as sandbox, closing(docker.from_env()) as client:
        with sandbox.start(RUN_CODE, SMALL) as guest:
            # The container that asked the image for its Python may still be on its way out.
            [name] = set(containers_of(os.getpid(), status="running")) - before
            container = client.containers.get(name)
            config = container.attrs["HostConfig"]
            assert (config["NetworkMode"], config["CapDrop"]) == ("none", ["ALL"])
            assert config["ReadonlyRootfs"] and config["Memory"] and config["PidsLimit"]
            container.kill()
            with pytest.raises(Outage):
                guest.receive(60)
        assert run(sandbox, "import os; result = os.getuid()") != 0
    eventually(lambda: set(containers_of(os.getpid())) <= before)


def test_leaving_the_context_ends_the_guest_and_its_files(scratch):
    with opened("process") as sandbox:
        with sandbox.start(RUN_CODE, SMALL) as guest:
            shut = "channel.receive(); os.mkdir('shut', 0)"
            guest.send(f"import os; channel.send(os.getpid()); {shut}; {WAIT}")
            running = psutil.Process(guest.receive(60))
            guest.send("go")
            # Only root can measure such a folder. For other users the guest is ended over it.
            with suppress(GuestEnded):
                guest.receive(60)
        assert gone(running)
        assert list(scratch.glob("*/*")) == []


@pytest.mark.parametrize("kind", KINDS)
def test_closing_is_an_outage_for_guests_now_and_later(kind):
    with opened(kind) as sandbox, sandbox.start(RUN_CODE, SMALL) as guest:
        sandbox.close()
        with pytest.raises(Outage, match="closed"):
            guest.receive(60)
        with pytest.raises(Outage, match="closed"):
            run(sandbox, "")


def test_a_guest_that_cannot_be_confined_never_runs(monkeypatch):
    monkeypatch.setattr(link, "guest_filter", lambda machine: b"no filter")
    with opened("process") as sandbox, pytest.raises(Outage, match="could not confine"):
        run(sandbox, "result = 1")


def test_the_canary_check_finds_a_sandbox_that_does_not_confine(monkeypatch):
    allow_everything = bytes.fromhex("060000000000ff7f")
    monkeypatch.setattr(link, "guest_filter", lambda machine: allow_everything)
    monkeypatch.setattr(process, "Layout", lambda root, packages, _: link.Layout(root, None, "off"))
    with opened("process") as sandbox:
        failed = " ".join(name for name, passed, _ in canary.check(sandbox) if not passed)
    assert all(word in failed for word in ("read", "change", "connect", "signal", "start"))


def test_auto_prefers_the_process_back_end():
    with opened("auto") as sandbox:
        assert sandbox.kind == "process"


@pytest.mark.docker
def test_auto_without_landlock_builds_an_image_and_uses_docker(monkeypatch):
    monkeypatch.setattr(process, "landlock_version", lambda: 0)
    monkeypatch.setattr(images, "BASE", IMAGE)
    with opened("auto", image=None) as sandbox:
        assert (sandbox.kind, run(sandbox, "result = 1")) == ("docker", 1)


@pytest.mark.parametrize(
    ("kind", "message"),
    [("auto", "Landlock.*Docker"), ("process", "Landlock"), ("docker", "Docker")],
)
def test_without_a_back_end_nothing_runs(monkeypatch, tmp_path, kind, message):
    monkeypatch.setattr(process, "landlock_version", lambda: 0)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with pytest.raises(BadInput, match=message):
        opened(kind)
