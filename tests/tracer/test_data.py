"""Containers and objects, with mutation and aliasing."""

import bisect
import copy
import dataclasses
import enum
import functools
import heapq
import itertools
import operator
import statistics
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Annotated, Literal, NamedTuple

import pytest
from annotated_types import Interval, Len, MaxLen
from support import assert_exact, cases

import solverlang as sl

Small = Annotated[int, Interval(ge=-3, le=4)]
Key = Annotated[int, Interval(ge=0, le=2)]
Smalls = Annotated[list[Small], MaxLen(3)]
Keys = Annotated[list[Key], MaxLen(3)]


def case_aliasing(a: Small, b: Small):
    xs, ys = [1], [2]
    either = xs if a > 0 else ys
    either.append(b)
    xs += [a]
    both = [either, ys]
    both[b % 2][0] = 9
    return xs, ys, either is xs, both


def case_rebound_lists(xs: Annotated[list[Small], Len(4, 4)]):
    kept, first = [], None
    for x in xs:
        if x > 0:
            kept = [x, *kept]
            first = first or kept
        elif first and x == -1:
            first.append(7)
    return kept, first, len(kept)


def case_indexing(xs: Smalls, i: Small):
    xs[i] += 1
    del xs[i - 1]
    return xs


def case_slices(xs: Smalls, i: Small, j: Small | None):
    return xs[i:j], xs[j:i:-1], xs[::2], xs[-2:], xs[1:], tuple(xs)[i::-2], (1, 2, 3)[i:j]


def case_slice_with_symbolic_step(xs: Smalls, step: Small):
    return xs[::step]


def case_slice_assignment(xs: Smalls, i: Small, j: Small):
    xs[i:j] = [7, 8]
    del xs[:i]
    return xs


def case_list_methods(xs: Smalls, a: Small):
    xs.insert(a, 2)
    xs.extend(xs[:1])
    xs.reverse()
    count, copied = xs.count(a), xs.copy()
    xs.remove(2)
    return xs.pop(), xs, count, copied.pop(a % 2), copied.index(2), copied * (a % 3)


def case_ordering(xs: Smalls, ys: Keys):
    return xs < ys, xs == ys, xs >= ys, tuple(xs) == ys, (xs, 1) != (ys, 1), 2 in xs


def case_sorting(xs: Smalls, flip: bool):
    ys = list(xs)
    ys.sort(key=abs, reverse=flip)
    return sorted(xs), ys, min(xs, default=None), max(xs, key=lambda x: x % 3), list(reversed(xs))


def case_list_grows_in_its_loop(a: Small):
    xs = [a]
    for x in xs:
        if 0 < x < 3:
            xs.append(x + 1)
    return xs


def case_grid(i: Key, j: Key):
    grid = [[0] * 3 for _ in range(3)]
    shared = [[0] * 2] * 2
    grid[i][j] = 1
    shared[i % 2][j % 2] = 5
    return grid, shared


def case_dicts(keys: Keys, a: Key):
    counts = {1: 10}
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
    if a == 0:
        del counts[1]
        counts[1] = "again"
    popped = counts.pop(2, None)
    counts.setdefault(a, "default")
    return counts, popped, len(counts), list(counts.items()), a in counts.keys(), counts[0]  # noqa: SIM118


def case_dict_order(a: Small):
    table = {}
    if a > 0:
        table["x"] = 1
    table["y"] = 2
    table["x"] = 3
    for key, value in table.items():
        table[key] = value + table["y"]
    return table, list(table.values()), table == {"y": 4, "x": 7}, table | {"z": a}, table.popitem()


def case_unknown_dict(table: Annotated[dict[Key, Small], MaxLen(2)], a: Key):
    table.update({a: 0}, name=1)
    return dict(table), next(iter(table)), dict.fromkeys(table, 0)


def case_sets(xs: Keys, ys: set[Key]):
    seen = set(xs)
    seen.add(1)
    seen.discard(2)
    ys |= {0}
    results = seen | ys, seen & ys, seen - ys, seen ^ ys, seen <= ys, seen > ys, seen == ys
    return results, len(seen), sorted(ys), sum(ys), seen.isdisjoint(ys), frozenset(xs) == ys


def case_tuple_keys(a: Key, b: Key):
    seen = {(0, 1): "start"}
    seen[a, b] = "here"
    return seen, (b, a) in seen


def case_collections(keys: Keys, a: Key):
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    recent = OrderedDict((key, 0) for key in keys)
    recent[a] = 1
    recent.move_to_end(a, last=False)
    counts = Counter(keys)
    return dict(groups), list(recent), counts[a], counts.most_common(1)


