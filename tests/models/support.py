import subprocess
import sys
import time
from pathlib import Path

from tthe.experiment import Experiment
from tthe.home import Home
from tthe.models.gateway import open_model
from tthe.models.types import Call, Request
from tthe.store.files import open_files

TOOL = {"name": "probe", "description": "Look.", "input_schema": {"type": "object"}}


def gateway_for(
    url, home, experiment=None, budget=None, notify=print, grades=False, arm="", **model
):
    settings = {
        "name": "trial",
        "domain": "sql",
        "tasks": {"path": "unused"},
        "model": {"name": "scripted", "base_url": url, **model},
        "budget": budget or {},
        **(experiment or {}),
    }
    home = Home(Path(home))
    files = open_files(home.store)
    return open_model(Experiment.model_validate(settings), home, files, notify, grades, arm)


def call(prompt="question", role="solver", **rest):
    return Call(role, Request.of(prompt), **rest)


def in_turn(*replies):
    """A responder that gives each reply once, and then the last one again and again."""
    queue = list(replies)
    return lambda request: queue.pop(0) if len(queue) > 1 else queue[0]


def converse(gateway, turns, opening="question", system="", **rest):
    """An agent's loop, in which every tool call is answered."""
    messages = [{"role": "user", "content": opening}]
    for _ in range(turns):
        reply = gateway.ask(Call("proposer", Request(messages, system, [TOOL]), **rest))
        results = [
            {"type": "tool_result", "tool_use_id": use["id"], "content": "seen " * 40}
            for use in reply.tool_calls
        ]
        messages = [
            *messages,
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": results},
        ]
    return messages


def start_python(code, **options):
    prelude = "from tests.models.support import *\n"
    root = Path(__file__).parents[2]
    return subprocess.Popen([sys.executable, "-c", prelude + code], cwd=root, text=True, **options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
