import json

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