def case_deques(xs: Smalls, a: Small):
    queue, window = deque(xs), deque([0], maxlen=2)
    queue.appendleft(a)
    queue.rotate(a)
    while queue and queue[0] > 0:
        window.append(queue.popleft())
    return list(queue), list(window), len(window)


class Shape:
    count = 0

    def __init__(self, size):
        self.__size = size
        Shape.count += 1

    @property
    def size(self):
        return self.__size

    @size.setter
    def size(self, value):
        if value < 0:
            raise ValueError
        self.__size = value

    def area(self):
        return self.size * self.size

    @classmethod
    def unit(cls):
        return cls(1)

    @staticmethod
    def double(x):
        return 2 * x if x > 0 else 0

    @functools.cached_property
    def first_size(self):
        return self.size


class Triangle(Shape):
    def area(self):
        return super().area() // 2


def case_objects(a: Small, b: Small):
    shape = Shape(a) if a > 0 else Triangle(b) if b else Triangle.unit()
    if b > 1:
        shape.extra = shape.first_size
    shape.size += b
    facts = isinstance(shape, Triangle), type(shape).__name__, hasattr(shape, "extra")
    return (
        shape.area(),
        shape.double(a),
        facts,
        getattr(shape, "extra", None),
        Shape.count,
        shape.first_size,
    )


class Vector:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return (
            Vector(self.x + other.x, self.y + other.y)
            if isinstance(other, Vector)
            else NotImplemented
        )

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y)

    def __eq__(self, other):
        return isinstance(other, Vector) and self.x == other.x and self.y == other.y

    def __lt__(self, other):
        return self.x < other.x

    def __bool__(self):
        return self.x != 0 or self.y != 0

    def __iter__(self):
        yield self.x
        yield self.y

    def __call__(self, index):
        return self.y if index else self.x

    def __str__(self):
        return f"<{self.x}>"


def case_special_methods(a: Small, b: Small):
    v = a * Vector(1, b) + Vector(b, 0)
    if not v:
        v.x = 5
    if b == 4:
        return v + 1
    return [*v], v != Vector(1, 0), v > Vector(0, 0), v(a), v in [Vector(a, a)], f"{v}", 1 in v


@dataclass(frozen=True, order=True)
class Point:
    x: Small
    y: Key = 0

    def moved(self, by):
        return dataclasses.replace(self, x=self.x + by)


@dataclass
class Bag:
    owner: Point
    items: Keys = field(default_factory=list)

    def __post_init__(self):
        if self.owner.x > 3:
            self.items.append(-1)


class Pair(NamedTuple):
    left: Key
    right: bool


def case_dataclasses(p: Point, bag: Bag, pair: Pair):
    for step in bag.items:
        if step:
            p = p.moved(step)
    other = Bag(p)
    other.items.append(pair.left)
    match p:
        case Point(0, y=level):
            pair = pair._replace(left=level)
    return p, other, other == bag, p < bag.owner, {p: 1}.get(Point(1)), Pair(*pair), pair[1]


def case_frozen(p: Point):
    p.x = 1


class Colour(enum.Enum):
    RED = 1
    GREEN = 2
    BLUE = 4

    def following(self):
        return Colour.RED if self is Colour.BLUE else Colour(self.value * 2)


class Level(enum.IntEnum):
    LOW = 0
    HIGH = 3


def case_enums(c: Colour, level: Level, word: Literal["a", "bb", None], a: Small):
    names = {Colour.RED: "r", Colour.GREEN: "g"}
    results = (
        c.name,
        c.following(),
        level + a,
        level == a,
        names.get(c),
        [x for x in Colour if x != c],
    )
    return results, word and word.upper() + "!", word is None, Colour(a)


class Node:
    def __init__(self, value, rest):
        self.value, self.rest = value, rest


def case_linked_list(xs: Smalls):
    head = None
    for x in xs:
        if x != 0:
            head = Node(x, head)
    previous = None
    while head is not None:
        head.rest, previous, head = previous, head, head.rest
    values = []
    while previous:
        values.append(previous.value)
        previous = previous.rest
    return values


def case_local_class(a: Small):
    @dataclass
    class Local(Shape):
        value: int
        scale = 2

        def area(self):
            return self.value * self.scale if self.value > 0 else super().double(3)

    return Local(a).area(), Local(a) == Local(1)


class Countdown:
    def __init__(self, start):
        self.left = start

    def __iter__(self):
        return self

    def __next__(self):
        if self.left <= 0:
            raise StopIteration
        self.left -= 1
        return self.left

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return name


