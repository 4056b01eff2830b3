"""`worker`."""

from typing import Annotated

import typer

from tthe.cli.common import AsJson, emit


def worker(
    slots: Annotated[int, typer.Option(min=1, max=64, help="How many runs at once.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Run a cluster's partitions. Set TTHE_STORE, TTHE_POSTGRES and TTHE_REDIS."""
    from tthe.home import Home
    from tthe.pipelines.instance import require_cluster

    require_cluster(home := Home.from_environment())
    from tthe.pipelines.worker import work

    def ready(name: str) -> None:
        text = f"Worker {name} is ready, with {slots} run slot{'s' * (slots > 1)}."
        emit(as_json, {"worker": name, "slots": slots, "store": home.store}, lambda: text)

    work(home, slots, ready)
