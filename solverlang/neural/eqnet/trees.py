"""Tree networks with one vector a node: the published EqNet, and its two baselines."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, linear, normalize

from solverlang.neural.eqnet.forest import Forest, Vocabulary
from solverlang.neural.eqnet.margin import DEVIATION, WIDTH, Classifier
from solverlang.neural.eqnet.network import Level, Plan
from solverlang.terms.batch import Array

_HIDDEN = _CODE = 8
_WEIGHT_DROPOUT, _MASKED = 0.11, 0.61
_RATE, _DECAY, _MOMENTUM, _CLIP = 10**-2.1, 0.88, 0.88, 1.82
_Layer = tuple[Tensor, Tensor]


def _groups(table: Tensor, level: Level) -> Iterator[tuple[int, Tensor]]:
    """Each symbol of a level, with its nodes' joined children."""
    symbols, counts = torch.unique_consecutive(level.symbols, return_counts=True)
    joined = table.index_select(0, level.children.flatten()).view(len(level.symbols), -1)
    return zip(symbols.tolist(), torch.split(joined, counts.tolist()), strict=True)


def _rules(vocabulary: Vocabulary) -> list[int]:
    return [symbol for symbol, arity in enumerate(vocabulary.arities) if arity]


class OneLayer(Classifier):
    """A parent is tanh of a linear map of its children."""

    depth = 1

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.leaves = nn.Parameter(torch.randn(len(vocabulary), WIDTH) / 4)
        self.rules = nn.ModuleDict({str(s): self._rule(vocabulary) for s in _rules(vocabulary)})

    def _rule(self, vocabulary: Vocabulary) -> nn.Module:
        widths = [vocabulary.widest * WIDTH, WIDTH][: self.depth]
        return nn.Sequential(*[part for w in widths for part in (nn.Linear(w, WIDTH), nn.Tanh())])

    def forward(self, forest: Forest, roots: Array) -> Tensor:
        plan = Plan.of(forest, roots)
        table = torch.cat([torch.zeros(1, WIDTH), self.leaves[plan.levels[0].symbols]])
        for level in plan.levels[1:]:
            table = torch.cat([table, *[self.rules[str(s)](x) for s, x in _groups(table, level)]])
        return table[plan.roots]


class TwoLayers(OneLayer):
    """A parent is two tanh layers on its children."""

    depth = 2


class _Rule(nn.Module):
    def __init__(self, joined: int) -> None:
        super().__init__()
        self.hidden, self.parent = nn.Linear(joined, _HIDDEN), nn.Linear(joined + _HIDDEN, WIDTH)
        self.encoder = nn.Linear(joined + WIDTH, _CODE, bias=False)

    def layers(self, noisy: bool) -> list[_Layer]:
        return [
            (dropout(layer.weight, _WEIGHT_DROPOUT, noisy), layer.bias)
            for layer in (self.hidden, self.parent)
        ]


def _parent(layers: list[_Layer], joined: Tensor) -> Tensor:
    hidden = linear(joined, *layers[0]).sigmoid()
    return normalize(linear(torch.cat([joined, hidden], 1), *layers[1]))


class Published(Classifier):
    """Residual layers, unit vectors and the subexpression autoencoder (Allamanis et al. 2017)."""

    steps, batch, weight_dropout = 3000, 900, _WEIGHT_DROPOUT

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self._joined, self._top = vocabulary.widest * WIDTH, len(vocabulary)
        self.leaves = nn.Parameter(torch.empty(len(vocabulary), WIDTH))
        symbols = [*_rules(vocabulary), self._top]
        self._rules = {symbol: _Rule(self._joined) for symbol in symbols}
        self.rules = nn.ModuleList(self._rules.values())
        self.decoder = nn.Linear(_CODE, self._joined, bias=False)
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=DEVIATION)

    def _reconstruction(
        self, symbol: int, layers: list[_Layer], joined: Tensor, parent: Tensor
    ) -> Tensor:
        """The autoencoder's loss at each node."""
        both = torch.cat([joined, parent], 1)
        code = self._rules[symbol].encoder(both * (torch.rand_like(both) >= _MASKED)).tanh()
        guess = normalize(self.decoder(code).tanh()) * joined.norm(dim=1, keepdim=True)
        loss: Tensor = -(guess * joined).sum(1) - (_parent(layers, guess) * parent).sum(1)
        return loss

    def _run(self, forest: Forest, roots: Array, noisy: bool) -> tuple[Tensor, Tensor]:
        """Each root's vector and, in training, the sum of the autoencoder's losses below it."""
        plan = Plan.of(forest, roots)
        leaves = self.leaves[plan.levels[0].symbols]
        leaves = normalize(leaves + DEVIATION * torch.randn_like(leaves) if noisy else leaves)
        table, sums = torch.cat([torch.zeros(1, WIDTH), leaves]), torch.zeros(1 + len(leaves))
        layers = {symbol: rule.layers(noisy) for symbol, rule in self._rules.items()}
        above = nn.functional.pad(plan.roots[:, None], (0, forest.vocabulary.widest - 1))
        for level in [*plan.levels[1:], Level(torch.full_like(plan.roots, self._top), above)]:
            groups = [(s, x, _parent(layers[s], x)) for s, x in _groups(table, level)]
            table = torch.cat([table, *[parent for _, _, parent in groups]])
            if noisy:
                own = [self._reconstruction(s, layers[s], x, parent) for s, x, parent in groups]
                sums = torch.cat([sums, torch.cat(own) + sums[level.children].sum(1)])
        return table[-len(roots) :], sums[-len(roots) :]

    def forward(self, forest: Forest, roots: Array) -> Tensor:
        return self._run(forest, roots, noisy=False)[0]

    def regularised(self, forest: Forest, roots: Array, epoch: int) -> tuple[Tensor, Tensor]:
        vectors, sums = self._run(forest, roots, noisy=True)
        return vectors, (1 - 0.9999**epoch) * (sums / torch.tensor(forest.sizes[roots] + 1)).mean()

    def optimiser(self, parameters: list[nn.Parameter]) -> Callable[[], object]:
        """RMSProp with Nesterov momentum, which torch's own lacks."""
        states = [(p, torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]

        @torch.no_grad()
        def step() -> None:
            for parameter, square, velocity in states:
                if parameter.grad is not None:
                    gradient = parameter.grad.clamp(-_CLIP, _CLIP)
                    square.lerp_(gradient.square(), 1 - _DECAY)
                    move = gradient * (square + 1e-10).rsqrt()
                    velocity.mul_(_MOMENTUM).add_(move)
                    parameter.sub_(move.add_(velocity, alpha=_MOMENTUM), alpha=_RATE)

        return step
