"""`demo --local`, with a scripted model in place of llama.cpp's server."""

import os
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.running import tthe

SERVER = f"""#!{sys.executable}
import os, pathlib, sys, time
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.support.scripted import server

def healthy(handler):
    handler.send_response(200)
    handler.end_headers()

if "--hf-repo" in sys.argv:
    sys.exit("failed to download the model")
pathlib.Path(__file__).with_name("pid").write_text(str(os.getpid()))
server._Handler.do_GET = healthy
with server.ScriptedServer(lambda request: "No idea.", int(sys.argv[-1])):
    time.sleep(300)
"""


@pytest.fixture
def llama(tmp_path, monkeypatch):
    (program := tmp_path / "llama-server").write_text(SERVER)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("OPENAI_API_KEY")
    return program


def test_both_harnesses_are_scored_afresh_and_the_server_is_stopped(llama):
    assert "failed to download" in tthe("demo", "--local", code=2)["error"]

    result = tthe("demo", "--local", "--gguf", llama)

    # The evolved harness answers most messages without asking the solver.
    assert result["local"]["seed"] == 0 < result["local"]["evolved"]
    assert not psutil.pid_exists(int(llama.with_name("pid").read_text()))


def test_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Install llama.cpp" in tthe("demo", "--local", code=2)["error"]
