"""Where an agent's harness comes from."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from tthe.errors import BadInput
from tthe.evolution.propose.gates import form_problem
from tthe.harness.files import Harness
from tthe.harness.stored import get_harness
from tthe.home import Home
from tthe.runs.history import decision_files, history
from tthe.runs.tables import COMMITS
from tthe.serving.exported import without_provenance
from tthe.store.store import Store
from tthe.util.text_files import read_text

Source = Callable[[], Harness]


def from_file(path: Path) -> Source:
    harness = Harness.of(without_provenance(read_text(path)))
    if problem := form_problem(harness.files["harness.py"]):
        raise BadInput(f"{path} is not a harness ({problem}).")
    return lambda: harness


def in_service(home: Home, name: str) -> Source:
    """Follows commits, approvals and rollbacks, at the cost of three listings a call."""
    # A script that runs in another folder must not quietly get a new store and the seed harness.
    if "://" not in home.store and not Path(home.store).exists():
        raise BadInput(
            f"There is no store in {home.root}. Run `tthe run` first, pass `home=` or set "
            "TTHE_HOME to where it ran, or pass an exported file as `harness=`."
        )
    store, batches = Store(home.store), 0

    @lru_cache(maxsize=1)
    def read(*_: str | None) -> Harness:
        nonlocal batches
        past = history(store, name)
        batches = len(past.chain)
        return get_harness(store, past.in_service.harness)

    def current() -> Harness:
        last = (store.partition(name, b).file(COMMITS) for b in (max(0, batches - 1), batches))
        return read(decision_files(store, name).latest(), str(batches), *last)

    current()
    return current
