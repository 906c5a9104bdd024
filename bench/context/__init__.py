"""Calls and context bytes that a reader needs to get an answer out of a large tool result."""
