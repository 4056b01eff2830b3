"""A user's agent through the command line, Python and the UI's launch path, in CPU time.

    python -m benchmarks.ways_in [FILES:TASKS ...]

The agent imports all of its files, of 100 lines each. The model answers at once, and the first of
two batches evolves. Each way starts with an empty home, in a new process, whose sandboxes count.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import parcels
from tests.support.dagster_runs import launch_command
from tests.support.own_agent import write_files
from tests.support.running import command, compile_as_installed
from tests.support.scripted.agents import submit
from tests.support.scripted.server import ScriptedServer

SIZES = ("2:20", "200:20", "2:200")
AGENT = """import httpx2
import skills

def answer(prompt):
    body = {{"model": "m", "max_tokens": 99, "system": "skill {skill} salt 0"}}
    body["messages"] = [{{"role": "user", "content": prompt}}]
    return httpx2.post("{url}/v1/messages", json=body).json()["content"][0]["text"]
"""
FUNCTION = '''
def step_{0}(rows, limit={0}):
    """Totals the rows of kind {0}."""
    totals = {{}}
    for row in rows[:limit]:
        if row.get("kind") == "kind {0}" and row["amount"] > 0:
            totals[row["name"]] = totals.get(row["name"], 0) + row["amount"]
    ranked = sorted(totals.items(), key=lambda item: -item[1])
    return [f"{{name}}: {{total:.2f}}" for name, total in ranked]

'''
COMMANDS = (
    "run EXP",
    "solve EXP --set tasks.path=other.jsonl",
    "compare EXP --tasks fresh.jsonl",
    "export EXP --out exported",
    "report EXP --out report.html",
)
EVOLVE = """
import tthe, tomllib
given = tomllib.load(open("trial.toml", "rb"))
tthe.evolve(
    "agent", "parcels.jsonl", entry="agent:answer", model=given["model"], name="trial",
    settings={"search": given["search"]}, progress=False, **given["options"],
)
"""
SOLVE = """
import json, tthe
with tthe.load("trial.toml") as agent:
    assert all(agent.solve(json.loads(line)["prompt"]).ok for line in open("other.jsonl"))
"""
REGISTER = """
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.pipelines.ui import register_partitions
register_partitions([load_experiment("trial.toml")], Home.from_environment())
"""


def agent_files(count, url):
    modules = {
        f"skills/skill{n}.py": "".join(FUNCTION.format(10 * n + k) for k in range(10))
        for n in range(count - 2)
    }
    imports = "".join(f"from . import skill{n}\n" for n in range(count - 2))
    own = {"agent.py": AGENT.format(skill=0, url=url), "requirements.txt": "httpx2\n"}
    return {**own, "skills/__init__.py": imports, **modules}


def write_all(folder, url, files, tasks):
    write_files(folder / "agent", agent_files(files, url))
    for run, name in enumerate(("other", "fresh"), 1):
        parcels.experiment(folder, url, "", tasks, run)
        (folder / "parcels.jsonl").rename(folder / f"{name}.jsonl")
    agent, search = {"path": "agent", "entry": "agent:answer"}, {"batch_size": tasks // 2}
    path = parcels.experiment(folder, url, "", tasks, agent=agent, search=search)
    path.write_text(path.read_text().replace('harness = "seed.py"\n', ""))


def cpu_seconds(folder, home, *lines):
    before, variables = os.times(), {**os.environ, "TTHE_HOME": str(folder / home)}
    for line in lines:
        ended = subprocess.run(line, env=variables, cwd=folder, capture_output=True, text=True)
        if ended.returncode:
            sys.exit(ended.stderr)
    return sum(os.times()[2:4]) - sum(before[2:4])


def measure(folder):
    def python(code):
        return [sys.executable, "-c", code]

    found = {
        f"tthe {line.split()[0]}": cpu_seconds(
            folder, "cli", command(*line.replace("EXP", "trial.toml").split())
        )
        for line in COMMANDS
    }
    assert "skill 100" in (folder / "exported" / "agent.py").read_text()
    found["tthe.evolve"] = cpu_seconds(folder, "python", python(EVOLVE))
    found["tthe.load, and solve"] = cpu_seconds(folder, "cli", python(SOLVE))
    cpu_seconds(folder, "ui", python(REGISTER))
    launches = map(launch_command, range(2))
    return found | {"both batches, launched": cpu_seconds(folder, "ui", *launches)}


def column(size):
    def proposer(_):
        return submit(AGENT.format(skill=100, url=server.url))

    with tempfile.TemporaryDirectory() as folder, ScriptedServer(parcels.model(proposer)) as server:
        write_all(Path(folder), server.url, *map(int, size.split(":")))
        return measure(Path(folder))


def main():
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    compile_as_installed()
    columns = {size: column(size) for size in sys.argv[1:] or SIZES}
    print(f"{'files:tasks':<26}", *(f"{size:>8}" for size in columns))
    for what in next(iter(columns.values())):
        print(f"{what:<26}", *(f"{found[what]:8.1f}" for found in columns.values()))


if __name__ == "__main__":
    main()
