"""MCP servers and Python functions, which run on the host for an agent or a `ctx` harness."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.own_agent import agent_experiment, write_files
from tests.support.ui import until
from tthe.domains.base import Domain
from tthe.errors import BadInput, Outage
from tthe.experiment.harness import ToolSettings
from tthe.harness.files import Harness
from tthe.harness.host import Host
from tthe.harness.solve import solve
from tthe.sandboxes.process import ProcessSandbox
from tthe.tasks.types import Task

SERVER = """
    import os, socket, sys
    from mcp.server import MCPServer
    server, calls = MCPServer("shop"), []
    assert "$QUIET" not in sys.warnoptions

    @server.tool(annotations={"readOnlyHint": True})
    def find(number: int) -> str:
        calls.append(number)
        return f"order {number}, call {len(calls)}, {os.environ.get('CRM_TOKEN')}"

    @server.tool()
    def refund(number: int) -> int:
        calls.append(number)
        return len(calls)

    @server.tool(annotations={"readOnlyHint": True})
    def die() -> str:
        os._exit(1)

    @server.resource("shop://policy")
    def policy() -> str:
        return "Thirty days."

    if sys.argv[1:]:
        import uvicorn
        uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
    else:
        server.run()
"""
CLIENT = """
    import sys
    from pathlib import Path
    from mcp import Client, StdioServerParameters
    file = str(Path(__file__).with_name("server.py"))
    async def answer(question):
        async with Client(TARGET or StdioServerParameters(command=sys.executable, args=[file])) as shop:
            seen = [[tool.name for tool in (await shop.list_tools()).tools]]
            for name in question.split():
                seen.append((await shop.call_tool(name, {"number": 7})).content[0].text)
            return [*seen, (await shop.read_resource("shop://policy")).contents[0].text]
    TARGET = None
