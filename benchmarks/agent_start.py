"""What a warm solve adds to a user's agent, against the same agent called in its own warm process.

python -m benchmarks.agent_start [AGENT ...]

Both make two model calls, which the solve finds cached. CPU time counts the host and every process
of the sandbox. An agent that starts an MCP server in each call is only solved, not called.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from tests.support import sample_agents
from tests.support.own_agent import Solver
from tests.support.scripted.server import ScriptedServer
from tthe.harness.agent_runner import MODEL_KEYS, NO_TELEMETRY, AgentRunner
from tthe.sandboxes.environments import local_environment
from tthe.sandboxes.process import ProcessSandbox

COUNT = 40
DIRECT = """
import asyncio, inspect, statistics, sys, time
from agent import answer
times = []
for number in range(int(sys.argv[1])):
    question = f"Where is order {number}?"
    is_chat = "messages" in inspect.signature(answer).parameters
    began = time.process_time()
    value = answer([{"role": "user", "content": question}] if is_chat else question)
    if inspect.iscoroutine(value):
        asyncio.run(value)
    times.append(time.process_time() - began)
print(statistics.median(times))
"""


def cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])


def solved_ms(solver: Solver) -> tuple[float, float]:
    """The median time that a solve takes, and its mean CPU time."""
    solver.solve()
    times, before = [], cpu_seconds()
    for _ in range(COUNT):
        began = time.perf_counter()
        trace = solver.solve()
        times.append(time.perf_counter() - began)
        assert trace.status == "ok", trace.detail
    return statistics.median(times) * 1000, (cpu_seconds() - before) / COUNT * 1000


def direct_ms(solver: Solver, folder: Path) -> float:
    python, packages = local_environment(AgentRunner(solver.experiment).environment(solver.seed))
    with ScriptedServer(sample_agents.solver) as server:
        variables = NO_TELEMETRY | dict.fromkeys(MODEL_KEYS, "dummy")
        variables |= {"ANTHROPIC_BASE_URL": server.url, "OPENAI_BASE_URL": server.url}
        variables |= {"PYTHONPATH": str(packages)}
        command = [python, "-B", "-c", DIRECT, "15"]
        return float(subprocess.check_output(command, cwd=folder, env=variables)) * 1000


def main() -> None:
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    for name in sys.argv[1:] or sample_agents.TOOLS:
        folder, tools = sample_agents.FOLDER / name, sample_agents.TOOLS[name]
        with tempfile.TemporaryDirectory() as home, closing(ProcessSandbox()) as sandbox:
            os.environ["TTHE_HOME"] = home
            with Solver(sandbox, folder, Path(home), sample_agents.solver, tools=tools) as solver:
                taken, cpu = solved_ms(solver)
                line = f"{name}: a solve takes {taken:.0f} ms, and {cpu:.0f} ms of CPU"
                if not tools:
                    direct = direct_ms(solver, folder)
                    line += f": {cpu - direct:.0f} ms more than a call, {cpu / direct:.1f} times"
        print(line, flush=True)


if __name__ == "__main__":
    main()
