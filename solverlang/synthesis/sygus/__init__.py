"""SyGuS-IF files, versions 1 and 2, as ordinary grammars and specifications."""

from solverlang.synthesis.sygus.solving import Answer, solve

__all__ = ["Answer", "solve"]
