"""Networks of a fixed design, to compare with: a CNN, an MLP, and an LSTM if there are many images.

Each is the first program of a grammar that leaves no choice, and trains as a finalist does.
"""

import torch
from torch import Tensor, nn

from solverlang import neural
from solverlang.grammars.combinators import combinators
from solverlang.neural import Graph, List, Network, Real, Signature, Task, Template

_CODE = Real(32)  # what the LSTM is told of each image
_DEFAULT = {template.name: template for template in neural.TEMPLATES}


class Scanning(nn.Module):
    """An LSTM that reads a graph's nodes in order, and answers at each."""

    def __init__(self, outputs: int, units: int = 64) -> None:
        super().__init__()
        self.lstm = nn.LSTM(int(_CODE.shape[0]), units, batch_first=True)
        self.last = nn.Linear(units, outputs)

    def forward(self, graph: Graph[Tensor]) -> Graph[Tensor]:
        states, _ = self.lstm(graph.nodes.padded())
        places = torch.arange(states.shape[1], device=graph.device)
        # Distances run to tens, which a linear layer would take too long to reach.
        return graph.map(lambda _: 10 * self.last(states[places < graph.nodes.lengths[:, None]]))


def _recurrent(wanted: Signature) -> nn.Module | None:
    if wanted.item != _CODE:
        return None
    if wanted.container is Graph and wanted.gives != wanted.result:
        return Scanning(int(wanted.result.shape[0]))
    return _DEFAULT["lstm"].build(wanted) if wanted.container is List else None


def _head(wanted: Signature) -> nn.Module | None:
    """A plain linear layer gives the code, and the usual head gives an answer."""
    if (
        wanted.item not in _DEFAULT["cnn"].hidden
        or (module := _DEFAULT["mlp"].build(wanted)) is None
    ):
        return None
    if wanted.gives == _CODE and isinstance(module, nn.Sequential):
        return nn.Sequential(*module[:4], nn.Linear(module[2].out_features, int(_CODE.shape[0])))  # type: ignore[arg-type,misc]
    return module


_LIBRARY = neural.Library(
    combinators.only("compose", "map_list", "map_graph"),
    [_DEFAULT["cnn"], Template("mlp", _head, (_CODE,)), Template("lstm", _recurrent)],
)


def standalone(task: Task, seed: int) -> Network:
    """With new weights. On grids this is the CNN-to-LSTM baseline."""
    wanted = 2 if isinstance(task.takes, neural.TensorType) else 3
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        networks = map(Network, neural.candidates(task, _LIBRARY))
        return next(network for network in networks if len(network.units) == wanted)


def transferred(task: Task, earlier: Network, seed: int) -> Network:
    """Low-level transfer: it starts from an earlier network's weights, but for the last layer."""
    network = standalone(task, seed)
    sources = {unit.name: unit.module.state_dict() for unit in earlier.units}
    for unit in network.units:
        state, old = unit.module.state_dict(), sources.get(unit.name, {})
        answers = unit.signature.result not in (_CODE, *_DEFAULT["cnn"].hidden)
        last = ("last.", "output.", "4.", "5.") if answers else ()
        for key, weights in old.items():
            if key in state and state[key].shape == weights.shape and not key.startswith(last):
                state[key].copy_(weights)
    return network
