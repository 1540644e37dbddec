"""Models of the standard library.

A function marked `in_python` is ordinary Python that the tracer lifts like a user's. One marked
`intrinsic` is the tracer's own code, and is given symbolic values as they are.
"""
