"""OpenAI's Chat Completions API, as any compatible server speaks it. Caching is automatic."""

from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from tthe.models.faults import InStream
from tthe.models.provider import Order, blocks_of
from tthe.models.providers.tool_calls import arguments_text, tool_use
from tthe.models.types import Reply, Stop, Usage
from tthe.util.values import Json

PATH = "/chat/completions"

STOPS: dict[str, Stop] = {
    "length": "max_tokens",
    "model_length": "context_overflow",
    "content_filter": "refusal",
}
CHOICES = {"auto": "auto", "any": "required", "none": "none"}
FAILED = ("error", "abort", "insufficient_system_resource")
REASONING_FIELDS = ("reasoning_content", "reasoning")
OPENAI_HOSTS = (".openai.com", ".openai.azure.com")
WHOLE = ("id", "type", "role", "name", "format", "channel", "signature", "thought_signature")
"""Fields that a later piece may repeat, where others are continued."""
CONTINUED = ("text", "thinking", "reasoning.text", "reasoning.summary")


def body(order: Order) -> dict[str, Json]:
    request = order.call.request
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += [part for message in order.conversation for part in chat_messages(message)]
    # OpenAI's reasoning models refuse the old name, and many other servers ignore the new one.
    at_openai = (urlsplit(order.endpoint.url).hostname or "").endswith(OPENAI_HOSTS)
    choice, schema = request.tool_choice, request.schema
    named = choice and {"type": "function", "function": {"name": choice.get("name")}}
    return {
        "messages": messages,
        "max_completion_tokens" if at_openai else "max_tokens": order.max_tokens,
        "stream_options": {"include_usage": True},
        "tools": [{"type": "function", "function": function_of(tool)} for tool in request.tools],
        "tool_choice": choice and CHOICES.get(choice["type"], named),
        "temperature": request.temperature,
        "top_p": request.top_p,
        "stop": list(request.stop),
        "response_format": schema and {"type": "json_schema", "json_schema": format_of(schema)},
    }


def read(order: Order, events: Iterable[Json]) -> Reply | None:
    message: Json = {}
    calls: list[Json] = []
    usage: Json = {}
    reason, model = None, ""
    for chunk in events:
        usage, model = chunk.get("usage") or usage, chunk.get("model") or model
        for choice in (chunk.get("choices") or [])[:1]:
            delta = choice.get("delta") or {}
            for piece in delta.pop("tool_calls", None) or []:
                _add_piece(calls, piece)
            message = _continued(message, delta)
            reason = choice.get("finish_reason") or reason
    if reason is None:
        return None
    if reason in FAILED:
        raise InStream(f"the server gave up on the reply ({reason})")
    content, turn = chat_turn(message, calls)
    is_plain = turn.keys() == {"role", "content"} and isinstance(turn["content"], str)
    return Reply(
        content=content,
        stop="refusal" if message.get("refusal") else STOPS.get(reason, "end"),
        usage=usage_of(order, model, usage, "prompt_tokens", "completion_tokens"),
        native=None if is_plain else {"chat": turn},
    )


def function_of(tool: Json) -> Json:
    described = {"name": tool["name"], "description": tool.get("description", "")}
    return {**described, "parameters": tool["input_schema"]}


def format_of(schema: Json) -> Json:
    return {"name": "reply", "schema": schema, "strict": True}


def text_of(content: Json, between: str = "\n\n") -> str:
    return between.join(block["text"] for block in blocks_of(content) if block["type"] == "text")


def image_url(block: Json) -> str:
    return f"data:{block['source']['media_type']};base64,{block['source']['data']}"


