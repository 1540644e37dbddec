"""The command line. A package adds a command through the `solverlang.commands` entry points."""

from solverlang.cli.main import Command, add_subcommands, print_json

__all__ = ["Command", "add_subcommands", "print_json"]
