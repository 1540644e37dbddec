"""Frozen modules, and the programs that were made of them."""

import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from torch import nn

from solverlang.errors import GrammarError, InputError
from solverlang.files import FilePath
from solverlang.grammar.grammar import Grammar
from solverlang.grammar.program import Program
from solverlang.neural.batches import Graph, List, Window
from solverlang.neural.kinds import Function, Signature, batch_type, element, width
from solverlang.neural.network import Network
from solverlang.neural.results import Found
from solverlang.neural.task import Task
from solverlang.neural.templates import TEMPLATES, Template
from solverlang.neural.training import seeded
from solverlang.neural.units import Maker, Unit
from solverlang.types.base import Type
from solverlang.types.generics import AppliedType
from solverlang.types.tensors import Bool, TensorType


class Entry(NamedTuple):
    """`template` rebuilds it, unless the user added it. `encoders` made the features it knows."""

    module: nn.Module
    signature: Signature
    template: str | None = None
    encoders: tuple[str, ...] = ()


class Library(Mapping[str, nn.Module]):
    """Plain torch modules by name, with the combinators and templates that a search may use.

    `found` has the result for each task that was kept, by the task's name.
    """

    def __init__(
        self, grammar: Grammar | None = None, templates: Sequence[Template] = TEMPLATES
    ) -> None:
        if grammar is None:
            from solverlang.grammars.combinators import combinators

            grammar = combinators
        self.combinators, self.templates = grammar, {one.name: one for one in templates}
        if len(self.templates) < len(templates) or not all(map(str.isidentifier, self.templates)):
            raise GrammarError("each template needs a name of its own, which is a Python name")
        self.entries: dict[str, Entry] = {}
        self.found: dict[str, Found] = {}
        self.digests: dict[str, str] = {}  # of what each task was learned from, for resuming

    def __getitem__(self, name: str) -> nn.Module:
        return self.entries[name].module

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __bool__(self) -> bool:
        """One with no modules still has its grammar and templates."""
        return True

    def __repr__(self) -> str:
        lines = [f"{name}: {entry.signature}" for name, entry in self.entries.items()]
        return "\n".join(lines) or "<an empty Library>"

    def copy(self, grammar: Grammar | None = None) -> "Library":
        """A library with the same modules, which grows apart. It may have other combinators."""
        other = Library(grammar or self.combinators, list(self.templates.values()))
        other.entries, other.found = dict(self.entries), dict(self.found)
        other.digests = dict(self.digests)
        return other

    def enter(self, name: str, entry: Entry) -> None:
        if not name.isidentifier() or name in self.entries or name in self.combinators.rules:
            raise InputError(f"{name!r} is in use or is not a Python name; choose another")
        module = copy.deepcopy(entry.module).cpu().requires_grad_(False).eval()
        module.zero_grad()
        Unit(name, module, entry.signature, frozen=True).check()
        self.entries[name] = entry._replace(module=module)

    def add(self, name: str, module: nn.Module, takes: Any, gives: Any) -> None:
        """Add a frozen copy of a pretrained module. A fold's step takes (state, item)."""
        if not isinstance(module, nn.Module):
            raise InputError(f"{name} must be a torch.nn.Module, not {module!r}")
        arguments = takes if isinstance(takes, tuple | list) else [takes]
        kinds = tuple([batch_type(one, "takes") for one in arguments])
        result = batch_type(gives, "gives")
        if len(kinds) != 1 and (len(kinds) != 2 or kinds[0] != result):
            raise InputError(f"{name} must take one argument, or a state like its result and one")
        self.enter(name, Entry(module, Signature(kinds, result)))

    def keep(self, found: Found) -> Found:
        """Freeze a search's new modules into the library. Gives the result under their names."""
        if found.name in self.found:
            raise InputError(f"the library has a task named {found.name}; give each its own name")
        units, names = found.network.units, list[str]()
        for unit in units:
            if unit.frozen and unit.name not in self.entries:
                raise InputError(
                    f"{found.name} was found with another library, which has {unit.name}"
                )
            taken = {*self.entries, *self.combinators.rules, *names}
            numbered = (f"{unit.name}_{number}" for number in itertools.count(1))
            names.append(unit.name if unit.frozen else next(n for n in numbered if n not in taken))
        for name, unit in zip(names, units, strict=True):
            if not unit.frozen:
                encoders = [
                    other
                    for other, source in zip(names, units, strict=True)
                    if unit.signature.hidden and source.signature.result == unit.signature.item
                ]
                self.enter(name, Entry(unit.module, unit.signature, unit.name, tuple(encoders)))
        kept = self.found[found.name] = found._replace(
            network=self.network(found.network.to_json(iter(names))),
            learned=tuple([n for n, unit in zip(names, units, strict=True) if not unit.frozen]),
        )
        return kept

    def network(self, tree: Any) -> Network:
        return Network(Program.from_json(tree, self.grammar())).requires_grad_(False).eval()

    def _signatures(self, task: Task) -> Iterator[Signature]:
        """Each type that a new module could have, over the tensor types that are in play."""
        hidden = [
            element(batch_type(kind, f"a hidden type of the template {template.name}"))
            for template in self.templates.values()
            for kind in template.hidden
        ]
        known = [entry.signature for entry in self.entries.values()]
        added = [e.signature for e in self.entries.values() if e.template is None]
        hidden += [
            one.result
            for one in added
            if one.result.atom == "Real" and width(one.result) > 1 and one.result != one.item
        ]
        results = [element(task.gives), Bool(1), *hidden, *[one.result for one in known]]
        raw = element(task.takes)
        results += [one.item for one in known if one.item != raw and not one.raw]
        tensors: list[TensorType] = list(dict.fromkeys(results))
        for item, result in itertools.product(dict.fromkeys([raw, *tensors]), tensors):
            shapes: list[tuple[tuple[Type, ...], Type]] = [
                ((item,), result),
                ((result, item), result),
            ]
            shapes += [((AppliedType(kind, [item]),), result) for kind in (List, Window, Graph)]
            shapes += [
                ((AppliedType(kind, [item]),), AppliedType(kind, [result]))
                for kind in (List, Graph)
            ]
            for takes, gives in shapes:
                yield Signature(takes, gives, item == raw, item in hidden)

    def grammar(self, task: Task | None = None) -> Grammar:
        """The combinators, and a rule for each module.

        For a task, it starts at the task's type, and has a rule for each new module too.
        """
        start: Any = Function
        grammar = self.combinators.copy(start if task is None else start[task.takes, task.gives])
        grammar.generic |= {"Function", "Step", "Value"}
        for name, entry in self.entries.items():
            grammar.add(Maker(name, entry.signature, entry.module).rule())
        with seeded(0):
            for signature in self._signatures(task) if task else ():
                for name, template in self.templates.items():
                    if template.build(signature) is not None:
                        grammar.add(Maker(name, signature, template.build).rule())
        return grammar

    def save(self, folder: FilePath) -> None:
        """Write `library.json` and a safetensors file for each module."""
        from solverlang.neural import storage

        storage.save(self, folder)

    @classmethod
    def load(
        cls,
        folder: FilePath,
        grammar: Grammar | None = None,
        templates: Sequence[Template] = TEMPLATES,
        *,
        modules: Mapping[str, nn.Module] | None = None,
    ) -> "Library":
        """Read a saved library. The files hold no code, so the arguments supply it.

        `modules` has an instance of each module that was added with `add`, to take its weights.
        """
        from solverlang.neural import storage

        storage.load(library := cls(grammar, templates), folder, modules or {})
        return library
