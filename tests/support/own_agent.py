"""Solving with a user's agent, written for the test."""

import sysconfig
import textwrap
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from unittest import mock

from tests.support.scripted.server import ScriptedServer
from tthe.domains.base import Domain
from tthe.experiment import Experiment
from tthe.harness.agent_folder import read_agent
from tthe.harness.host import Host
from tthe.harness.solve import solve
from tthe.home import Home
from tthe.models.gateway import open_model
from tthe.sandboxes import environments
from tthe.sandboxes.process import ProcessSandbox
from tthe.store.files import open_files
from tthe.tasks.types import Task


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        (folder / name).write_bytes(data)
    return folder


def agent_experiment(folder, agent=None, **settings):
    table = {"tasks": {"path": folder / "tasks.jsonl"}, "model": {"name": "scripted"}, **settings}
    agent = {"path": folder, "entry": "agent:answer", **(agent or {})}
    return Experiment(name="own", domain="text", folder=folder, agent=agent, **table)


@contextmanager
def sandbox_with_own_packages():
    """Its agents get the tests' own packages, so that nothing is installed."""
    packages = Path(sysconfig.get_path("purelib"))
    with (
        mock.patch.object(environments, "local_packages", lambda *_: packages),
        closing(ProcessSandbox()) as sandbox,
    ):
        yield sandbox


class Solver(ExitStack):
    """The agent in `folder`, against a scripted model."""

    def __init__(self, sandbox, folder, home, respond, provider="anthropic", **settings):
        super().__init__()
        self.server = self.enter_context(ScriptedServer(respond))
        model = {"name": "scripted", "base_url": self.server.url, "provider": provider}
        self.experiment = agent_experiment(folder, model=model, **settings)
        files = open_files(Home(home).store)
        self.model = self.enter_context(open_model(self.experiment, Home(home), files))
        self.host = self.enter_context(Host(self.experiment, files))
        self.domain = Domain(self.experiment, sandbox)
        self.seed = read_agent(self.experiment)

    def solve(self, task="Where is order 7?", edits=None):
        task = Task("1", task) if isinstance(task, str) else task
        edits = {name: textwrap.dedent(text) for name, text in (edits or {}).items()}
        return solve(self.domain, self.model, self.seed.edited(edits), task, host=self.host)
