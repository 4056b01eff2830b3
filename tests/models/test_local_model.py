"""A real small model behind llama.cpp, at TTHE_LOCAL_MODEL. This checks plumbing, not accuracy."""

import os

import pytest

from tests.models.support import call, gateway_for
from tests.support.cases import sql
from tests.support.running import write_experiment
from tthe.domains.loading import load_tasks
from tthe.experiment_file import load_experiment
from tthe.harness.solve import solve
from tthe.runs.session import open_session

URL = os.environ.get("TTHE_LOCAL_MODEL", "").rstrip("/")

pytestmark = [
    pytest.mark.local_model,
    pytest.mark.skipif(not URL, reason="TTHE_LOCAL_MODEL is not set"),
    pytest.mark.parametrize(("provider", "url"), [("anthropic", URL), ("openai", f"{URL}/v1")]),
]
MODEL = {"name": "smollm2", "concurrency": 4, "retry_seconds": 30}


def test_it_solves_a_few_tasks(tmp_path, provider, url):
    model = {**MODEL, "provider": provider, "max_tokens": 200, "extra_body": {"temperature": 0}}
    path = write_experiment(tmp_path, sql.experiment(tmp_path, "true"), url, model=model)
    with open_session(load_experiment(path)) as session:
        session.model.check()
        harness, tasks = session.seed, load_tasks(session.domain)[:3]
        traces = [solve(session.domain, session.model, harness, task) for task in tasks]
    assert any(t.status == "ok" and t.answer.upper().startswith("SELECT") for t in traces)
    assert all(u.model and u.prompt_tokens and u.output_tokens for t in traces for u in t.usage)


def test_its_cut_and_overflowed_replies_are_named(tmp_path, provider, url):
    with gateway_for(url, tmp_path, provider=provider, max_tokens=4, **MODEL) as gateway:
        cut = gateway.ask(call("Count from one to fifty."))
        overflowed = gateway.ask(call("word " * 40_000))
    assert (cut.stop, cut.lasting, bool(cut.text)) == ("max_tokens", True, True)
    assert (overflowed.stop, overflowed.lasting) == ("context_overflow", False)
