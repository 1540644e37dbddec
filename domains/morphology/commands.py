"""`solverlang demo` and `solverlang morphology`."""

import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence

import solverlang as sl
from solverlang.cli import Run, add_subcommands, print_json
from solverlang.domains.morphology import features, table_files, tables
from solverlang.domains.morphology.evaluation import evaluate
from solverlang.domains.morphology.model import GRAMMARS, Learned, Morphology, learn
from solverlang.domains.morphology.tables import Table

_SHOWN_EXCEPTIONS, _LEAST_SHOWN = 8, 1e-4
_TABLE = "a header, then a lexeme's name and its forms in each row; or a UniMorph file"


def _read(path: str) -> Table:
    table = table_files.read(path)
    if table.skipped:
        print(f"{path}: left out as not forms: {', '.join(table.skipped)}", file=sys.stderr)
    return table


def _exceptions(table: Table, learned: Learned) -> tuple[list[dict[str, str]], float]:
    """The forms that the rules get wrong, and the bits of the rules, the stems and the noise."""
    model, fit = learned
    if model.learned.name == "paper":  # its stems were inputs, which the fit has paid for
        regulars = [model.program.run(inputs or {}) for inputs in fit.inputs]
        bits = fit.bits
    else:
        analyses = model.analyse(table.paradigms)
        regulars = [found.regular for found in analyses]
        bits = model.program.bits + sum(found.bits for found in analyses)
    write = table.spelling.write
    return [
        {"lexeme": lexeme, "column": column, "form": write(form), "regular": write(regular)}
        for lexeme, paradigm, forms in zip(table.lexemes, table.paradigms, regulars, strict=True)
        for column, form, regular in zip(table.columns, paradigm, forms, strict=True)
        if form not in (None, regular)
    ], bits


def _print_aligned(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  "
            + "   ".join(
                cell.ljust(width) for cell, width in zip(row, widths, strict=True)
            ).rstrip()
        )


def _report(table: Table, learned: Learned) -> None:
    model, fit = learned
    exceptions, bits = _exceptions(table, learned)
    verdict = "proved optimal" if fit.status == "optimal" else "not proved optimal"
    if "time-out" in fit.reason:
        verdict = "the best found before the time-out; --timeout allows longer"
    print(model)
    print(f"\n{bits:,.1f} bits for {len(table.lexemes):,} lexemes ({verdict}).")
    print(
        f"{len(exceptions):,} of {len(table.words):,} forms are exceptions"
        + ", such as:" * bool(exceptions)
    )
    first = {found["lexeme"]: found for found in reversed(exceptions)}
    shown = [first[lexeme] for lexeme in dict.fromkeys(found["lexeme"] for found in exceptions)][
        :_SHOWN_EXCEPTIONS
    ]
    _print_aligned([[e["lexeme"], e["column"], e["form"], f"not {e['regular']}"] for e in shown])


def demo(_: ArgumentParser) -> Run:
    """Learn the rules of English verbs from the table that ships with solverlang."""

    def run(_: Namespace) -> None:
        table, began = table_files.english_verbs(), time.monotonic()
        print(
            f"Learning rules, stems and exceptions from {len(table.lexemes):,} English verbs...",
            flush=True,
        )
        learned = learn(table, grammar="paper")
        print(f"Done in {time.monotonic() - began:.1f} s.\n")
        _report(table, learned)
        print('\nThe made-up verb "wug":')
        (forms,) = learned.model.inflect([("w", "ʌ", "ɡ")])
        _print_aligned(
            [
                [column, table.spelling.write(form)]
                for column, form in zip(table.columns, forms, strict=True)
            ]
        )

    return run


def _learn(parser: ArgumentParser) -> Run:
    """Learn rules, stems and exceptions from a table of paradigms."""
    parser.add_argument("table", metavar="TABLE", help=_TABLE)
    parser.add_argument(
        "--grammar",
        choices=list(GRAMMARS),
        default="rich",
        help="rich (the default) has prefixes, stem changes and harmony; paper has only suffixes",
    )
    parser.add_argument("--features", metavar="FILE", help="the sounds' features; never required")
    parser.add_argument("--out", metavar="MODEL", help="save the model here")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checkpoint", metavar="FILE", help="keep the search here, and resume it")
    parser.add_argument("--json", action="store_true")

    def run(arguments: Namespace) -> None:
        table = _read(arguments.table)
        used = {sound for word in table.words for sound in word}
        sounds = features.read(arguments.features, used) if arguments.features else None
        model, fit = learned = learn(
            table, sounds, arguments.grammar, seed=arguments.seed, checkpoint=arguments.checkpoint
        )
        if arguments.out:
            model.save(arguments.out)
        if not arguments.json:
            _report(table, learned)
            return
        exceptions, bits = _exceptions(table, learned)
        print_json(
            {
                "status": fit.status,
                "reason": fit.reason,
                "grammar": arguments.grammar,
                "bits": bits,
                "program_bits": model.program.bits,
                "lexemes": len(table.lexemes),
                "text": str(model),
                "rules": model.rules(),
                "exceptions": exceptions,
            }
        )

    return run


def _print_rows(rows: Iterable[Sequence[str]]) -> None:
    import csv

    csv.writer(sys.stdout, delimiter="\t", lineterminator="\n").writerows(rows)


