"""Rules that real servers enforce, and the shapes in which they stream, for `ScriptedServer`.

The errors' words are those that the providers document or their users have reported.
"""

import hashlib
import json

from tests.support.scripted.prompt_cache import unmarked
from tests.support.scripted.replies import Status, blocks_of


def refused(message, code=400):
    return Status(code, message, kind="invalid_request_error")


def relayed(message):
    """OpenRouter's error for a provider's, whose body it passes on as text."""
    raw = json.dumps({"error": {"message": message}, "request_id": "req_varies"})
    return Status(400, "Provider returned error", fields={"code": 400, "metadata": {"raw": raw}})


class Dialect:
    """A server with no rules of its own, which notes what it is sent."""

    def __init__(self):
        self.seen = []
        """(path, headers, body) of each request, refused ones too."""

    def refusal(self, body):
        return None

    def blocks(self, body, blocks):
        return blocks

    def deltas(self, deltas):
        """Those of a Chat Completions stream."""
        return deltas

    def usage(self, usage):
        return usage


def _turns(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def _pieces(deltas):
    return [piece for delta in deltas for piece in delta.get("tool_calls", [])]


class Claude(Dialect):
    """No sampling settings, no forced tool, and thinking that is bound to what came before it."""

    def __init__(self):
        super().__init__()
        self._signed = {}

    def refusal(self, body):
        for field in body.keys() & {"temperature", "top_p"}:
            return refused(f"`{field}` is deprecated for this model.")
        if body.get("tool_choice", {}).get("type") in ("any", "tool"):
            return refused('tool_choice: type "tool" and "any" are not supported for this model.')
        for index, message in enumerate(body["messages"]):
            turn = blocks_of(message["content"])
            if turn[0]["type"] == "thinking" and self._signed.get(_prefix(body, index)) != turn:
                return refused(
                    f"messages.{index}.content.0: Invalid `signature` in `thinking` block. The"
                    " block is bound to a different conversation."
                )
        return None

    def blocks(self, body, blocks):
        signature = _prefix(body, len(body["messages"]))
        thought = {"type": "thinking", "thinking": "", "signature": signature}
        self._signed[signature] = [thought, *blocks]
        return self._signed[signature]


def _prefix(body, count):
    parts = [
        body.get("system"),
        body.get("tools"),
        *(m["content"] for m in body["messages"][:count]),
    ]
    plain = [[unmarked(block) for block in blocks_of(part)] for part in parts]
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


class OpenAIReasoning(Dialect):
    def refusal(self, body):
        if "temperature" in body:
            return refused("Unsupported parameter: 'temperature' is not supported with this model.")
        if "max_tokens" in body:
            return refused(
                "Unsupported parameter: 'max_tokens' is not supported with this model. Use"
                " 'max_completion_tokens' instead."
            )
        if "messages" not in body:
            return self._responses_refusal(body)
        if "stop" in body:
            return refused("Unsupported parameter: 'stop' is not supported with this model.")
        if body.get("tools") and body.get("reasoning_effort") != "none":
            return refused(
                "Function tools with reasoning_effort are not supported for this model in"
                " /v1/chat/completions. To use function tools, use /v1/responses or set"
                " reasoning_effort to 'none'."
            )
        return None

    def _responses_refusal(self, body):
        for field in body.keys() & {"stop", "reasoning_effort"}:
            return refused(f"Unknown parameter: '{field}'.")
        if body["max_output_tokens"] < 16:
            return refused("Invalid 'max_output_tokens': integer below minimum value.")
        wanted = body.get("text", {}).get("format", {})
        if wanted.get("strict") and wanted["schema"].get("additionalProperties") is not False:
            return refused("Invalid schema for response_format 'reply': 'additionalProperties'")
        for before, item in zip([{}, *body["input"]], body["input"], strict=False):
            if item.get("type") == "function_call" and not before.get("encrypted_content"):
                return refused("Item of type 'function_call' was provided without its reasoning.")
        return None


class Gemini(Dialect):
    SIGNED = {"google": {"thought_signature": "c2lnbmVk"}}

    def refusal(self, body):
        for turn in _turns(body):
            if "tool_calls" in turn and turn["tool_calls"][0].get("extra_content") != self.SIGNED:
                return refused(
                    "Function call is missing a thought_signature in functionCall parts."
                )
        return None

    def deltas(self, deltas):
        for piece in _pieces(deltas)[:1]:
            piece["extra_content"] = self.SIGNED
        return deltas


class DeepSeek(Dialect):
    def refusal(self, body):
        if body.get("tools") and any("reasoning_content" not in turn for turn in _turns(body)):
            return refused("The `reasoning_content` in the thinking mode must be passed back.")
        return None

    def deltas(self, deltas):
        return [{"role": "assistant", "content": None, "reasoning_content": ""}, *deltas[1:]]


class OpenRouter(Dialect):
    TEXT = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    SEALED = {"type": "reasoning.encrypted", "index": 1, "data": "c2VhbGVk"}

    def refusal(self, body):
        details = [{**self.TEXT, "text": "Let me see.", "signature": "signed"}, self.SEALED]
        if any(turn.get("reasoning_details") != details for turn in _turns(body)):
            return relayed("Reasoning details must be preserved.")
        return None

    def deltas(self, deltas):
        pieces = [{"text": "Let me"}, {"text": " see."}, {"signature": "signed"}]
        details = [*({**self.TEXT, **piece} for piece in pieces), self.SEALED]
        return [deltas[0], *({"reasoning_details": [detail]} for detail in details), *deltas[1:]]


class OpenRouterUnreasoned(Dialect):
    """A turn without reasoning has an empty list of it, which DeepSeek wants back."""

    def refusal(self, body):
        if any(turn.get("reasoning_details") != [] for turn in _turns(body)):
            return relayed("The reasoning in the thinking mode must be passed back.")
        return None

    def deltas(self, deltas):
        return [{**delta, "reasoning_details": []} for delta in deltas]


class Groq(Dialect):
    """Streams a field that it does not take back."""

    def refusal(self, body):
        if any("channel" in turn for turn in _turns(body)):
            return refused("'messages.1' : for 'role:assistant': property 'channel' is unsupported")
        return None

    def deltas(self, deltas):
        return [{**delta, "channel": "analysis"} for delta in deltas]


class Mistral(Dialect):
    def refusal(self, body):
        roles = " ".join(message["role"] for message in body["messages"])
        if "tool user" in roles:
            return refused("Unexpected role 'user' after role 'tool'")
        for turn in _turns(body):
            if [part["type"] for part in blocks_of(turn["content"])].count("thinking") > 1:
                return refused("Expected at most one leading ThinkChunk, got 2")
        return None

    def deltas(self, deltas):
        first, second = (
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}
            for text in ("Let me", " see.")
        )
        return [deltas[0], first, {"content": ""}, second, *deltas[1:]]


class OneIndex(Dialect):
    """Ollama gives every tool call the index 0."""

    def deltas(self, deltas):
        for piece in _pieces(deltas):
            piece["index"] = 0
        return deltas


class NoIndex(Dialect):
    def deltas(self, deltas):
        for piece in _pieces(deltas):
            del piece["index"]
        return deltas


class NoIds(OneIndex):
    def deltas(self, deltas):
        for piece in _pieces(deltas):
            piece["id"] = ""
        return super().deltas(deltas)


class SmallContext(Dialect):
    """vLLM refuses a reply length that cannot fit."""

    def refusal(self, body):
        if body["max_tokens"] > 8192:
            return refused(
                f"'max_tokens' or 'max_completion_tokens' is too large: {body['max_tokens']}. This"
                " model's maximum context length is 8192 tokens."
            )
        return None


class Truncating(Dialect):
    """Ollama keeps half a context of a prompt that does not fit, and reports that many tokens."""

    def usage(self, usage):
        fits = sum(usage.values()) - usage["output_tokens"] <= 4096
        cut = dict.fromkeys(usage, 0) | {"input_tokens": 2050, "output_tokens": 1}
        return usage if fits else cut
