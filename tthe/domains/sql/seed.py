"""Write a query and run it. If it fails, show the model the error and try again."""

SYSTEM = "Answer the question with one SQL query, in a ```sql block."
ATTEMPTS = 3


def solve(task, ctx):
    messages = [{"role": "user", "content": f"{ctx.schema()}\n\nQuestion: {task.prompt}"}]
    for _ in range(ATTEMPTS):
        reply = ctx.llm(messages, system=SYSTEM)
        query = ctx.extract_code(reply)
        result = ctx.sql(query)
        if result.error is None:
            break
        messages += [
            {"role": "assistant", "content": reply or "(no reply)"},
            {"role": "user", "content": f"The query failed: {result.error}\nWrite it again."},
        ]
    return query