def usage_of(order: Order, model: str, usage: Json, prompt: str, output: str) -> Usage:
    details = usage.get(f"{prompt}_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    sent = usage.get(prompt) or 0
    return order.usage(
        input_tokens=max(0, sent - read - written),
        # Gemini bills its thinking, and counts it only in the total.
        output_tokens=max(usage.get(output) or 0, (usage.get("total_tokens") or 0) - sent),
        cache_read_tokens=read,
        cache_write_tokens=written,
        model=model,
    )


def chat_messages(message: Json) -> Iterator[Json]:
    if turn := message.get("native", {}).get("chat"):
        yield turn
        return
    translated, parts = {"role": message["role"]}, list[Json]()
    for block in blocks_of(message["content"]):
        if block["type"] == "tool_result":
            result = blocks_of(block.get("content", ""))
            yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": text_of(result)}
            parts += [part for part in result if part["type"] == "image"]
        elif block["type"] == "tool_use":
            translated.setdefault("tool_calls", []).append(_call(block, {}))
        elif block["type"] == "thinking" and block.get("signature") in REASONING_FIELDS:
            translated[block["signature"]] = block["thinking"]
        elif block["type"] in ("text", "image"):
            parts.append(block)
    has_image = any(part["type"] == "image" for part in parts)
    translated["content"] = list(map(_part, parts)) if has_image else text_of(parts)
    if translated["content"] or "tool_calls" in translated:
        yield translated


def _part(block: Json) -> Json:
    if block["type"] == "image":
        return {"type": "image_url", "image_url": {"url": image_url(block)}}
    return {"type": "text", "text": block["text"]}


def _call(block: Json, came: Json) -> Json:
    arguments = arguments_text(block, came.get("function", {}).get("arguments"))
    function = {"name": block["name"], "arguments": arguments}
    extras = {field: value for field, value in came.items() if field != "index"}
    return {**extras, "id": block["id"], "type": "function", "function": function}


def _add_piece(calls: list[Json], piece: Json) -> None:
    """Servers reuse an index, leave it out, or give no id, so the name has a say too."""
    index, own_id = piece.get("index"), piece.get("id")
    function = piece.get("function") or {}
    alike = [n for n, call in enumerate(calls) if index in (None, call.get("index"))]
    if same := [n for n in alike if own_id and calls[n].get("id") == own_id]:
        alike = same
    elif alike and function.get("name"):
        last = calls[alike[-1]]
        is_whole = str(last.get("function", {}).get("arguments", "")).rstrip().endswith("}")
        if own_id or (is_whole and function.get("arguments")):
            alike = []
    if alike:
        calls[alike[-1]] = _continued(calls[alike[-1]], piece)
    else:
        calls.append(_continued({}, piece))


def _continued(old: Json, new: Json) -> Json:
    """`old` with the next streamed piece of it, whatever fields the server has invented."""
    if isinstance(new, dict):
        old = old if isinstance(old, dict) else {}
        for field, value in new.items():
            if value is not None and not (field in WHOLE and old.get(field)):
                old[field] = _continued(old.get(field), value)
        return old
    if isinstance(old, str) and isinstance(new, str):
        return old + new
    if not (isinstance(old, list) or isinstance(new, list)):
        return new
    items = _as_list(old)
    for item in _as_list(new):
        if items and _kind(item) and _kind(item) == _kind(items[-1]):
            _continued(items[-1], item)
        else:
            items.append(item)
    return items


def _as_list(value: Json) -> list[Json]:
    """Mistral streams its content now as text, now as parts."""
    return value if isinstance(value, list) else blocks_of(value or "")


def _kind(item: Json) -> Json:
    is_continued = isinstance(item, dict) and item.get("type") in CONTINUED
    return (item["type"], item.get("index")) if is_continued else None


def chat_turn(message: Json, calls: list[Json]) -> tuple[list[Json], Json]:
    """As our blocks, and as the message to send back."""
    parts = _as_list(message.get("content"))
    # The signature names the field that the reasoning came in, and so goes back in.
    thoughts = [(field, message[field]) for field in REASONING_FIELDS if message.get(field)]
    thoughts += [("", text_of(p["thinking"], "")) for p in parts if p["type"] == "thinking"]
    content = [{"type": "thinking", "thinking": t, "signature": field} for field, t in thoughts[:1]]
    content += blocks_of(text_of(parts, "") + message.get("refusal", ""))
    # Through OpenRouter, DeepSeek wants even an empty list of reasoning back.
    kept = {k: v for k, v in message.items() if v != [] or k == "reasoning_details"}
    turn = {"content": "", **kept, "role": "assistant"}
    for call in calls:
        function = call.get("function", {})
        use = tool_use(function.get("name", ""), function.get("arguments"), call.get("id"), content)
        content.append(use)
        turn.setdefault("tool_calls", []).append(_call(use, call))
    return content, turn
