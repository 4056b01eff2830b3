"""Write a snippet and run it. If it fails, show the model the error and try again."""

SYSTEM = "Write only the Python code that is missing from the problem, in a ```python block."
ATTEMPTS = 3


def solve(task, ctx):
    messages = [{"role": "user", "content": task.prompt}]
    for _ in range(ATTEMPTS):
        reply = ctx.llm(messages, system=SYSTEM)
        code = ctx.extract_code(reply)
        check = ctx.selfcheck(code)
        if check.status != "failed":
            break
        messages += [
            {"role": "assistant", "content": reply or "(no reply)"},
            {"role": "user", "content": f"The code failed: {check.error}\nWrite it again."},
        ]
    return code
