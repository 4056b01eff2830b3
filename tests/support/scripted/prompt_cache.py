"""Input tokens, counted by the documented prompt-caching rules. A token is four characters."""

import hashlib
import json

from tests.support.scripted.replies import blocks_of

MINIMUM_TOKENS = 1024
LOOKBACK_BLOCKS = 20
MAX_BREAKPOINTS = 4


def unmarked(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


class Prompt:
    """The prefixes of a request, block by block, in the order tools, system, messages."""

    def __init__(self, body):
        parts = [("tools", tool) for tool in body.get("tools", [])]
        parts += [("system", block) for block in blocks_of(body.get("system"))]
        parts += [(m["role"], block) for m in body["messages"] for block in blocks_of(m["content"])]
        running = hashlib.sha256(body["model"].encode())
        self.tokens, self.prefixes, self.breakpoints = 0, [], []
        for index, (where, block) in enumerate(parts):
            text = json.dumps(unmarked(block), sort_keys=True)
            running.update(f"{where}{text}".encode())
            self.tokens += len(text) // 4
            self.prefixes.append((running.digest(), self.tokens))
            if "cache_control" in block:
                self.breakpoints.append(index)


class PromptCache:
    """Entries are written at breakpoints only, once the reply begins, and never expire."""

    def __init__(self):
        self._entries = set()

    def read(self, prompt, lookback):
        candidates = [
            prefix
            for end in prompt.breakpoints
            for prefix in prompt.prefixes[max(0, end + 1 - lookback) : end + 1]
        ]
        return max((tokens for key, tokens in candidates if key in self._entries), default=0)

    def write(self, prompt):
        """Returns the length of the longest prefix that is now cached."""
        marked = [prompt.prefixes[index] for index in prompt.breakpoints]
        kept = {key: tokens for key, tokens in marked if tokens >= MINIMUM_TOKENS}
        self._entries.update(kept)
        return max(kept.values(), default=0)
