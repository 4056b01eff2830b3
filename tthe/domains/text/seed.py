"""Ask once, with the instructions and the labels or schema, and read the answer off the reply."""

import json
import re


def solve(task, ctx):
    spec = ctx.spec()
    system = [spec.instructions]
    if spec.labels:
        system.append("Reply with exactly one of these labels:\n" + "\n".join(spec.labels))
    if spec.schema:
        schema = json.dumps(spec.schema, ensure_ascii=False)
        system.append(f"Reply with JSON alone, valid under this schema:\n{schema}")
    if spec.documents:
        found = [f"[{passage.document}] {passage.text}" for passage in ctx.search(task.prompt)]
        system += ["Passages from the documents:", *found]
    reply = ctx.llm(task.fields.get("messages") or task.prompt, system="\n\n".join(system).strip())
    if spec.labels:
        return first_label(reply, spec.labels)
    return first_json(ctx.extract_code(reply)) if spec.schema else reply.strip()


def first_label(reply, labels):
    """The label that the reply names first, and of two that start there the longer."""
    if reply.strip() in labels:
        return reply.strip()
    found = []
    for label in labels:
        words = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", label)))
        if match := re.search(rf"(?<!\w){words}(?!\w)", reply, re.IGNORECASE):
            found.append((match.start(), -len(label), label))
    return min(found)[2] if found else reply.strip()


def first_json(reply):
    """The reply's first JSON object or list, without the prose around it."""
    start = re.search(r'\{\s*["}]|\[\s*[-\d"{[\]]', reply)
    try:
        value, _ = json.JSONDecoder().raw_decode(reply, start.start() if start else 0)
    except ValueError:
        return reply.strip()
    return json.dumps(value, ensure_ascii=False)
