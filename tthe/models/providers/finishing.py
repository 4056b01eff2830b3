"""What is done to every live reply, whichever protocol brought it."""

import re
from collections.abc import Iterator

from tthe.errors import BadInput
from tthe.models.provider import Order, blocks_of, estimate_tokens
from tthe.models.providers.tool_calls import as_declared, written_call
from tthe.models.roles import AGENTS
from tthe.models.types import Reply
from tthe.util.values import Json, digest

WORD = re.compile(r"[^\W\d_]+|\d+")
CUT_SHARE = 0.7
"""Below this share of the fewest tokens that a prompt can have, some of it was not read."""
SMALLEST_CONTEXT = 256
SHORTENS_PROMPTS = {"context_management", "truncation", "transforms"}


def finished(order: Order, reply: Reply) -> Reply:
    _refuse_cut_prompt(order, reply.usage.prompt_tokens)
    reply = _with_stable_calls(order, _stopped(order, reply))
    if not reply.usage.tokens:
        estimate = order.estimate(estimate_tokens(reply.content))
        reply = reply.model_copy(update={"usage": reply.usage.model_copy(update=estimate.counts())})
    return reply.model_copy(update=_ending(order, reply))


def _stopped(order: Order, reply: Reply) -> Reply:
    """Not every endpoint takes stop sequences."""
    ends = [reply.text.index(stop) for stop in order.call.request.stop if stop in reply.text]
    if not ends:
        return reply
    content = blocks_of(reply.text[: min(ends)])
    return reply.model_copy(update={"content": content, "stop": "end", "native": None})


def _with_stable_calls(order: Order, reply: Reply) -> Reply:
    request, content, ids = order.call.request, list[Json](), dict[str, str]()
    for block in reply.content:
        if block["type"] == "tool_use":
            # A server's ids are random, and would make each later turn differ between runs.
            # Nine letters and digits is the one form that every server takes.
            stable = digest(request.messages, len(ids))[:9]
            ids[stable] = block["id"]
            given = as_declared(block["name"], block["input"], request.tools)
            block = {"type": "tool_use", "name": block["name"], "input": given, "id": stable}
        content.append(block)
    native = reply.native and {**reply.native, "ids": ids}
    return reply.model_copy(update={"content": content, "native": native})


def _ending(order: Order, reply: Reply) -> dict[str, Json]:
    if reply.stop == "max_tokens":
        return _cut(order, reply)
    if reply.stop == "context_overflow":
        return {"detail": "The reply filled the model's context.", "lasting": False}
    if reply.stop == "refusal":
        return {"detail": f"The model declined to answer. {reply.text[:300]}".strip()}
    if reply.tool_calls:
        return {"stop": "tool_use"}
    if name := written_call(reply.text, order.call.request.tools):
        detail = (
            f"{order.endpoint.name} wrote its call of `{name}` as text. The server does not parse"
            " this model's tool calls: check its chat template and tool-call parser."
        )
        # A harness may read such a call itself. An agent would only be asked again in vain.
        stop = "rejected" if order.call.role in AGENTS else "end"
        return {"stop": stop, "detail": detail, "lasting": False}
    return {"stop": "end"}


def _cut(order: Order, reply: Reply) -> dict[str, Json]:
    used, table = reply.usage.output_tokens, order.endpoint.table
    unseen = "" if reply.text.strip() or reply.tool_calls else ", before any answer"
    if used < order.max_tokens // 2:
        detail = f"The server cut the reply at {used} tokens{unseen}. Its context may be full."
        return {"detail": detail, "lasting": False}
    setting = "agent_max_tokens" if order.call.role in AGENTS and table == "model" else "max_tokens"
    limit = "the call's max_tokens" if order.call.request.max_tokens else f"{table}.{setting}"
    return {
        "detail": f"The reply was cut at {order.max_tokens} tokens{unseen}. The limit is {limit}."
    }


def _refuse_cut_prompt(order: Order, reported: int) -> None:
    """Ollama drops what does not fit its context, and only its count of the input shows that."""
    request = order.call.request
    if reported < SMALLEST_CONTEXT or SHORTENS_PROMPTS & order.endpoint.extra_body.keys():
        return
    text = " ".join([request.system, *(t for m in request.messages for t in _texts(m["content"]))])
    fewest = len(text) // 4
    if reported < CUT_SHARE * fewest:  # Counting words takes longer.
        fewest = min(fewest, len(WORD.findall(text)))
    if reported < CUT_SHARE * fewest:
        raise BadInput(
            f"{order.endpoint.name} read {reported:,} tokens of a prompt that has at least"
            f" {fewest:,}, so its server cuts prompts to fit its context. Give the server a larger"
            " one (for Ollama, OLLAMA_CONTEXT_LENGTH)."
        )


def _texts(content: Json) -> Iterator[str]:
    for block in blocks_of(content):
        if block["type"] == "tool_result":
            yield from _texts(block.get("content", ""))
        elif block["type"] == "text":
            yield block["text"]
