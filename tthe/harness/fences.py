"""Finding the code in a model's reply. It imports only the standard library."""

from __future__ import annotations

import re

# A server that opens the tag itself sends only the closing one.
THINKING = re.compile(
    r"\A\s*<(think|thinking)>.*?(?:</\1>|\Z)|\A(?:(?!<think>).)*?</think>(?=\s*\n)", re.DOTALL
)
# One pass finds all three forms, so that no closing fence is taken for an opening one.
FENCE = re.compile(
    r"""
    ```(?:(?:sql|python)[ \t]+)?(?P<inline>[^\n]+?)```
    | (?P<fence>`{3,}|^~{3,})[ \t]*(?P<tag>[\w+\#.-]*)
      (?:[ \t]+(?:\w+=(?:"[^"\n]*"|\S+)|\{[^\n]*\}))*[ \t]*\r?\n
      (?P<block>.*?)(?:(?P=fence)|\Z)
    | ^```(?!`)(?:(?:sql|python)[ \t]+)?(?P<begun>.*?)(?:```|\Z)
    """,
    re.DOTALL | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
NOT_CODE = {"text", "txt", "plain", "plaintext", "output", "result", "console", "csv", "markdown"}


def extract_code(text: str) -> str:
    """The last fenced block that is not sample output, or else the text. Thinking is skipped."""
    text = THINKING.sub("", text, count=1)
    found = list(FENCE.finditer(text))
    blocks = [it for it in found if (it["block"] or it["begun"] or "").strip()]
    if blocks:
        last = [it for it in blocks if (it["tag"] or "").lower() not in NOT_CODE] or blocks
        code = last[-1]["block"] or last[-1]["begun"]
    else:
        inline = [it["inline"] for it in found if it["inline"]]
        code = inline[-1] if inline else re.sub(r"(?m)^```\s*\Z", "", text)
    # Only whole blank lines go from the front: a function body keeps its indentation.
    return re.sub(r"\A\s*\n", "", code).rstrip()
