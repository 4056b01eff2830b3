"""The example project, on the image that tests have."""

import tomllib

from tests.support.releases import read_rows
from tthe.domains.repository.domain import RepositoryDomain

EXAMPLE = RepositoryDomain.example
ISSUES = {row["id"]: row for row in read_rows(EXAMPLE / "issues.jsonl")}

FIX_PAGE = "sed -i 's/size - 1]/size]/' stockroom/shelf.py"
REPRODUCE_PAGE = """python3 - <<'END'
from stockroom.shelf import Shelf
shelf = Shelf()
shelf.add("tea", 1)
assert shelf.page(1, 1) == ["tea"]
END"""


def table(**options):
    example = tomllib.loads((EXAMPLE / "experiment.toml").read_text())
    here = {"repository": str(EXAMPLE / "project"), "image": "tthe-base"}
    return {
        "domain": "repository",
        "tasks": {"path": str(EXAMPLE / "issues.jsonl")},
        "options": {**example["options"], **here, **options},
    }


def answer_of(domain, task, *commands, reproduction="", returned=""):
    """The answer of a solve that runs these commands, each of which must succeed."""
    saving = [f"cat >/tmp/reproduce.sh <<'SAVED'\n{reproduction}\nSAVED"] * bool(reproduction)
    with domain.toolbox(task) as toolbox:
        for command in (*commands, *saving):
            result = toolbox.functions[0](command)
            assert result.exit_code == 0, result
        return toolbox.finish(returned)
