"""Visual concepts from a few pictures."""
