"""A `ctx` harness as a folder that runs without tthe.

Its `runtime.py` is put together from the modules here and from those of tthe's own that they use,
so the schema, the search and the examples are what the harness evolved with.
"""

import json
from contextlib import closing
from dataclasses import asdict
from functools import cache
from importlib import import_module
from inspect import getsource
from pathlib import Path

from tthe.domains import Domain, domain_class
from tthe.domains.sql.disk import discover
from tthe.domains.sql.domain import SqlDomain
from tthe.domains.text.domain import TextDomain
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.harness.files import REQUIREMENTS, RUNTIME, SETTINGS, STANDALONE, Harness
from tthe.models.providers import responses
from tthe.models.providers.live import protocol_of
from tthe.models.roles import endpoint_of
from tthe.sandboxes.choose import open_sandbox
from tthe.tasks.types import Task
from tthe.util.excerpts import Statement, statements
from tthe.util.templates import render
from tthe.util.values import Json

SDKS = {
    "anthropic": "anthropic",
    "bedrock": "anthropic[bedrock]",
    "vertex": "anthropic[vertex]",
    "openai": "openai",
    "azure": "openai",
}
MODEL_KEYS = (
    *("provider", "name", "base_url", "api_key_env", "region", "project", "headers"),
    *("max_tokens", "extra_body"),
)
DRIVERS = {"sqlite": [], "duckdb": ["duckdb", "pytz"], "postgres": ["psycopg[binary]"]}


def standalone_files(experiment: Experiment, harness: Harness) -> dict[str, str]:
    """What goes beside the harness's own files."""
    solver = endpoint_of(experiment.model, "solver")
    if experiment.domain not in ("text", "sql") or experiment.tools:
        raise BadInput("--standalone serves the text and sql domains, without `[tools]`.")
    if solver.provider not in SDKS:
        raise BadInput("--standalone needs a live model, and this one is a recording.")
    for name in harness.files.keys() & STANDALONE:
        raise BadInput(f"The harness has a file {name} of its own, which --standalone needs.")
    with (
        closing(open_sandbox(experiment.sandbox)) as sandbox,
        closing(domain_class(experiment.domain, Path())(experiment, sandbox)) as domain,
    ):
        world = _world(domain)
    dialect = world.get("dialect")
    protocol = protocol_of(solver).__name__.rpartition(".")[2]
    ask, tools = f"ask_{protocol}", f"{dialect or 'text'}_tools"
    roots = {"context": "answer", "protocols": ask, "tools": tools}
    model = {key: value for key, value in vars(solver).items() if key in MODEL_KEYS}
    if protocol == "responses":
        model["extra_body"] = responses.renamed(solver.extra_body)
    limits = experiment.limits.model_dump(include={"model_calls", "tool_calls", "tokens"})
    settings = {"model": model, "limits": limits, "rules": experiment.rules_text, **world}
    settings["longest"] = max(experiment.model.max_tokens, experiment.model.agent_max_tokens)
    parts = _gathered({f"{__name__}.{module}": name for module, name in roots.items()})
    return {
        RUNTIME: render("serving/standalone/runtime.py.j2", **parts, ask=ask, tools=tools) + "\n",
        SETTINGS: json.dumps(settings, indent=1) + "\n",
        REQUIREMENTS: "\n".join([SDKS[solver.provider], *DRIVERS.get(str(dialect), ())]) + "\n",
    }


def _world(domain: Domain) -> dict[str, Json]:
    """What the domain's tools need, as it is now."""
    if isinstance(domain, TextDomain):
        documents = domain.documents()
        return {"spec": domain.spec, "documents": documents and dict(documents.texts)}
    assert isinstance(domain, SqlDomain)
    place = str(domain.experiment.tasks.databases)
    files = {} if "://" in place else discover(Path(place))
    databases = {
        name: {
            "place": str(files.get(name, place)),
            "tables": [
                asdict(table) for table in domain.reader.tables(Task("", "", {"db_id": name}))
            ],
        }
        for name in domain.reader.databases.names
    }
    options = domain.options.model_dump(include={"query_seconds", "schema_characters"})
    return {"dialect": domain.reader.dialect, **options, "databases": databases}


def _gathered(roots: dict[str, str]) -> dict[str, str]:
    """The imports, and the definitions that `roots` need, each after those that it uses."""
    imports: set[str] = set()
    definitions: list[str] = []
    origins: dict[str, str] = {}
    visited: set[tuple[str, str]] = set()

    def take(module: str, name: str) -> None:
        if (module, name) in visited:
            return
        visited.add((module, name))
        for found in (s for s in _statements_of(module) if name in s.binds):
            if found.module and found.module.startswith("tthe."):
                take(found.module, name)
                continue
            if origins.setdefault(name, found.text) != found.text:
                raise ValueError(f"Two of the runtime's modules define `{name}`. Rename one.")
            for used in sorted(found.uses):
                take(module, used)
            if found.module:
                imports.add(found.text)
            elif found.text not in definitions:
                definitions.append(found.text)

    for module, name in roots.items():
        take(module, name)
    ordered = sorted(imports, key=lambda line: (line.startswith("from"), line))
    return {"imports": "\n".join(ordered), "definitions": "\n\n\n".join(definitions)}


@cache
def _statements_of(module: str) -> list[Statement]:
    return list(statements(getsource(import_module(module))))