"""  # noqa: E501
FILES = {"server.py": SERVER, "agent.py": CLIENT}
STDIO = {"command": ["python", "server.py"]}


def seen(trace):
    assert trace.status == "ok", trace.detail
    return json.loads(trace.answer)


def test_an_agent_s_mcp_client_gets_only_what_changes_nothing(agent, monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "real")
    monkeypatch.setenv("QUIET", "ignore")
    shop = {"command": ["python", "-W$QUIET", "server.py"], "env": ["CRM_TOKEN", "QUIET"]}
    solver = agent(files=FILES, tools={"shop": shop})
    trace = solver.solve("find refund")
    tools, found, refunded, policy = seen(trace)
    assert (tools, found, policy) == (["find", "die"], "order 7, call 1, real", "Thirty days.")
    assert "offers no tool `refund`" in refunded
    assert trace.events[0] == {
        "kind": "tool",
        "name": "find",
        "arguments": {"number": 7},
        "result": found,
    }
    assert seen(solver.solve("find refund"))[1] == found, "candidates see the same data"
    assert seen(solver.solve("find"))[1] == "order 7, call 2, real"
    with pytest.raises(Outage, match=r"\[tools.shop\] failed"):
        solver.solve("die")
    assert seen(solver.solve("find find"))[1] == "order 7, call 1, real", "it is started again"


def test_a_fresh_server_offers_everything_and_forgets_it(agent):
    solver = agent(files=FILES, tools={"shop": STDIO | {"fresh": True}})
    assert [seen(solver.solve("refund refund"))[1:3] for _ in range(2)] == [["1", "2"]] * 2


def test_a_server_that_is_not_named_gets_the_lines_to_add(agent):
    trace = agent(files=FILES).solve("find")
    assert trace.status == "needs_outside"
    assert 'command = ["python", "server.py"]' in trace.detail


def test_a_server_over_http(agent, tmp_path):
    write_files(tmp_path, {"server.py": SERVER})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, number = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        command = [sys.executable, tmp_path / "server.py", str(number)]
        server = subprocess.Popen(command, pass_fds=[number])
    try:
        solver = agent(files=FILES, tools={"shop": {"url": url, "allow": ["refund"]}})
        edits = {"agent.py": CLIENT.replace("= None", f"= {url!r}")}
        assert [seen(solver.solve("refund", edits))[1] for _ in range(2)] == ["1", "2"]
    finally:
        server.kill()
    until(lambda: server.poll() is not None)
    with pytest.raises(Outage):
        solver.solve("refund", edits)


CRM = '''
    import os, socket
    from pydantic import BaseModel

    class Order(BaseModel):
        number: int
        pid: int

    def loud(function):
        return lambda *given: f"{function(*given).number}!"

    @loud
    def find(number: int) -> Order:
        """Finds an order."""
        print("not a reply")
        socket.socket().close()
        return Order(number=[0, 7][number], pid=os.getpid())

    async def reach(port: int) -> str:
        return str(socket.create_connection(("127.0.0.1", port)))
'''
FUNCTIONS = {"crm": {"functions": ["crm:find", "crm:reach"], "read_only": True}}


def test_a_function_s_body_runs_on_the_host_as_the_user_wrote_it(agent):
    code = """
        from crm import find, reach
        def answer(question):
            if question.isdigit():
                return reach(int(question))
            try:
                find(2)
            except IndexError:
                return find(1)
    """
    solver = agent(files={"crm.py": CRM, "agent.py": code}, tools=FUNCTIONS)
    trace = solver.solve(edits={"crm.py": CRM.replace("[0, 7]", "[0, 8]")})
    assert (trace.status, trace.answer) == ("ok", "7!"), trace.detail
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(Outage, match="ConnectionRefusedError"):
            solver.solve(str(deaf.getsockname()[1]))


def test_a_changed_helper_of_a_host_tool_gives_new_results(agent):
    crm = "from stock import COUNT\ndef count() -> int:\n    return COUNT\n"
    files = {"crm.py": crm, "agent.py": "import crm\nanswer = lambda _: crm.count()"}
    tools = {"crm": {"functions": ["crm:count"], "read_only": True}}
    for count in "12":
        solver = agent(files=files | {"stock.py": f"COUNT = {count}"}, tools=tools)
        assert solver.solve().answer == count


@pytest.mark.parametrize(
    "settings",
    [
        {"command": ["server", "postgresql://shop:made-up@db/shop"]},
        {"command": ["server", "--api-key", "made-up"]},
        {"url": "https://shop.example/mcp?api_key=made-up"},
    ],
)
def test_settings_hold_no_secret(settings):
    with pytest.raises(ValueError, match="take the secret out"):
        ToolSettings(**settings)


def without_agent(folder, tools):
    write_files(folder, {"crm.py": CRM})
    return agent_experiment(folder, tools=tools).model_copy(update={"agent": None})


def test_a_ctx_harness_gets_host_tools_by_name(tmp_path):
    experiment = without_agent(tmp_path, FUNCTIONS)
    harness = Harness.of("def solve(task, ctx): return f'{ctx.find(1).number} {ctx.find(2).error}'")
    with closing(ProcessSandbox()) as sandbox, Host(experiment) as host:
        trace = solve(Domain(experiment, sandbox), None, harness, Task("1", "?"), host=host)
        assert "`ctx.find` takes" in host.guide() and "Finds an order." in host.guide()
    assert trace.answer == "7 IndexError: list index out of range", trace.detail


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"functions": ["crm:find"]}, "Not offered: find"),
        ({"functions": ["crm:find"], "read_only": ["fnid"]}, "no tool `fnid`, only find"),
        ({"functions": ["crm:lost"], "read_only": True}, "no `def lost`"),
        ({"command": ["./absent"]}, "did not start"),
        ({"command": ["./absent"], "env": ["TTHE_UNSET"]}, r"needs \$TTHE_UNSET"),
    ],
)
def test_bad_set_up_is_named_before_anything_is_spent(tmp_path, settings, words):
    with (
        Host(without_agent(tmp_path, {"crm": settings})) as host,
        pytest.raises(BadInput, match=words),
    ):
        host.prepare(None)
