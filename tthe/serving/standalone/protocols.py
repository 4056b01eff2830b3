"""A standalone harness's model calls, written and read by the code that does so in tthe."""

import os
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import anthropic
import openai

from tthe.models.provider import blocks_of
from tthe.models.providers.chat import STOPS, chat_messages, chat_turn, function_of
from tthe.models.providers.clients import MANTLE_NAME
from tthe.models.providers.concessions import CONCESSIONS, MODEST_LENGTH, REPLY_LENGTHS, SHORTER
from tthe.models.providers.messages import STOP_REASONS
from tthe.models.providers.responses import SHORTEST_REPLY, content_of, items_of, stop_of
from tthe.models.providers.tool_calls import tool_use
from tthe.serving.standalone.context import REFUSALS, Turn, settings

RETRIES = 6


def client_options() -> dict[str, Any]:
    model = settings()["model"]
    headers = {name: os.path.expandvars(value) for name, value in model["headers"].items()}
    options = {"default_headers": headers, "max_retries": RETRIES, "base_url": model["base_url"]}
    # A cloud has credentials of its own. A local server needs none, and the SDKs insist on a key.
    no_key = None if model["provider"] in ("bedrock", "vertex") else "none"
    return {**options, "api_key": os.environ.get(model["api_key_env"] or "", "").strip() or no_key}


@cache
def anthropic_client() -> Any:
    model, options = settings()["model"], client_options()
    if model["provider"] == "bedrock":
        is_mantle = MANTLE_NAME.match(model["name"])
        bedrock = anthropic.AnthropicBedrockMantle if is_mantle else anthropic.AnthropicBedrock
        return bedrock(aws_region=model["region"], **options)
    if model["provider"] == "vertex":
        place = {"region": model["region"], "project_id": model["project"]}
        options |= {name: value for name, value in place.items() if value}
        return anthropic.AnthropicVertex(access_token=options.pop("api_key"), **options)
    return anthropic.Anthropic(**options)


@cache
def openai_client() -> Any:
    options = client_options()
    url, is_azure = options.pop("base_url") or "", settings()["model"]["provider"] == "azure"
    address, _, query = (url or os.environ["AZURE_OPENAI_ENDPOINT"] if is_azure else url).partition(
        "?"
    )
    if is_azure and not urlsplit(address).path.strip("/"):
        address = address.rstrip("/") + ("/openai" if query else "/openai/v1")
    if is_azure or query:
        options["default_headers"]["api-key"] = options["api_key"]
    return openai.OpenAI(base_url=address or None, default_query=dict(parse_qsl(query)), **options)


def sent(create: Callable[..., Any], request: Any, **body: Any) -> Any:
    """As in tthe, a request that is refused for its form or its length is changed."""
    model = settings()["model"]
    body = {"model": model["name"], **{key: value for key, value in body.items() if value}}
    if request["temperature"] is not None:
        body["temperature"] = request["temperature"]
    while True:
        named, extra = dict(body), dict(model["extra_body"])
        if "temperature" in named:
            extra["temperature"] = named.pop("temperature")
        try:
            return create(**named, extra_body=extra)
        except Exception as error:
            said = str(error) if getattr(error, "status_code", 0) in REFUSALS else ""
            is_long = any(body.get(name, 0) > MODEST_LENGTH for name in REPLY_LENGTHS)
            known = [*CONCESSIONS, *[SHORTER] * is_long]
            changed = (it.change(body) for it in known if re.search(it.words, said, re.IGNORECASE))
            if not (other := next((it for it in changed if it != body), None)):
                raise
            body = other


def ask_messages(request: Any) -> Turn:
    body = {key: value for key, value in request.items() if key != "temperature"}
    body["messages"] = [
        {"role": message["role"], "content": content}
        for message in request["messages"]
        if (content := blocks_of(message["native"].get("messages") or message["content"]))
    ]
    # Without a timeout of its own, the SDK refuses a large `max_tokens`.
    reply = sent(anthropic_client().messages.create, request, **body, timeout=900).to_dict()
    content = []
    for block in blocks_of(reply["content"]):
        if block["type"] == "tool_use":
            block |= tool_use(block["name"], block.get("input"), block.get("id"), content)
        content.append(block)
    tokens = reply["usage"]["input_tokens"] + reply["usage"]["output_tokens"]
    stop = STOP_REASONS.get(reply["stop_reason"], "end")
    return Turn(content, stop, tokens, {"messages": content})


def ask_chat(request: Any) -> Turn:
    client = openai_client()
    at_openai = client.base_url.host.endswith((".openai.com", ".azure.com"))
    system = [{"role": "system", "content": request["system"]}] if request["system"] else []
    reply = sent(
        client.chat.completions.create,
        request,
        messages=system + [part for turn in request["messages"] for part in chat_messages(turn)],
        tools=[{"type": "function", "function": function_of(tool)} for tool in request["tools"]],
        **{"max_completion_tokens" if at_openai else "max_tokens": request["max_tokens"]},
    ).to_dict(exclude_none=True)
    choice, tokens = reply["choices"][0], reply.get("usage", {}).get("total_tokens", 0)
    message = choice["message"]
    content, native = chat_turn(message, message.pop("tool_calls", []))
    stop = "refusal" if message.get("refusal") else STOPS.get(choice.get("finish_reason"), "end")
    return Turn(content, stop, tokens, {"chat": native})


def ask_responses(request: Any) -> Turn:
    reply = sent(
        partial(openai_client().responses.create, store=False),
        request,
        instructions=request["system"],
        input=[item for message in request["messages"] for item in items_of(message)],
        tools=[{"type": "function", "strict": False, **function_of(t)} for t in request["tools"]],
        include=["reasoning.encrypted_content"] if request["tools"] else None,
        max_output_tokens=max(SHORTEST_REPLY, request["max_tokens"]),
    ).to_dict()
    items, usage = reply["output"], reply.get("usage") or {}
    tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
    return Turn(content_of(items), stop_of(reply, items), tokens, {"responses": items})
