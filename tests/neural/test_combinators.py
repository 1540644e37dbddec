"""The batched combinators against plain loops."""

import copy
import heapq
import itertools
import random
import subprocess
import sys
from typing import Annotated

import pytest
import torch
from torch import Tensor, nn

import solverlang as sl
from solverlang import neural
from solverlang.grammars.combinators import combinators
from solverlang.neural import Bool, Function, Graph, List, Network, Real

torch.set_num_threads(1)
Pair = Annotated[Tensor, Real(2)]


class Horner(nn.Module):
    def forward(self, state, item):
        return 2 * state + item


@pytest.fixture(scope="module")
def make():
    library = neural.Library()
    library.add("horner", Horner(), (Pair, Pair), Pair)
    library.add("tanh", nn.Tanh(), Pair, Pair)
    library.add("softmax", nn.Softmax(1), Pair, Bool(2))
    library.add("last", Last(), List[Pair], Pair)
    return library.grammar().program


class Last(nn.Module):
    def forward(self, lists):
        return lists.fold(lambda state, item: state / 3 + item, torch.zeros(2))


def lists(seed):
    torch.manual_seed(seed)
    return [torch.randn(length, 2) for length in torch.randint(0, 6, (7,)).tolist()]


def folded(step, items):
    state = torch.zeros(2)
    for item in items:
        state = step(state, item)
    return state


@pytest.mark.parametrize("seed", range(4))
def test_lists(make, seed):
    rows = lists(seed)
    fold = make("fold_list", make("horner"), make("zeros"))
    program = make("compose", fold, make("map_list", make("repeat", 10, make("tanh"))))

    def squashed(items):
        for _ in range(10):
            items = items.tanh()
        return items

    wanted = torch.stack([folded(Horner(), squashed(row)) for row in rows])
    assert torch.allclose(Network(program)(rows), wanted, atol=1e-5)
    assert torch.allclose(program()(List.of(rows)), wanted, atol=1e-5)
    sums = Network(make("sum_list"))(rows)
    assert torch.allclose(sums, torch.stack([row.sum(0) for row in rows]), atol=1e-5)
    for row, got in zip(rows, Network(make("conv_list", make("last")))(rows), strict=True):
        wide = torch.cat([torch.zeros(1, 2), row, torch.zeros(1, 2)])
        assert torch.allclose(got, wide[:-2] / 9 + wide[1:-1] / 3 + wide[2:], atol=1e-5)


def test_only_empty_lists_fold_to_zeros(make):
    empty = List(torch.zeros(0, 2), [0, 0])
    fold = Network(make("fold_list", make("horner"), make("zeros")))
    assert torch.equal(fold(empty), torch.zeros(2, 2))


def dijkstra(costs, edges, source):
    found, queue = {}, [(costs[source], source)]
    while queue:
        distance, node = heapq.heappop(queue)
        if node not in found:
            found[node] = distance
            for a, b in edges:
                if a == node:
                    heapq.heappush(queue, (distance + costs[b], b))
    return [found[node] for node in range(len(costs))]


