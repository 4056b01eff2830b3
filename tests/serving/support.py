import json
import os
import subprocess
import sys

from uv import find_uv_bin

from tests.support.cases import sql
from tthe.home import Home
from tthe.store.store import Store

CANCELLED = "Which city has a cancelled order?"
RIGHT, NAIVE = sql.QUERIES[CANCELLED]


def store():
    return Store(Home.from_environment().store)


def append_tasks(path, *ids):
    """The same question under new ids: the seed gets it wrong, and the improved harness right."""
    file = path.with_name("tasks.json")
    rows = [{"id": key, "question": f"{CANCELLED} ({key})", "sql": RIGHT} for key in ids]
    file.write_text(json.dumps(json.loads(file.read_text()) + rows))


def lines(*files):
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def in_a_fresh_environment(folder, *arguments):
    """What Python prints in `folder`, with only its requirements.txt installed."""
    variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    uv = [find_uv_bin(), "run", "--quiet", "--isolated", "--no-project", "--python", sys.executable]
    command = [*uv, "--with-requirements", "requirements.txt", "python", *arguments]
    return subprocess.check_output(command, cwd=folder, env=variables, text=True).strip()
