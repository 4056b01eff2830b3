"""The model APIs that a user's agent may speak, each translated to a `Request` and from a `Reply`.

A module has `whole(body, kept)`, which puts back what a request leaves to its provider's memory,
`call(body)`, which gives the fields of a `ModelCall`, `response(body, replies)`, and
`stream(response)`, which is the same response as server-sent events.
"""
