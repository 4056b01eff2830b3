"""What is asked of engines that differ from Docker's usual one, here scripted on loopback."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from docker import ContextAPI

from tests.sandboxes.support import RUN_CODE, SMALL
from tthe.errors import Outage
from tthe.sandboxes import containers
from tthe.sandboxes.images import Image


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        last = self.path.partition("?")[0].rpartition("/")[2]
        self.send(200, self.server.facts.get(last, []))

    def do_POST(self):
        self.server.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send(500, {"message": "This engine runs nothing."})

    def send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Named only by the current context, as Docker Desktop's is. The machine's own is shut out."""
    monkeypatch.setattr(
        "docker.api.client.UnixHTTPAdapter",
        lambda *_, **__: pytest.fail("The context was ignored."),
    )
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text('{"currentContext": "desktop"}')
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"tcp://127.0.0.1:{server.server_port}"
        ContextAPI.create_context("desktop", host=address, skip_tls_verify=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "security", "user", "owner"),
    [
        ("Engine", [], "1000:1000", "uid=1000"),
        ("Engine", ["name=rootless"], "0:0", "uid=0"),
        ("Podman Engine", [], "1000:1000", "U"),
        ("Podman Engine", ["name=rootless"], "0:0", "U"),
    ],
)
def test_the_guests_user_owns_the_scratch_folder(engine, monkeypatch, name, security, user, owner):
    monkeypatch.setattr(containers, "os", SimpleNamespace(getuid=lambda: 1000, getgid=lambda: 1000))
    monkeypatch.setattr(containers, "guest_image", lambda *_: Image("id", None))
    version = {"ApiVersion": "1.41", "Components": [{"Name": name}]}
    engine.facts = {"version": version, "info": {"SecurityOptions": security}}

    with (
        closing(containers.DockerSandbox("id")) as sandbox,
        pytest.raises(Outage, match="runs nothing"),
        sandbox.start(RUN_CODE, SMALL),
    ):
        pass

    config = engine.asked["HostConfig"]
    assert (engine.asked["User"], config["CapDrop"]) == (user, ["ALL"])
    assert owner in config["Tmpfs"]["/sandbox"].split(",")
