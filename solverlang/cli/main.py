"""Finding a command, running it, and reporting its errors in one line."""

import io
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NoReturn

import solverlang
from solverlang.config import settings
from solverlang.errors import SolverlangError

Run = Callable[[Namespace], int | None]
"""Runs a command on its parsed arguments, and may return an exit status."""

Command = Callable[[ArgumentParser], Run]
"""Declares its arguments on the parser, and returns the function that runs it."""

ENTRY_POINTS = "solverlang.commands"
_BUILT_IN = {
    "solvers": "solverlang.cli.solvers:solvers",
    "sygus": "solverlang.cli.sygus:sygus",
    "synthesize": "solverlang.cli.grammars:synthesize",
    "learn": "solverlang.cli.grammars:learn",
}
_SETTINGS = {
    "solver": "auto, portfolio, or a name from `solverlang solvers`",
    "timeout": "in seconds",
    "workers": "how many jobs run at once",
    "executor": "local, or a Dask scheduler's tcp:// address",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SolverlangError(f"{message} (see `{self.prog} --help`)")


def print_json(value: Any) -> None:
    """Print a command's result as JSON."""
    import json

    print(json.dumps(value, ensure_ascii=False, indent=2))


def add_subcommands(parser: ArgumentParser, commands: Mapping[str, Command]) -> Run:
    """Make a command out of several. The first line of each one's docstring is its help."""
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    key = f"run {parser.prog}"
    for name, command in commands.items():
        inner = choices.add_parser(
            name, help=(command.__doc__ or "").partition("\n")[0], description=command.__doc__
        )
        inner.set_defaults(**{key: command(inner)})
        own = inner.format_usage()
        for setting, meaning in _SETTINGS.items():
            if f"--{setting}" not in own:
                inner.add_argument(f"--{setting}", help=meaning, default=SUPPRESS)
    return lambda arguments: getattr(arguments, key)(arguments)


def _commands(wanted: str) -> dict[str, Command]:
    """Only the command that was asked for is imported, since start-up is most of a short run."""
    known = dict(_BUILT_IN)
    if wanted not in known:
        from importlib.metadata import entry_points

        known |= {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}
    places = {
        name: known[name].split(":") for name in ([wanted] if wanted in known else sorted(known))
    }
    return {
        name: getattr(import_module(module), function)
        for name, (module, function) in places.items()
    }


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads would spin as numpy loads
    parser = _Parser(prog="solverlang", description=solverlang.__doc__)
    parser.add_argument(
        "--version", action="version", version=f"solverlang {solverlang.__version__}"
    )
    try:
        run = add_subcommands(parser, _commands(argv[0] if argv else ""))
        arguments, extra = parser.parse_known_args(argv or ["--help"])
        # argparse closes a list of positional arguments at the first option, even an empty list.
        lists = [name for name, value in vars(arguments).items() if value == []]
        if extra and len(lists) == 1 and not any(word.startswith("--") for word in extra):
            setattr(arguments, lists[0], extra)
        elif extra:
            parser.parse_args(argv)
        with settings(**{name: getattr(arguments, name, None) for name in _SETTINGS}):
            status = run(arguments) or 0
        sys.stdout.flush()
        return status
    except SolverlangError as error:
        print(f"solverlang: error: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # or exiting flushes it again
        return 141
