"""The model APIs that a user's agent may speak, each translated to a `Request` and from a `Reply`.

A module has `call(body)`, which gives the fields of a `ModelCall`, `response(body, replies)`, and
`stream(response)`, which is the same response as server-sent events.
"""
