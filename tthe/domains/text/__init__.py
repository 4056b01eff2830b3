"""Text in, text out: a label from a list, JSON under a schema, or free text."""
