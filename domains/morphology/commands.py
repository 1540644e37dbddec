"""`solverlang demo` and `solverlang morphology`."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence

from solverlang.domains.morphology import features, tables
from solverlang.domains.morphology.model import Learned, Morphology, learn
from solverlang.domains.morphology.tables import Table

import solverlang as sl
from solverlang.cli import add_subcommands, print_json

Run = Callable[[Namespace], int | None]
_SHOWN_EXCEPTIONS = 8


def _exceptions(table: Table, fit: sl.Fit) -> list[dict[str, str]]:
    assert fit.program is not None
    return [
        {
            "lexeme": lexeme,
            "column": column,
            "form": table.spelling.write(form),
            "regular": table.spelling.write(regular),
        }
        for lexeme, paradigm, inputs in zip(table.lexemes, table.paradigms, fit.inputs, strict=True)
        for column, form, regular in zip(
            table.columns, paradigm, fit.program.run(inputs or {}), strict=True
        )
        if form not in (None, regular)
    ]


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
    exceptions = _exceptions(table, fit)
    verdict = "proved optimal" if fit.status == "optimal" else "not proved optimal"
    print(model)
    print(f"\n{fit.bits:,.1f} bits for {len(table.lexemes):,} lexemes ({verdict}).")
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
        table, began = tables.english_verbs(), time.monotonic()
        print(
            f"Learning rules, stems and exceptions from {len(table.lexemes):,} English verbs...",
            flush=True,
        )
        learned = learn(table)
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
    parser.add_argument(
        "table", metavar="TABLE", help="a header, then one lexeme a row: its name, then its forms"
    )
    parser.add_argument("--grammar", choices=["paper"], default="paper")
    parser.add_argument(
        "--features", metavar="FILE", help="the sounds' features; not needed for IPA"
    )
    parser.add_argument("--out", metavar="MODEL", help="save the model here")
    parser.add_argument("--json", action="store_true")

    def run(arguments: Namespace) -> None:
        table = tables.read(arguments.table)
        used = {sound for word in table.words for sound in word}
        model, fit = learned = learn(
            table, features.read(arguments.features, used) if arguments.features else None
        )
        if arguments.out:
            model.save(arguments.out)
        if not arguments.json:
            _report(table, learned)
            return
        summary = {
            "status": fit.status,
            "bits": fit.bits,
            "program_bits": model.program.bits,
            "lexemes": len(table.lexemes),
        }
        print_json(
            {
                **summary,
                "text": str(model),
                "rules": model.rules(),
                "exceptions": _exceptions(table, fit),
            }
        )

    return run


def _print_rows(rows: Iterable[Sequence[str]]) -> None:
    import csv

    csv.writer(sys.stdout, delimiter="\t", lineterminator="\n").writerows(rows)


def _forms(model: Morphology, texts: Sequence[str]) -> list[tables.Word]:
    if not texts:
        try:
            texts = [
                line
                for line in sys.stdin.buffer.read().decode("utf-8-sig").splitlines()
                if line.strip()
            ]
        except UnicodeError:
            raise sl.InputError("standard input is not UTF-8 text") from None
    words = [model.spelling.read(text) for text in texts]
    if not all(words):
        raise sl.InputError("a form is empty")
    # A form typed without its spaces would otherwise be one unknown sound.
    return [model.segmented(word[0]) if len(word) == 1 else word for word in words]


def _inflect(parser: ArgumentParser) -> Run:
    """Print the paradigms of first-column forms, as a table with tabs."""
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "forms", metavar="FORM", nargs="*", help="default: one a line on standard input"
    )
    parser.add_argument(
        "--rules-only", action="store_true", help="ignore the exceptions that the model remembers"
    )

    def run(arguments: Namespace) -> None:
        model = Morphology.load(arguments.model)
        paradigms = model.inflect(
            _forms(model, arguments.forms), exceptions=not arguments.rules_only
        )
        _print_rows(
            [
                model.columns,
                *[[model.spelling.write(form) for form in paradigm] for paradigm in paradigms],
            ]
        )

    return run


def morphology(parser: ArgumentParser) -> Run:
    """Learn and apply rules of inflection."""
    return add_subcommands(parser, {"learn": _learn, "inflect": _inflect})
