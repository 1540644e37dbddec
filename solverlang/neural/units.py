"""A torch module as a leaf of a program."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from solverlang.errors import GrammarError, InputError
from solverlang.grammar.rules import Rule
from solverlang.neural.caching import cached
from solverlang.neural.kinds import Signature, described, element, fits, sample, width


class Unit(nn.Module):
    """Holds a module to its signature. `name` is a library entry's, or else a template's."""

    def __init__(self, name: str, module: nn.Module, signature: Signature, frozen: bool) -> None:
        super().__init__()
        self.name, self.module, self.signature, self.frozen = name, module, signature, frozen

    def train(self, mode: bool = True) -> "Unit":
        # A frozen module's batch statistics must not move, nor its dropout act.
        return super().train(mode and not self.frozen)

    def forward(self, *args: Any) -> Any:
        takes, gives = self.signature[:2]
        if len(args) == 2 and args[0].dim() == 0:  # the start of a fold
            args = args[0].expand(len(args[1]), *element(takes[0]).shape), args[1]
        for arg, kind in zip(args, takes, strict=True):
            if not fits(arg, kind):
                raise InputError(f"{self.name} takes {kind}, but is given {described(arg)}")
        steady = self.frozen or not (self.training or torch.is_grad_enabled())
        if steady and isinstance(args[-1], Tensor) and len(args) == 1 and gives is element(gives):
            key = self.name if self.frozen else self
            result = cached(key, self.module, width(element(gives)), args[0])
        else:
            result = self.module(*args)
        if not fits(result, gives):
            raise InputError(f"{self.name} is said to give {gives}, but gives {described(result)}")
        return result

    def check(self) -> None:
        """Run it once, so that a module that does not have its signature is reported early."""
        device = next((tensor.device for tensor in self.state_dict().values()), "cpu")
        training = self.training
        try:
            with torch.no_grad():
                self.eval()(*[sample(kind, 3, device) for kind in self.signature.takes])
        except (RuntimeError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(
                f"{self.name} is said to be {self.signature}, but fails on such an input: {error}"
            ) from error
        self.train(training)


class Maker:
    """The function of a rule that stands for a module. Each call of a new one gives new weights."""

    def __init__(
        self, name: str, signature: Signature, build: Callable[[Signature], Any] | nn.Module
    ) -> None:
        self.name, self.signature, self._build = name, signature, build
        self.is_new = not isinstance(build, nn.Module)

    def __call__(self) -> Unit:
        module: Any = self._build(self.signature) if self.is_new else self._build
        if not isinstance(module, nn.Module):
            raise GrammarError(
                f"the template {self.name} must give a torch module or None, not {module!r}"
            )
        return Unit(self.name, module, self.signature, not self.is_new).train()

    def rule(self) -> Rule:
        nonterminal = "Function" if len(self.signature.takes) == 1 else "Step"
        shown = f"new_{self.name}" if self.is_new else self.name
        name = f"{shown}: {self.signature}" if self.is_new else shown
        return Rule(name, self, nonterminal, self.signature.type, [], shown)


def is_new(rule: Rule) -> bool:
    return isinstance(rule.function, Maker) and rule.function.is_new
