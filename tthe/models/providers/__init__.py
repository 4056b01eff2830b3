"""Live endpoints.

`messages`, `chat` and `responses` are the protocols. Each has a `PATH`, the `body` for an order,
and a `read` that makes a reply of the streamed events, or gives None if they end early.
"""
