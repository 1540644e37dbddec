"""`solverlang solvers`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from solverlang.cli.main import print_json
from solverlang.config import current_settings
from solverlang.solvers import registry


def solvers(parser: ArgumentParser) -> Callable[[Namespace], None]:
    """List the solvers, which are installed, and what each can do."""
    parser.add_argument("--json", action="store_true")

    def run(arguments: Namespace) -> None:
        found, setting = registry.solvers(), current_settings().solver
        registry.validate(setting)
        if arguments.json:
            print_json([info._asdict() for info in found])
            return
        for info in found:
            state = "installed" if info.installed else f"missing (pip install {info.install})"
            print(f"{info.name:9} {state}\n          {', '.join(info.theories)}")
        print(
            f"\nThe setting is solver = {setting!r}. 'auto' picks one by the formula, 'portfolio' "
            "races"
        )
        print(f"several, and '{registry.EXTERNAL}COMMAND' runs any SMT-LIB solver through pySMT.")

    return run
