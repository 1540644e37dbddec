"""`solverlang sygus`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from solverlang.errors import InputError
from solverlang.files import read_text


def sygus(parser: ArgumentParser) -> Callable[[Namespace], int]:
    """Solve a SyGuS-IF file, version 1 or 2, and print the answer as cvc5 does."""
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--verbose", action="store_true", help="add a comment that names the method"
    )

    def run(arguments: Namespace) -> int:
        from solverlang.synthesis.sygus import solve

        text = read_text(arguments.file)
        try:
            answer = solve(text)
        except InputError as error:
            raise InputError(f"{arguments.file}, {error}") from None
        print(answer.text)
        if arguments.verbose and answer.method:
            print(f"; found by {answer.method}")
        if answer.reason:
            print(f"solverlang: {answer.reason}", file=sys.stderr)
        return 0 if answer.programs else 1

    return run
