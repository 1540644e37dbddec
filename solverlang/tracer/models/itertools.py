"""The everyday parts of `itertools`."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from solverlang.tracer import calls, iteration, sequences, splitting
from solverlang.tracer.calls import intrinsic
from solverlang.tracer.iteration import DONE
from solverlang.types.contents import slots_and_length
from solverlang.types.symbolic import Value

lazy = partial(calls.in_python, shortcut=False)
step = intrinsic()(iteration.step)


@lazy(itertools.chain)
def _chain(*iterables: Any) -> Iterator[Any]:
    for iterable in iterables:
        yield from iterable


@lazy(vars(itertools.chain)["from_iterable"])
def _chain_all(_: Any, iterables: Any) -> Iterator[Any]:
    for iterable in iterables:
        yield from iterable


@lazy(itertools.count)
def _count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start += step


@lazy(itertools.repeat)
def _repeat(item: Any, times: Any = None) -> Iterator[Any]:
    for _ in itertools.count() if times is None else range(times):
        yield item


@lazy(itertools.cycle)
def _cycle(iterable: Any) -> Iterator[Any]:
    saved = []
    for item in iterable:
        yield item
        saved.append(item)
    if saved:
        while True:
            yield from saved


@lazy(itertools.islice)
def _slice(iterable: Any, *args: Any) -> Any:
    start, stop, stride = (None, args[0], None) if len(args) == 1 else (*args, None)[:3]
    if any([bound is not None and bound < 0 for bound in (start, stop)]) or (
        stride is not None and stride < 1
    ):
        raise ValueError("indices for islice() must be None or non-negative")
    return _sliced(iter(iterable), start or 0, stop, stride or 1)


def _sliced(items: Any, start: int, stop: Any, stride: int) -> Iterator[Any]:
    if stop is not None and max(start, stop) == 0:
        return
    for index, item in enumerate(items):
        if index >= start and (stop is None or index < stop) and (index - start) % stride == 0:
            yield item
        if stop is not None and index + 1 >= max(start, stop):
            return


@lazy(itertools.accumulate)
def _accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total, started = initial, initial is not None
    if started:
        yield total
    for item in iterable:
        total, started = (
            item if not started else total + item if func is None else func(total, item),
            True,
        )
        yield total


@lazy(itertools.pairwise)
def _pairwise(iterable: Any) -> Iterator[Any]:
    previous = DONE
    for item in iterable:
        if previous is not DONE:
            yield previous, item
        previous = item


@lazy(itertools.takewhile)
def _take_while(predicate: Any, iterable: Any) -> Iterator[Any]:
    for item in iterable:
        if not predicate(item):
            return
        yield item


@lazy(itertools.dropwhile)
def _drop_while(predicate: Any, iterable: Any) -> Iterator[Any]:
    dropping = True
    for item in iterable:
        dropping = dropping and bool(predicate(item))
        if not dropping:
            yield item


@lazy(itertools.filterfalse)
def _filter_false(predicate: Any, iterable: Any) -> Any:
    return (item for item in iterable if not (item if predicate is None else predicate(item)))


@lazy(itertools.tee)
def _tee(iterable: Any, n: int = 2) -> Any:
    source, seen = iter(iterable), list[Any]()
    return tuple([_shared(source, seen) for _ in range(n)])


def _shared(source: Any, seen: list[Any]) -> Iterator[Any]:
    index = 0
    while True:
        if index == len(seen):
            seen.append(step(source))
        if seen[index] is DONE:
            return
        yield seen[index]
        index += 1


@lazy(itertools.compress)
def _compress(data: Any, selectors: Any) -> Any:
    return (item for item, keep in zip(data, selectors, strict=False) if keep)


@lazy(itertools.starmap)
def _star_map(function: Any, rows: Any) -> Any:
    return (function(*row) for row in rows)


@lazy(itertools.zip_longest)
def _zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    iterators = [iter(iterable) for iterable in iterables]
    while True:
        row = [step(iterator) for iterator in iterators]
        if all([item is DONE for item in row]):
            return
        yield tuple([fillvalue if item is DONE else item for item in row])


@lazy(itertools.groupby)
def _group_by(iterable: Any, key: Any = None) -> Iterator[Any]:
    label, group = None, list[Any]()
    for item in iterable:
        found = item if key is None else key(item)
        if group and (label,) != (found,):
            yield from _one_group(label, group)
            group = []
        label = label if group else found
        group.append(item)
    if group:
        yield from _one_group(label, group)


def _one_group(label: Any, group: list[Any]) -> Iterator[Any]:
    shown = list(group)
    yield label, iter(shown)
    shown.clear()  # a group is used up once the next is asked for


@intrinsic()
def _index_rows(function: Any, pools: tuple[Value, ...], *args: Any) -> tuple[Any, ...]:
    """What the real function gives on the positions that the pools could have."""
    return tuple(function(*[range(len(slots_and_length(pool)[0])) for pool in pools], *args))


def _picked(pools: Any, rows: Any) -> Iterator[Any]:
    for row in rows:
        pairs = [(pools[place % len(pools)], index) for place, index in enumerate(row)]
        if all([index < len(pool) for pool, index in pairs]):
            yield tuple([pool[index] for pool, index in pairs])


@intrinsic(itertools.product)
def _product(*iterables: Value, repeat: int = 1) -> Value:
    return _arranged(itertools.product, tuple(map(iteration.as_tuple, iterables)) * repeat)


def _arranged(function: Any, pools: tuple[Value, ...], *args: Any) -> Value:
    if all(type(pool) is tuple for pool in pools):
        return iteration.iterate(function(*pools, *args))
    return calls.call(_picked, pools, _index_rows(function, pools, *args))


def _selections(function: Any) -> None:
    def select(iterable: Value, r: Value = None) -> Value:
        pool = iteration.as_tuple(iterable)
        size = sequences.length(pool) if r is None else r
        return splitting.concretely(
            size, lambda plain: _arranged(function, (pool,), plain), function.__name__
        )

    intrinsic(function)(select)


for _function in (
    itertools.permutations,
    itertools.combinations,
    itertools.combinations_with_replacement,
):
    _selections(_function)
