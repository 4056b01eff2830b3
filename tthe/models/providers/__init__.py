"""Live endpoints.

`messages`, `chat` and `responses` are the protocols. Each has a `PATH`, the `body` for an order,
and a `read` that makes a reply of the streamed events, or gives None if they end early.

These use the two SDKs directly, because no wrapper covered enough. In a one-off trial of nine
server habits over Chat Completions, with unlisted model names, this code handled 9,
pydantic-ai-slim 2.85 handled 5, any-llm-sdk 1.40 handled 3 and litellm 1.115 handled 2. In that
order they took 0.3, 0.7, 0.9 and 1.7 s of CPU to the first reply, and 1.0, 1.7, 1.2 and 8.9 ms a
call. The cases were tthe's own tests, which favours it.
"""
