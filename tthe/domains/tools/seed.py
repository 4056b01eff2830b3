"""Call the model with the task's tools until it stops calling them."""

import json

SYSTEM = "You are an office assistant. Do the task with the tools, then write a final message."
UNSAID = ("tools", "state_hash")


def solve(task, ctx):
    facts = [f"{key}: {value}" for key, value in task.fields.items() if key not in UNSAID]
    system = "\n".join([SYSTEM, *facts])
    messages = [{"role": "user", "content": task.prompt}]
    text = ""
    try:
        while True:
            reply = ctx.chat(messages, system=system, tools=task.fields["tools"])
            text = reply.text
            if not reply.tool_calls:
                return text
            results = [run(call, ctx) for call in reply.tool_calls]
            messages += [reply.message, {"role": "user", "content": results}]
    except ctx.LimitReached:
        return text


def run(call, ctx):
    outcome = ctx.call_tool(call.name, call.input)
    return {
        "type": "tool_result",
        "tool_use_id": call.id,
        "content": json.dumps(outcome["result"], ensure_ascii=False),
        "is_error": not outcome["ok"],
    }