def _add_forms(parser: ArgumentParser, column: str, table: str) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "forms", metavar="FORM", nargs="*", help="default: one a line on standard input"
    )
    parser.add_argument("--from", dest="column", metavar="COLUMN", help=column)
    parser.add_argument("--table", metavar="TABLE", help=table)


def _table(model: Morphology, path: str) -> Table:
    table = _read(path)
    if table.spelling.spaced != model.spelling.spaced:
        written = table.spelling.write
        table = table._replace(
            paradigms=[tuple([f and model.read(written(f)) for f in p]) for p in table.paradigms]
        )
    table = table.under(model.columns)
    return table.rows([index for index, paradigm in enumerate(table.paradigms) if any(paradigm)])


def _forms(model: Morphology, arguments: Namespace) -> tuple[list[tables.Word], tables.Spelling]:
    """The forms that were typed or piped, and how to spell the answers."""
    if not (texts := arguments.forms):
        try:
            texts = list(
                filter(str.strip, sys.stdin.buffer.read().decode("utf-8-sig").splitlines())
            )
        except UnicodeError:
            raise sl.InputError("standard input is not UTF-8 text") from None
    for text in texts:
        if os.path.splitext(text)[1].lower() in (".tsv", ".csv", ".txt"):
            raise sl.InputError(f"{text} looks like a file, not a form; write --table {text}")
    if not all(words := [model.read(text) for text in texts]):
        raise sl.InputError("a form is empty")
    return words, model.spelling.like(texts)


def _only_a_table(arguments: Namespace) -> bool:
    if arguments.table and (arguments.forms or arguments.column):
        raise sl.InputError("--table gives the forms and their columns; leave out FORM and --from")
    return bool(arguments.table)


def _inflect(parser: ArgumentParser) -> Run:
    """Print the paradigms of forms, as a table with tabs."""
    _add_forms(parser, "the forms' column (default: the first)", "fill this table's empty cells")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--alternatives", action="store_true", help="rank each cell's forms, with probabilities"
    )
    choice.add_argument(
        "--rules-only", action="store_true", help="ignore remembered exceptions and minor patterns"
    )

    def run(arguments: Namespace) -> None:
        model = Morphology.load(arguments.model)
        if table := _table(model, arguments.table) if _only_a_table(arguments) else None:
            paradigms, names, write = table.paradigms, table.lexemes, table.spelling.write
        else:
            forms, spelling = _forms(model, arguments)
            paradigms, write = model.given(forms, arguments.column), spelling.write
            names = list(map(write, forms))
        if arguments.alternatives:
            _print_rows([["input", "column", "rank", "form", "probability"]])
            _print_rows(
                [name, column, str(rank), write(form), f"{chance:.4g}"]
                for name, cells in zip(names, model.alternatives(paradigms), strict=True)
                for column, chances in cells.items()
                for rank, (form, chance) in enumerate(chances.items(), 1)
                if chance >= _LEAST_SHOWN or rank == 1
            )
            return
        full = not arguments.rules_only
        rows = [list(map(write, forms)) for forms in model.complete(paradigms, full, full)]
        if table:
            rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
        _print_rows([["lexeme"] * bool(table) + list(model.columns), *rows])

    return run


def _segment(parser: ArgumentParser) -> Run:
    """Cut forms into prefix, stem and suffix, as a table with tabs."""
    _add_forms(parser, "the forms' column (default: the likeliest)", "cut every form of this table")

    def run(arguments: Namespace) -> None:
        model = Morphology.load(arguments.model)
        if _only_a_table(arguments):
            table = _table(model, arguments.table)
            write = table.spelling.write
            rows = [
                [write(parts.form), column, *map(write, parts), name]
                for name, cuts in zip(table.lexemes, model.cut(table.paradigms), strict=True)
                for column, parts in zip(model.columns, cuts, strict=True)
                if parts
            ]
        else:
            forms, spelling = _forms(model, arguments)
            rows = [
                [spelling.write(parts.form), column, *map(spelling.write, (*parts, first))]
                for column, parts, first in model.segment(forms, arguments.column)
            ]
        _print_rows([["form", "column", "prefix", "stem", "suffix", "lexeme"], *rows])

    return run


def _evaluate(parser: ArgumentParser) -> Run:
    """Predict a held-out table's other columns from one, and print the accuracy."""
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("table", metavar="TABLE", help=_TABLE)
    parser.add_argument("--from", dest="column", metavar="COLUMN", help="default: the first")
    parser.add_argument("--json", action="store_true")

    def run(arguments: Namespace) -> None:
        model = Morphology.load(arguments.model)
        found = evaluate(model, _table(model, arguments.table), arguments.column)
        if arguments.json:
            print_json(found._asdict())
            return
        print(
            f"{found.accuracy:.1%} of {found.forms:,} forms are predicted from {found.given} "
            f"({found.rules_accuracy:.1%} by the rules alone)."
        )
        _print_aligned([[name, f"{share:.1%}"] for name, share in found.columns.items()])
        print(f"{found.bits:.2f} bits a lexeme, over {found.lexemes:,} lexemes.")
        if found.seen:
            print(f"The model was learned from {found.seen:,} of them, so they are not held out.")

    return run


def morphology(parser: ArgumentParser) -> Run:
    """Learn and apply rules of inflection."""
    commands = {"learn": _learn, "inflect": _inflect, "segment": _segment, "evaluate": _evaluate}
    return add_subcommands(parser, commands)
