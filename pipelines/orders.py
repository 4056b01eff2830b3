"""What `tthe study` asks of a cluster. A sensor turns each order into runs in Dagster's queue."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from pydantic import BaseModel

from tthe.assets.partitions import partition_key
from tthe.home import Home
from tthe.pipelines.pending import Pending
from tthe.pipelines.queue import EXPERIMENT_TAG
from tthe.store.locks import open_coordination

ORDER_TAG = "tthe/order"
STUDY_TAG = "tthe/study"
LEDGER = "orders"
IN_QUEUE = 2
"""Runs of each experiment: one at work, and the next ready to follow it."""
FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]


class Order(BaseModel):
    id: str
    process: str
    """The order lapses when this command ends."""
    to_do: dict[str, list[Pending]]
    """By experiment."""


@contextmanager
def placed(home: Home, study: str, order: Order) -> Iterator[None]:
    locks = open_coordination(home)
    with locks.ledger(LEDGER) as orders:
        orders[study] = order.model_dump()
    try:
        yield
    finally:
        with locks.ledger(LEDGER) as orders:
            del orders[study]


def requests_for_orders(instance: dg.DagsterInstance, home: Home) -> Iterator[dg.RunRequest]:
    locks = open_coordination(home)
    with locks.ledger(LEDGER) as noted:
        orders = {study: Order.model_validate(order) for study, order in noted.items()}
    for study, order in orders.items():
        for name, to_do in order.to_do.items() if locks.is_alive(order.process) else ():
            tags = {STUDY_TAG: study, ORDER_TAG: order.id, EXPERIMENT_TAG: name}
            asked = instance.get_runs_count(dg.RunsFilter(tags=tags))
            ended = instance.get_runs_count(dg.RunsFilter(tags=tags, statuses=FINISHED))
            for batch, job in to_do[asked : ended + IN_QUEUE]:
                key = partition_key(name, batch)
                yield dg.RunRequest(f"{order.id} {key}", job_name=job, tags=tags, partition_key=key)