@pytest.mark.parametrize("directed", [False, True])
def test_repeated_min_plus_is_dijkstra_on_any_graph(make, directed):
    generator, graphs, wanted, totals = random.Random(1), [], [], []
    for _ in range(12):
        count = generator.randint(1, 12)
        costs = [generator.randint(1, 9) for _ in range(count)]
        order = generator.sample(range(count), count)
        edges = [(generator.choice(order[:i]), order[i]) for i in range(1, count)]
        edges += [tuple(generator.choices(range(count), k=2)) for _ in range(count // 2)]
        nodes = torch.tensor([[cost, 999.0] for cost in costs])
        graphs.append(Graph.of(nodes, edges, sources=order[:1], directed=directed))
        back = [] if directed else [(b, a) for a, b in edges]
        wanted.append(dijkstra(costs, edges + back, order[0]))
        totals.append(folded(Horner(), nodes))
    paths = Network(make("repeat", 20, make("conv_graph", make("min_plus"))))
    picks = torch.tensor([7, 0, 7, 11, 3])
    assert [nodes[:, 1].tolist() for nodes in paths(graphs)] == wanted
    assert [n[:, 1].tolist() for n in paths(Graph.join(graphs)[picks])] == [
        wanted[i] for i in picks
    ]
    fold = Network(make("fold_graph", make("horner"), make("zeros")))
    assert torch.equal(fold(graphs), torch.stack(totals))


def test_a_grid_has_four_neighbours_a_cell():
    windows = Graph.grids(torch.arange(12.0).view(2, 2, 3, 1), sources=[(1, 2)]).windows().items
    assert [sorted(near.flatten().tolist()) for near in windows.neighbours][6:] == [
        [7, 9], [6, 8, 10], [7, 11], [6, 10], [7, 9, 11], [0, 8, 10],
    ]  # fmt: skip


def test_types_are_checked_when_a_program_is_made(make):
    with pytest.raises(sl.GrammarError, match=r"f of the rule compose .*Real\(2\).*softmax is"):
        make("compose", make("tanh"), make("softmax"))
    with pytest.raises(sl.InputError, match=r"takes List\[Real\(2\)\].*\(batch, 3\)"):
        Network(make("map_list", make("tanh")))(torch.zeros(4, 5, 3))


def counting_task():
    generator = torch.Generator().manual_seed(0)
    return neural.Task(
        "t", (torch.randn(12, 4, 2, generator=generator), torch.zeros(12)), takes=List[Pair]
    )


def test_the_existing_enumerator_lists_the_same_programs():
    grammar = neural.Library().grammar(counting_task())
    theirs = list(itertools.islice(sl.programs(grammar), 30))
    ours = list(itertools.islice(neural.candidates(counting_task()), 4))
    assert all(a.bits <= b.bits + 1e-6 for a, b in itertools.pairwise(theirs))
    assert ours[0] == theirs[0]
    assert set(ours) <= set(theirs)


def test_regrouped_programs_are_listed_once_and_new_modules_are_capped():
    library = neural.Library(combinators.only("compose", "map_list", "sum_list"), [])
    library.add("a", nn.Linear(2, 3), Pair, Real(3))
    library.add("b", nn.Linear(3, 1), Real(3), Real(1))
    # The sum comes first, in the middle or last. All else is regrouping.
    assert len(list(neural.candidates(counting_task(), library))) == 3
    for program in itertools.islice(neural.candidates(counting_task(), new_modules=1), 6):
        assert str(program).count("new_") == 1


def test_a_users_combinator_with_a_hole_is_fitted():
    grammar = combinators.only("compose")

    @grammar.rule
    def largest(times: sl.Hole[float]) -> Function[List[Pair], Pair]:
        return lambda items: times * items.reduce("amax")

    inputs = torch.randn(60, 4, 2, generator=torch.Generator().manual_seed(0))
    task = neural.Task("t", (inputs, 2.5 * inputs.amax(1)), takes=List[Pair])
    library = neural.Library(grammar, [])
    kept = library.keep(neural.search(task, library))
    assert kept.program.parts[0] == pytest.approx(2.5, abs=0.01)
    assert torch.equal(copy.deepcopy(kept.network)(inputs), kept.network(inputs))


def test_a_combinator_with_the_wrong_shape_is_named_before_training():
    grammar = combinators.only("compose")

    @grammar.rule
    def squeezed() -> Function[List[Pair], Annotated[Tensor, Real(1)]]:
        return lambda items: items.reduce("sum").sum(1)

    message = r"test_combinators.py:\d+: the rule squeezed must give Real\(1\), .* \(batch\)"
    with pytest.raises(sl.GrammarError, match=message):
        neural.search(counting_task(), neural.Library(grammar, []))


def test_torch_is_loaded_only_when_needed_and_its_absence_is_explained():
    script = """
import sys, solverlang.neural, solverlang.domains.lifelong.commands
assert "torch" not in sys.modules
sys.modules["torch"] = None
from solverlang.cli.main import main
main(["houdini", "run", "CS1"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install "solverlang[neural]"' in done.stderr
    assert "Traceback" not in done.stderr
