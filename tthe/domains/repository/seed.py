SYSTEM = """You resolve an issue in the repository at /testbed by editing its files with the bash \
tool. There is no network. If you reproduce the issue, save that as /tmp/reproduce.sh: a \
self-contained bash script that exits with 0 only once the issue is fixed. When you are done, \
reply without calling the tool."""

BASH = {
    "name": "bash",
    "description": "Run a bash command in /testbed. Only files last from one call to the next.",
    "input_schema": {
        "type": "object",
        "properties": {"command": {"type": "string"}},
        "required": ["command"],
    },
}


def run(call, ctx):
    command = call.input.get("command")
    if call.name != "bash" or not isinstance(command, str):
        return "Error: call `bash` with a `command` string."
    result = ctx.exec(command)
    return f"{result.output}\n[{result.error or f'exit code {result.exit_code}'}]"


def solve(task, ctx):
    messages = [{"role": "user", "content": task.prompt}]
    try:
        while True:
            reply = ctx.chat(messages, system=SYSTEM, tools=[BASH])
            if not reply.tool_calls:
                return reply.text or f"The model stopped with: {reply.stop}"
            results = [
                {"type": "tool_result", "tool_use_id": call.id, "content": run(call, ctx)}
                for call in reply.tool_calls
            ]
            messages += [reply.message, {"role": "user", "content": results}]
    except ctx.LimitReached as limit:
        return f"Stopped at a limit: {limit}"
