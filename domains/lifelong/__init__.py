"""Lifelong learning: the task sequences of HOUDINI."""
