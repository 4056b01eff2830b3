"""A standalone harness's model calls. Each gives the blocks, whether they were cut, and tokens.

`turns` keeps what came with each tool call, since servers want that turn back as it was.
"""

import json
import os
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import anthropic
import openai

from tthe.models.providers.chat import function_of
from tthe.models.providers.clients import MANTLE_NAME
from tthe.models.providers.concessions import MODEST_LENGTH, NEWER_LENGTH, REPLY_LENGTHS, TOO_LONG
from tthe.serving.standalone.context import settings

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
    """As in tthe, a request that is refused for its temperature or its length is changed."""
    model = settings()["model"]
    body = {"model": model["name"], **{key: value for key, value in body.items() if value}}
    extra = dict(model["extra_body"])
    if request["temperature"] is not None:
        extra["temperature"] = request["temperature"]
    while True:
        try:
            return create(**body, extra_body=extra)
        except Exception as error:
            said = str(error) if getattr(error, "status_code", 0) == 400 else ""
            long = [name for name in REPLY_LENGTHS if body.get(name, 0) > MODEST_LENGTH]
            if "temperature" in said and "temperature" in extra:
                del extra["temperature"]
            elif "max_tokens" in body and re.search(NEWER_LENGTH, said, re.IGNORECASE):
                body["max_completion_tokens"] = body.pop("max_tokens")
            elif long and re.search(TOO_LONG, said, re.IGNORECASE):
                body[long[0]] = MODEST_LENGTH
            else:
                raise


def ask_messages(request: Any, turns: dict[str, Any]) -> tuple[list[Any], bool, int]:
    body = {key: value for key, value in request.items() if key != "temperature"}
    # Without a timeout of its own, the SDK refuses a large `max_tokens`.
    reply = sent(anthropic_client().messages.create, request, **body, timeout=900).to_dict()
    tokens = reply["usage"]["input_tokens"] + reply["usage"]["output_tokens"]
    return reply["content"], reply["stop_reason"] == "max_tokens", tokens


def blocks(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_in(content: Any) -> str:
    return "\n\n".join(block["text"] for block in blocks(content) if block["type"] == "text")


def tool_use(key: str, call: Any) -> dict[str, Any]:
    arguments = json.loads(call["arguments"] or "{}")
    return {"type": "tool_use", "id": key, "name": call["name"], "input": arguments}


def translated(request: Any, turns: dict[str, Any], result: Callable[..., Any]) -> list[Any]:
    items = [{"role": "system", "content": request["system"]}] if request["system"] else []
    for message in request["messages"]:
        content = blocks(message["content"])
        results = [block for block in content if block["type"] == "tool_result"]
        items += [result(b["tool_use_id"], text_in(b.get("content"))) for b in results]
        if calls := [block["id"] for block in content if block["type"] == "tool_use"]:
            items += turns[calls[0]]
        elif text := text_in(content):
            items.append({"role": message["role"], "content": text})
    return items


def ask_chat(request: Any, turns: dict[str, Any]) -> tuple[list[Any], bool, int]:
    client = openai_client()
    at_openai = client.base_url.host.endswith((".openai.com", ".azure.com"))
    reply = sent(
        client.chat.completions.create,
        request,
        messages=translated(
            request, turns, lambda key, text: {"role": "tool", "tool_call_id": key, "content": text}
        ),
        tools=[{"type": "function", "function": function_of(tool)} for tool in request["tools"]],
        **{"max_completion_tokens" if at_openai else "max_tokens": request["max_tokens"]},
    ).to_dict()
    choice, tokens = reply["choices"][0], (reply.get("usage") or {}).get("total_tokens") or 0
    message = choice["message"]
    calls = [tool_use(call["id"], call["function"]) for call in message.get("tool_calls") or ()]
    turns.update({call["id"]: [message] for call in calls})
    return [*blocks(message.get("content")), *calls], choice["finish_reason"] == "length", tokens


def ask_responses(request: Any, turns: dict[str, Any]) -> tuple[list[Any], bool, int]:
    reply = sent(
        partial(openai_client().responses.create, store=False),
        request,
        input=translated(
            request,
            turns,
            lambda key, text: {"type": "function_call_output", "call_id": key, "output": text},
        ),
        tools=[{"type": "function", "strict": False, **function_of(t)} for t in request["tools"]],
        include=["reasoning.encrypted_content"] if request["tools"] else None,
        max_output_tokens=max(16, request["max_tokens"]),
    )
    items = reply.to_dict()["output"]
    calls = [tool_use(item["call_id"], item) for item in items if item["type"] == "function_call"]
    turns.update({call["id"]: items for call in calls})
    tokens = reply.usage.input_tokens + reply.usage.output_tokens if reply.usage else 0
    return [*blocks(reply.output_text or None), *calls], reply.status == "incomplete", tokens
