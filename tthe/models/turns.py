"""Sending an assistant's turn back as it came.

Callers see a reply with tool-call ids that are the same in every run, and without what only its
server understands, so that cache keys and traces do not vary. The server gets its own back.
"""

import threading
from collections import OrderedDict

from tthe.models.provider import Order, blocks_of
from tthe.models.types import Reply
from tthe.util.values import Json, digest

REMEMBERED = 20_000
"""Far more than the turns of all conversations that can be under way."""


class Turns:
    def __init__(self) -> None:
        self._natives: OrderedDict[str, Json] = OrderedDict()
        self._lock = threading.Lock()

    def remember(self, order: Order, reply: Reply) -> None:
        if not reply.native:
            return
        with self._lock:
            for key in _keys(order, order.call.request.messages[-1:], reply.content):
                self._natives[key] = reply.native
                self._natives.move_to_end(key)
            while len(self._natives) > REMEMBERED:
                self._natives.popitem(last=False)

    def restored(self, order: Order) -> list[Json]:
        """Each known turn has the server's ids, and what else it sent under `native`."""
        request, ids, messages = order.call.request, dict[str, str](), list[Json]()
        for index, message in enumerate(request.messages):
            blocks = blocks_of(message["content"])
            restored = {"role": message["role"], "content": blocks}
            if message["role"] == "assistant":
                keys = _keys(order, request.messages[index - 1 : index], blocks)
                if native := next(filter(None, map(self._natives.get, keys)), None):
                    ids |= native["ids"]
                    restored["native"] = native
            for block in blocks:
                for field in block.keys() & {"id", "tool_use_id"}:
                    block[field] = ids.get(block[field], block[field])
            messages.append(restored)
        return messages


def _keys(order: Order, before: Json, blocks: list[Json]) -> list[str]:
    """Best match first: a harness may change its system prompt in mid-conversation."""
    call, endpoint = order.call, order.endpoint
    text = "".join(block["text"] for block in blocks if block["type"] == "text").strip()
    calls = [[b["id"], b["name"], b["input"]] for b in blocks if b["type"] == "tool_use"]
    # A call's id already tells its conversation from others.
    turn = digest(endpoint.address, endpoint.name, call.draw, call.scope, text, calls or before)
    exact = digest(turn, call.request.system)
    return [exact, turn] if calls else [exact]
