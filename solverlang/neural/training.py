"""Gradient descent on a task, and scoring."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from solverlang.errors import InputError
from solverlang.neural.batches import leaves, map_leaves
from solverlang.neural.examples import Examples
from solverlang.neural.network import Network
from solverlang.neural.task import Task
from solverlang.neural.templates import Output
from solverlang.neural.units import Unit
from solverlang.progress import progress

MOST_STEPS = 1000
_FEWEST_STEPS, _FEWEST_ON_VECTORS = 200, 600
_EPOCHS = 30
_ITEMS_A_BATCH = 96
_EXAMPLES_A_BATCH = 48  # when nothing is learned from raw items, which is most of the cost
_ITEMS_A_SCORING = 4096
_RATE, _SMALL_RATE = 6e-3, 3e-2
_SMALL = 2000  # parameters, under which a module takes the larger rate
_DECAY = 0.02
_MOST_DOUBT = 0.5  # of the mean, so that few examples do not excuse a large error


class Score(NamedTuple):
    """The error is the RMSE, or the share of wrong classes. The loss breaks its ties.

    An error up to `tolerated` is within two standard errors of this one, and near it.
    """

    error: float
    loss: float
    tolerated: float = math.inf


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Leaves the caller's random numbers as they were."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def trainable(module: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def perceives(module: nn.Module) -> bool:
    """Whether it learns from the task's own items, and not from a frozen module's outputs."""
    if not isinstance(module, Network):
        return True
    return any(unit.signature.raw and not unit.frozen for unit in module.units)


def batch_size(module: nn.Module, task: Task) -> int:
    wanted = round(_ITEMS_A_BATCH / task.train.items) if perceives(module) else _EXAMPLES_A_BATCH
    return min(max(wanted, 8), len(task.train))


def full_steps(module: nn.Module, task: Task, most: int) -> int:
    """Fewer for little data, which more passes would only overfit."""
    distinct = len(task.train.table.rows)
    distinct = distinct if perceives(module) else min(distinct, len(task.train))
    fewest = _FEWEST_ON_VECTORS if task.train.table.rows.dim() == 2 else _FEWEST_STEPS
    wanted = max(fewest, _EPOCHS * distinct / _ITEMS_A_BATCH)
    return math.ceil(most * task.effort * min(1, wanted / MOST_STEPS))


def score(module: nn.Module, task: Task, examples: Examples) -> Score:
    was, size = module.training, max(1, round(_ITEMS_A_SCORING / examples.items))
    module.eval()
    with torch.no_grad():
        parts = [
            task.scored(module(examples.batch(slice(start, start + size))[0]))
            for start in range(0, len(examples), size)
        ]
    module.train(was)
    examples.table.forget(lambda key: isinstance(key, Unit))
    got, wanted = torch.cat(parts).double(), leaves(examples.targets).double()
    loss = task.losses(got, wanted).mean().item()
    if not math.isfinite(loss):
        return Score(math.inf, math.inf)
    each = (task.mistakes if task.classifies else task.losses)(got, wanted).double()
    mean, power = each.mean().item(), 1 if task.classifies else 0.5
    doubt = min(2 * each.std(correction=0).item() / math.sqrt(each.numel()), _MOST_DOUBT * mean)
    if task.classifies:  # one mistake more or less tells nothing
        doubt = max(doubt, 1.001 / each.numel())
    return Score(mean**power, loss, (mean + doubt) ** power)


def _spread(task: Task) -> tuple[Tensor, Tensor]:
    targets = leaves(task.train.targets)
    deviation = targets.std(0, correction=0)
    return targets.mean(0), deviation.where(deviation > 0, 1)


def calibrate(network: Network, task: Task) -> None:
    """Put the new module that gives the output, if one does, into the units of the targets."""
    if task.classifies:
        return
    made: list[tuple[Output, Tensor]] = []
    new = [m for unit in network.units if not unit.frozen for m in unit.modules()]
    hooks = [
        module.register_forward_hook(lambda module, _, result: made.append((module, result)))
        for module in new
        if isinstance(module, Output)
    ]
    with torch.no_grad():
        output = leaves(network.eval()(map_leaves(task.train.batch(slice(2))[0], torch.clone)))
    for hook in hooks:
        hook.remove()
    for module, result in made:
        if result is output:
            columns = slice(None) if task.columns is None else task.columns
            module.shift[columns], module.scale[columns] = _spread(task)


def _is_calibrated(network: Network) -> bool:
    new = [m for unit in network.units if not unit.frozen for m in unit.modules()]
    return any(isinstance(m, Output) and bool(m.shift.any() or (m.scale != 1).any()) for m in new)


def _batches(count: int, size: int, device: torch.device) -> Iterator[Tensor]:
    while True:
        yield from torch.split(torch.randperm(count, device=device)[: count - count % size], size)


def descend(module: nn.Module, task: Task, steps: int, title: str = "") -> None:
    """AdamW, with a rate that rises briefly and then falls to nothing."""
    parts = [*module.units, module.holes] if isinstance(module, Network) else [module]
    groups = [
        {"params": own, "lr": _SMALL_RATE if sum(p.numel() for p in own) < _SMALL else _RATE}
        | ({"weight_decay": 0} if sum(p.numel() for p in own) < _SMALL else {})
        for part in parts
        if (own := trainable(part))
    ]
    if not groups:
        return
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.1 * steps + 1), (1 - step / steps) / 0.9)
    )
    parameters, augment = trainable(module), task.augment if perceives(module) else None
    weight = 1 if task.classifies else _spread(task)[1] ** -2
    batches = _batches(len(task.train), batch_size(module, task), task.train.indices.device)
    module.train()
    with progress("training") as update:
        for step, index in zip(range(steps), batches, strict=False):
            inputs, targets = task.train.batch(index)
            output = module(map_leaves(inputs, augment) if augment else inputs)
            loss = (task.losses(task.scored(output), leaves(targets)) * weight).mean()
            optimiser.zero_grad()
            if loss.requires_grad:
                torch.autograd.backward(loss)
            if nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
                optimiser.step()
                schedule.step()
            if step % 50 == 0:
                update(f"{title}step {step:,} of {steps:,}")
    module.eval()


def _on_device_of(module: nn.Module, task: Task) -> Task:
    return task.to(next((parameter.device for parameter in module.parameters()), "cpu"))


def train(module: nn.Module, task: Task, *, steps: int = MOST_STEPS, seed: int = 0) -> float:
    """Train any module on a task, in place, as the search would. Gives its validation error."""
    task = _on_device_of(module, task)
    with seeded(seed):
        before, state = score(module, task, task.validation), copy.deepcopy(module.state_dict())
        if isinstance(module, Network) and not _is_calibrated(module):
            calibrate(module, task)
        descend(module, task, full_steps(module, task, steps))
    if (after := score(module, task, task.validation)) > before:
        module.load_state_dict(state)
    return min(before, after).error


def evaluate(module: nn.Module, task: Task) -> float:
    """The error on the task's test examples: the RMSE, or the share of wrong classes."""
    task = _on_device_of(module, task)
    if task.test is None:
        raise InputError(f"the task {task.name} has no test examples")
    return score(module, task, task.test).error
