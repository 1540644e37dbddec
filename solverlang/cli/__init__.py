"""The command line. A package adds a command through the `solverlang.commands` entry points."""

from typing import TYPE_CHECKING

from solverlang.cli.main import Command, Run, add_subcommands, print_json
from solverlang.exports import lazily

__all__ = ["Command", "Run", "add_subcommands", "load_grammar", "print_json"]

if TYPE_CHECKING:
    from solverlang.cli.grammars import load_grammar
else:
    __getattr__, __dir__ = lazily(__name__, {"grammars": "load_grammar"})
