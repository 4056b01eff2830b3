"""The SDK client for an endpoint. An SDK takes a second to import, so that waits until here."""

import os
import re
from dataclasses import dataclass
from string import Template
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2

from tthe.errors import BadInput
from tthe.models.endpoint import Endpoint

SILENCE_SECONDS = 900
CONNECT_SECONDS = 15
NO_KEY = "-"
MANTLE_NAME = re.compile(r"anthropic\.(?!.*-v\d)")
"""Bedrock has two services. The older takes versioned names, inference profiles and ARNs."""


@dataclass(frozen=True)
class Connection:
    sdk: Any
    client: Any
    secrets: list[str]


def connect(endpoint: Endpoint) -> Connection:
    key, used = None, dict[str, str]()
    if endpoint.api_key_env:
        key = _variable(
            endpoint.api_key_env,
            "Set it to your key (any value, for a server that needs none), or name another"
            f" variable in {endpoint.table}.api_key_env.",
        )
    for value in endpoint.headers.values():
        for name in Template(value).get_identifiers():
            used[name] = _variable(name, f"{endpoint.table}.headers names it.")
    headers = {name: Template(v).safe_substitute(used) for name, v in endpoint.headers.items()}
    make = _openai if endpoint.provider in ("openai", "azure") else _anthropic
    timeout = httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)
    sdk, client = make(endpoint, key, headers, max_retries=0, timeout=timeout)
    return Connection(sdk, client, [*filter(None, [key]), *used.values()])


def _openai(
    endpoint: Endpoint, key: str | None, headers: dict[str, str], **options: Any
) -> tuple[Any, Any]:
    import openai

    if not endpoint.url:
        raise BadInput(f"Set {endpoint.table}.base_url to the address of your Azure resource.")
    parts = urlsplit(endpoint.url)
    query, url = dict(parse_qsl(parts.query)), endpoint.url.partition("?")[0].rstrip("/")
    if endpoint.provider == "azure" and not parts.path.strip("/"):
        url += "/openai" if query else "/openai/v1"
    if key and (query or endpoint.provider == "azure"):
        headers = {"api-key": key, **headers}
    options["default_headers"] = _withheld(endpoint, "OPENAI", openai.omit) | headers
    return openai, openai.OpenAI(
        api_key=key or NO_KEY, base_url=url, default_query=query, **options
    )


def _anthropic(
    endpoint: Endpoint, key: str | None, headers: dict[str, str], **options: Any
) -> tuple[Any, Any]:
    import anthropic

    options["base_url"] = endpoint.url or None
    options["default_headers"] = _withheld(endpoint, "ANTHROPIC", anthropic.omit) | headers
    if endpoint.provider == "anthropic":
        return anthropic, anthropic.Anthropic(api_key=key or NO_KEY, **options)
    try:
        if endpoint.provider == "vertex":
            place = {"region": endpoint.region, "project_id": endpoint.project}
            options |= {name: value for name, value in place.items() if value}
            return anthropic, anthropic.AnthropicVertex(access_token=key, **options)
        is_mantle = MANTLE_NAME.match(endpoint.name)
        bedrock = anthropic.AnthropicBedrockMantle if is_mantle else anthropic.AnthropicBedrock
        return anthropic, bedrock(api_key=key, aws_region=endpoint.region, **options)
    except Exception as error:
        raise cloud_set_up(endpoint, str(error)) from None


def cloud_set_up(endpoint: Endpoint, said: str) -> BadInput:
    """A cloud's libraries raise errors of many kinds, which cannot be named without importing."""
    return BadInput(
        f"Cannot use {endpoint.provider} ({said}). It needs tthe[{endpoint.provider}], credentials,"
        f" {endpoint.table}.region and, for Vertex, {endpoint.table}.project."
    )


def _withheld(endpoint: Endpoint, sdk: str, omit: object) -> dict[str, Any]:
    """An SDK adds the headers of this variable, which may hold a key, whatever the address."""
    given = "" if endpoint.is_usual else os.environ.get(f"{sdk}_CUSTOM_HEADERS", "")
    return {line.partition(":")[0].strip(): omit for line in given.splitlines() if ":" in line}


def _variable(name: str, advice: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise BadInput(f"${name} is not set. {advice}")
    if not (value.isascii() and value.isprintable()):
        raise BadInput(f"${name} holds characters that no key has.")
    return value
