"""`solverlang synthesize` and `solverlang learn`: a user's grammar on a table."""

import importlib
import importlib.util
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import solverlang as sl
from solverlang.cli.cells import read_columns
from solverlang.cli.main import print_json
from solverlang.errors import InputError, SolverlangError
from solverlang.tracer.lines import raising_line

_GRAMMAR_HELP = (
    "FILE.py:NAME, MODULE:NAME, or one of arithmetic, bitvector, boolean, lists, strings"
)


def _module(place: str) -> Any:
    try:
        if not place.endswith(".py"):
            return importlib.import_module(place)
        path = Path(place).resolve()
        spec = importlib.util.spec_from_file_location(
            f"{path.stem}_" if path.stem in sys.modules else path.stem, path
        )
        if not path.is_file() or spec is None or spec.loader is None:
            raise InputError(f"{place}: there is no such file")
        sys.path.append(str(path.parent))
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    except SolverlangError:
        raise
    except Exception as error:  # whatever the user's own file raises
        line = raising_line(error) if not isinstance(error, SyntaxError) else None
        raise InputError(
            f"{line if line and line.file.endswith(Path(place).name) else place}: "
            f"{type(error).__name__}: {error}"
        ) from None


def load_grammar(reference: str) -> tuple[sl.Grammar, Any]:
    """The grammar that a command line names, and its module."""
    place, _, name = reference.rpartition(":")
    if not place and not name.endswith(".py"):
        if (
            not name.isidentifier()
            or importlib.util.find_spec(f"solverlang.grammars.{name}") is None
        ):
            raise InputError(f"{reference!r} names no grammar; give {_GRAMMAR_HELP}")
        place = f"solverlang.grammars.{name}"
    module = _module(place or name)
    grammars = {key: value for key, value in vars(module).items() if isinstance(value, sl.Grammar)}
    if not place and len(grammars) == 1:
        return next(iter(grammars.values())), module
    if name not in grammars:
        raise InputError(
            f"{reference}: name one of that module's grammars after a colon "
            f"({', '.join(grammars) or 'it has none'})"
        )
    return grammars[name], module


def _common(parser: ArgumentParser, table: str, meaning: str) -> None:
    parser.add_argument("grammar", metavar="GRAMMAR", help=_GRAMMAR_HELP)
    parser.add_argument("table", metavar=table, help=meaning)
    parser.add_argument(
        "--depth", type=int, help="the most rules on a path from the root to a leaf"
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="save the program, as Python if FILE ends in .py and else as JSON",
    )
    parser.add_argument("--json", action="store_true")


def _finish(arguments: Namespace, result: Any, details: dict[str, Any]) -> int:
    program = result.program
    if program is not None and arguments.out:
        from solverlang.files import write_atomically

        write_atomically(arguments.out, program.to_python()) if arguments.out.endswith(
            ".py"
        ) else program.save(arguments.out)
    if not arguments.json:
        print(result)
    else:
        found = (
            {"program": None}
            if program is None
            else {"program": str(program), "bits": program.bits, **details}
        )
        print_json({"status": result.status, "reason": result.reason, **found})
    return 1 if program is None else 0


def synthesize(parser: ArgumentParser) -> Callable[[Namespace], int]:
    """Find a program of a grammar that fits a table of examples."""
    _common(
        parser, "EXAMPLES", "a CSV or TSV file with a column for each input, and then the output"
    )

    def run(arguments: Namespace) -> int:
        grammar, _ = load_grammar(arguments.grammar)
        inputs, outputs = read_columns(arguments.table, grammar, needs_inputs=True)
        found = sl.synthesize(
            grammar, examples=zip(inputs, outputs, strict=True), depth=arguments.depth
        )
        return _finish(arguments, found, {"shortest": found.shortest, "method": found.method})

    return run


def _parts(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def outlier_noise(bits: float) -> Callable[[Any, Any], None]:
    def noise(output: Any, observed: Any) -> None:
        if len(_parts(output)) != len(_parts(observed)):
            sl.cost(bits * len(_parts(observed)))
            return
        for got, seen in zip(_parts(output), _parts(observed), strict=True):
            if got != seen:
                sl.cost(bits)

    return noise


def learn(parser: ArgumentParser) -> Callable[[Namespace], int]:
    """Find the program, and the inputs that are not given, that describe observations best."""
    _common(
        parser,
        "OBSERVATIONS",
        "a CSV or TSV file with the outputs, after columns for any inputs that are known",
    )
    parser.add_argument(
        "--noise",
        metavar="NAME_OR_BITS",
        help="a noise model in the grammar's file, or the bits for each wrong part of an output, "
        "or 'none' (default: that file's function `noise` if it has one, else 16)",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checkpoint", metavar="FILE", help="keep the search here, and resume it")

    def run(arguments: Namespace) -> int:
        grammar, module = load_grammar(arguments.grammar)
        choice = arguments.noise or ("noise" if callable(getattr(module, "noise", None)) else "16")
        noise = (
            outlier_noise(float(choice))
            if choice.replace(".", "", 1).isdecimal()
            else getattr(module, choice.rpartition(":")[2], None)
        )
        if choice != "none" and not callable(noise):
            raise InputError(f"--noise {choice}: {module.__name__} has no function of that name")
        inputs, outputs = read_columns(arguments.table, grammar, needs_inputs=False)
        if any(inputs):  # the table says which inputs the program has
            unused = [
                rule.name
                for rule in grammar
                if rule.inputs
                and not any(rule.inputs & inputs[0].keys())
                and all(grammar.declared[n].size is None for n in rule.inputs)
            ]
            grammar = grammar.without(*unused)
        fit = sl.learn(
            grammar,
            outputs,
            inputs=inputs,
            noise=noise,
            depth=arguments.depth,
            seed=arguments.seed,
            checkpoint=arguments.checkpoint,
        )
        found = [
            {name: grammar.declared[name].to_json(value) for name, value in (row or {}).items()}
            for row in fit.inputs
        ]
        return _finish(
            arguments,
            fit,
            {"bits": fit.bits, "program_bits": fit.program and fit.program.bits, "inputs": found},
        )

    return run
