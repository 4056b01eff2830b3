import subprocess
import sys
import uuid
from contextlib import closing

import pytest

from tests.sandboxes.support import eventually
from tthe.errors import BadInput, Outage
from tthe.sandboxes.engine import OWNER_LABEL, Confinement, Engine
from tthe.sandboxes.workspace import WorkspaceError, open_workspace
from tthe.util.concurrency import gather, spawn

BASE = "tthe-base"
SMALL = Confinement(memory_mb=128, processes=64, scratch={"/tmp": 16})
docker = pytest.mark.docker


@pytest.fixture
def engine():
    with closing(Engine()) as engine:
        yield engine


@pytest.fixture
def workspace(engine):
    with open_workspace(engine, BASE, SMALL) as workspace:
        yield workspace


def containers_of(engine, pid):
    found = engine.api.containers(all=True, filters={"label": OWNER_LABEL})
    return [each["Id"] for each in found if each["Labels"][OWNER_LABEL].endswith(f" {pid}")]


def test_no_engine_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with pytest.raises(BadInput, match="needs Docker"):
        Engine()


@docker
def test_commands_and_files(workspace):
    done = workspace.exec("cat; echo oops >&2; pwd; exit 3", stdin=b"in\n", folder="/tmp")
    assert (done.ending, done.code) == ("exited", 3)
    assert (done.stdout, done.stderr) == (b"in\n/tmp\n", b"oops\n")
    assert workspace.exec("true", stdin=b"unread" * 10**6).ok

    data = bytes(range(256)) * 8000
    workspace.write("/tmp/a b/$(it's)", data)
    assert workspace.read("/tmp/a b/$(it's)") == data

    with pytest.raises(WorkspaceError, match="more than 10 bytes"):
        workspace.read("/dev/zero", limit=10)
    with pytest.raises(WorkspaceError, match="No such file"):
        workspace.read("/tmp/absent")
    with pytest.raises(WorkspaceError, match="at most"):
        workspace.exec("#" * 200_000)
    assert gather(lambda n: workspace.exec(f"echo {n}").text, range(8)) == [
        f"{n}\n" for n in range(8)
    ]


@docker
def test_is_confined(workspace):
    status = workspace.exec("cat /proc/self/status").text
    assert "CapBnd:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert workspace.exec("id -u; ls /sys/class/net/*/address").text.split() == [
        "65534",
        "/sys/class/net/lo/address",
    ]
    assert "dummy-key" not in workspace.exec("env").text
    assert "Read-only" in workspace.exec("touch /var/tmp/file").text
    assert "not permitted" in workspace.exec("kill -STOP 1").text


@docker
def test_outlives_commands_that_pass_its_limits(workspace):
    slow = workspace.exec("echo early; : >/tmp/said; sleep 600 & sleep 600", seconds=1)
    assert slow.ending == "timeout"
    # On a machine that stalls, the limit can come before the first word.
    assert slow.text == "early\n" or not workspace.exec("test -e /tmp/said").ok
    flood = workspace.exec("yes", output_bytes=1000)
    assert (flood.ending, len(flood.stdout)) == ("output_limit", 1000)
    hungry = workspace.exec("python3 -c 'b\"x\" * 2**29'")
    assert (hungry.ending, hungry.code) == ("exited", 137)
    assert "No space" in workspace.exec("cat /dev/zero >/tmp/big; rm /tmp/big").text
    forks = "import os, time\nwhile os.fork(): pass\ntime.sleep(600)"
    assert "BlockingIOError" in workspace.exec("python3 -", stdin=forks.encode()).text
    names = "cat /proc/[0-9]*/comm"
    eventually(lambda: not {"sleep", "yes", "python3"} & set(workspace.exec(names).text.split()))


@docker
def test_losing_the_container_is_an_outage(engine, workspace):
    running = spawn(lambda: workspace.exec("touch /tmp/began; sleep 600"))
    eventually(lambda: workspace.exec("test -e /tmp/began").ok)
    engine.api.kill(workspace._container)
    with pytest.raises(Outage):
        running.result()
    with pytest.raises(Outage):
        workspace.exec("true")


@docker
def test_containers_go_when_the_host_is_killed(engine):
    script = f"""
from tthe.sandboxes.engine import Confinement, Engine
from tthe.sandboxes.workspace import open_workspace
engine = Engine()
engine._create("{BASE}", ["true"], Confinement(64), {{}})
with open_workspace(engine, "{BASE}", Confinement(64)) as workspace:
    print(workspace._container, flush=True)
    workspace.exec("sleep 600", 600)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as host:
        running = host.stdout.readline().decode().strip()
        Engine().close()
        before = containers_of(engine, host.pid)
        host.kill()
    assert len(before) == 2
    assert running in before
    eventually(lambda: running not in containers_of(engine, host.pid))
    Engine().close()
    eventually(lambda: not containers_of(engine, host.pid))


@docker
def test_an_image_is_built_once(engine):
    files = {"note": uuid.uuid4().bytes}
    steps = "COPY note /note\nRUN date +%N >/built"
    images = gather(lambda _: engine.build("test", BASE, steps, files), range(3))
    assert len(set(images)) == 1
    with open_workspace(engine, images[0], SMALL) as workspace:
        assert workspace.read("/note") == files["note"]
    with pytest.raises(BadInput, match="42 reasons"):
        engine.build("test", BASE, "RUN echo $((6 * 7)) reasons; false")


@docker
def test_an_image_takes_a_folder_by_its_name(engine, tmp_path):
    folder = tmp_path / uuid.uuid4().hex
    folder.mkdir()
    (folder / "file").write_text("first")
    image = engine.build("test", BASE, "COPY folder /kept", folder=folder)
    (folder / "file").unlink()
    assert engine.build("test", BASE, "COPY folder /kept", folder=folder) == image
    with open_workspace(engine, image, SMALL) as workspace:
        assert workspace.read("/kept/file") == b"first"
