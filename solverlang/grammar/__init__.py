"""Grammars, their programs, and their unrolling into one formula."""
