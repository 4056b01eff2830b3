"""The reply cache, which sends each request once over all threads and processes.

What a repaired server might answer differently is not stored: a rejected, overflowed or empty
reply, or one that the server cut early. Finished batches keep their results, and an experiment with
a new `name` asks again.
"""

import time
from collections.abc import Callable, Iterable

from tthe.errors import CheckFailed
from tthe.models.origins import Origins
from tthe.models.provider import Order
from tthe.models.types import Reply, Usage
from tthe.store.files import Files
from tthe.store.locks import Coordination
from tthe.util.concurrency import SingleFlight

FAILURE_SECONDS = 300
"""How long a reply that is not stored still answers this process's equal requests."""


class ReplyCache:
    def __init__(self, files: Files, origins: Origins, coordination: Coordination) -> None:
        self._files, self._origins, self._coordination = files, origins, coordination
        self._flights: SingleFlight[Reply] = SingleFlight()
        self._failures: dict[str, tuple[float, Reply]] = {}

    def reply(self, order: Order, buy: Callable[[Order], Reply]) -> Reply:
        parts = (order.key, self._origins.of(order.call.role), "json")
        name = f"replies/{order.key[:2]}/{'.'.join(filter(None, parts))}"
        reply = self._flights.run(name, lambda: self._known(name) or self._buy(name, order, buy))
        self._origins.keep(order.call.role)
        return reply

    def holds(self, usages: Iterable[Usage]) -> bool:
        failed = {reply.usage.key for _, reply in list(self._failures.values())}
        return not any(usage.key in failed for usage in usages)

    def _known(self, name: str) -> Reply | None:
        if name in self._failures:
            until, reply = self._failures[name]
            if time.monotonic() < until:
                return reply
        data = self._files.read(name)
        try:
            return None if data is None else Reply.model_validate_json(data)
        except ValueError:
            path = self._files.locate(name)
            raise CheckFailed(f"{path} is damaged. Delete it to redo it.") from None

    def _buy(self, name: str, order: Order, buy: Callable[[Order], Reply]) -> Reply:
        with self._coordination.lock(name):
            if reply := self._known(name):
                return reply
            reply = buy(order)
            if not reply.lasting:
                self._failures[name] = time.monotonic() + FAILURE_SECONDS, reply
                return reply
            self._failures.pop(name, None)
            data = reply.model_dump_json(exclude_defaults=True).encode()
            return Reply.model_validate_json(self._files.write(name, data))
