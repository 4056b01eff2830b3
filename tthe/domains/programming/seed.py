"""Write a program and run it. If it crashes, show the model the error and try again."""

SYSTEM = "Solve the problem in Python. End with the whole program, in a ```python block."
ATTEMPTS = 3


def solve(task, ctx):
    messages = [{"role": "user", "content": task.prompt}]
    for _ in range(ATTEMPTS):
        reply = ctx.llm(messages, system=SYSTEM)
        code = ctx.extract_code(reply)
        errors = [test.error for test in ctx.public_tests(code).tests if test.error]
        if not errors:
            break
        messages += [
            {"role": "assistant", "content": reply or "(no reply)"},
            {"role": "user", "content": f"The program failed: {errors[0]}\nWrite it again."},
        ]
    return code
