from contextlib import contextmanager

from tests.support.scripted.server import ScriptedServer
from tthe.domains.loading import chosen_records
from tthe.domains.tools.domain import ToolsDomain
from tthe.experiment_file import build_experiment
from tthe.home import Home
from tthe.models.gateway import open_model
from tthe.sandboxes.choose import open_sandbox
from tthe.store.files import open_files


def domain_at(path, ids=None, **settings):
    tasks = {"path": str(path), **({"ids": str(ids)} if ids else {})}
    table = {"name": "test", "domain": "tools", "tasks": tasks, "model": {"name": "scripted"}}
    experiment = build_experiment({**table, **settings}, path.parent)
    return ToolsDomain(experiment, open_sandbox(experiment.sandbox))


def example_domain(**settings):
    return domain_at(ToolsDomain.example / "tasks.json", **settings)


def act(domain, task, calls, message="Done."):
    """The answer of a solve that makes these calls, which are pairs of name and arguments."""
    with domain.toolbox(task) as toolbox:
        (call_tool,) = toolbox.functions
        for name, arguments in calls:
            call_tool(name, arguments)
        return toolbox.finish(message)


def labels(grader):
    return {record.id: grader.label(record) for record in chosen_records(grader.domain)}


@contextmanager
def scripted(experiment, respond, grader=False):
    """A real gateway on a scripted server, and the requests that the server has had."""
    with ScriptedServer(respond) as server:
        settings = experiment.model.model_copy(update={"base_url": server.url})
        home = Home.from_environment()
        experiment = experiment.model_copy(update={"model": settings})
        with open_model(experiment, home, open_files(home.store), grader=grader) as model:
            yield model, server.requests
