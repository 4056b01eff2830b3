from contextlib import ExitStack

import pytest

from tests.support.own_agent import Solver, sandbox_with_own_packages, write_files

# One list of imports, so that the tests share a warm parent.
SEED = "import anthropic, openai, pydantic\ndef answer(prompt): return prompt\n"


@pytest.fixture(scope="module")
def sdk_sandbox():
    with sandbox_with_own_packages() as sandbox:
        yield sandbox


@pytest.fixture
def agent(sdk_sandbox, tmp_path):
    """Makes a `Solver` of an agent with these files."""
    with ExitStack() as stack:

        def make(respond=lambda request: "Shipped.", files=None, **settings):
            usual = {"agent.py": SEED, "requirements.txt": "anthropic\nopenai\n"}
            folder = write_files(tmp_path / "agent", usual | (files or {}))
            solver = Solver(sdk_sandbox, folder, tmp_path / "home", respond, **settings)
            return stack.enter_context(solver)

        yield make