def case_iterator_class(a: Small):
    return list(Countdown(a)), Countdown(a).anything


def case_builtins(xs: Smalls, ys: Keys):
    return (
        list(zip(xs, ys, "abc", strict=False)),
        list(enumerate(xs, 1)),
        list(map(operator.add, xs, ys)),
        list(filter(None, ys)),
        all(xs),
        functools.reduce(operator.sub, xs, 0),
        list(map(functools.partial(max, 1), xs)),
        list(zip(xs, ys, strict=True)),
    )


def case_ranges(a: Small, b: Small):
    return (
        list(range(a, b)),
        len(range(a, b, -2)),
        a in range(0, 9, 2),
        1 in range(a, b),
        list(reversed(range(a))),
    )


def case_itertools(xs: Keys, a: Key):
    return (
        list(itertools.chain(xs, [a])),
        list(itertools.chain.from_iterable([xs, xs])),
        list(itertools.accumulate(xs)),
        list(itertools.pairwise(xs)),
        list(itertools.islice(itertools.cycle([1, 2]), a)),
        list(itertools.islice(xs, 1, None)),
        list(itertools.takewhile(bool, xs)),
        list(itertools.dropwhile(bool, xs)),
        list(itertools.combinations(xs, 2)),
        list(itertools.product(xs[:2], "ab")),
        list(itertools.permutations([a, 1])),
        list(itertools.zip_longest(xs, [a])),
        list(itertools.repeat(a, a)),
        [(key, len(list(group))) for key, group in itertools.groupby(xs)],
    )


def case_library(xs: Smalls, a: Small):
    heap = []
    for x in xs:
        heapq.heappush(heap, x)
    ordered = sorted(xs)
    bisect.insort(ordered, a)
    rows = sorted([(x, -x) for x in xs], key=operator.itemgetter(1))
    by_size = sorted(xs, key=functools.cmp_to_key(lambda p, q: abs(p) - abs(q)))
    return ordered, rows, by_size, heapq.heappop(heap), heap, statistics.median_low(xs)


def case_copies(xs: Keys):
    nested = [xs, xs]
    shallow, deep = copy.copy(nested), copy.deepcopy(nested)
    xs.append(1)
    deep[0].append(2)
    return shallow, deep


def case_optional_values(a: Small | None, b: Fraction | bool):
    return a is None, (a or 0) + b, isinstance(b, int), -a


def case_tee(xs: Keys):
    a, b = itertools.tee(xs)
    next(b, None)
    return list(zip(a, b, strict=False))


def case_unhashable_on_one_path(a: Key):
    return {[] if a == 2 else a: 1}


def case_deque_changed_in_its_loop(a: Key):
    queue = deque([1, 2])
    for item in queue:
        if item == a and len(queue) < 3:
            queue.append(0)


@dataclass
class Doubled:
    half: Small
    whole: int = field(init=False)

    def __post_init__(self):
        if self.half < 0:
            raise ValueError
        self.whole = 2 * self.half


def test_unknown_dataclasses_are_ones_that_could_be_made():
    def claim(item: Doubled):
        assert item.whole == 2 * item.half >= 0

    assert sl.verify(claim).status == "proved"


def test_a_cache_is_seen_on_symbolic_arguments():
    @functools.cache
    def shared(_):
        return []

    def claim(a: Key, b: Key):
        shared(a).append(1)
        assert bool(shared(b)) == (a == b)

    assert sl.verify(claim).status == "proved"


def test_what_depends_on_the_interpreter_is_refused():
    def identity(a: Key):
        pair = (a, 1)
        assert (pair if a else (a, 1)) is not pair or not a

    def namespace(a: Key):
        node = Node(1, None)
        if a:
            node.extra = 1
        assert "extra" in vars(node)

    def wording(a: Key):
        try:
            return 1 // a
        except ZeroDivisionError as error:
            assert str(error) != "integer division or modulo by zero"

    def wide_format(n: int):
        assert f"{n:03d}" != "002"

    for claim in (identity, namespace, wording, wide_format):
        with pytest.raises(sl.LiftError):
            sl.verify(claim)


@cases(globals())
def test_agrees_with_cpython(function):
    assert_exact(function)


def test_a_symbolic_set_may_be_in_any_order():
    def total(members: set[Key]):
        result = 0
        for member in members:
            result += member
        assert result == sum(members)

    def first_is_least(members: set[Key]):
        assert list(members) == sorted(members)

    assert sl.verify(total).status == "proved"
    result = sl.verify(first_is_least)
    assert result.status == "refuted" or "some order of this set" in result.reason
