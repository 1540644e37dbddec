"""Generators whose position is a logged cell, like any variable.

A loop over a generator runs its body from inside each yield, which keeps one pass linear.
`next` runs the generator up to one yield, and leaves it there.
"""

from collections import abc
from collections.abc import Callable
from typing import Any

from solverlang.tracer import control, iteration, operators, splitting
from solverlang.tracer.iteration import DONE, Body
from solverlang.tracer.state import RAISE, YIELD, Scope, Thunk, current
from solverlang.types.symbolic import Sentinel, Value

_UNSTARTED, _FINISHED = 0, -1
_MOVED = Sentinel("moved on by the loop's own body")


class Generator(iteration.Iterator):
    """`seeking` is the label of the yield that is being resumed, until it is reached."""

    python = abc.Generator

    def __init__(self, code: Callable[["Generator"], Any], cleans_up: bool) -> None:
        self._code, self.cleans_up = code, cleans_up
        self._label = current().cell(_UNSTARTED)
        self.seeking = 0
        self._resumptions = 0
        self._on_resume: Thunk = lambda: None
        self._consumer: tuple[Body, Scope] | None = None

    def yield_(self, label: int, value: Thunk) -> Value:
        if self.seeking:
            self.seeking = 0
            return self._on_resume()
        trace, item = current(), value()
        trace.write(self._label, label)
        if self._consumer is None:
            trace.jump(YIELD, item)
        (body, scope), resumptions = self._consumer, self._resumptions
        trace.join(0, lambda: body(item), outer=scope)
        if self._resumptions != resumptions:
            trace.jump(YIELD, _MOVED)
        trace.write(self._label, _FINISHED)
        return None

    def _resume(self, on_resume: Thunk, body: Body | None = None) -> Value:
        trace = current()
        self._resumptions += 1
        saved, self._consumer = self._consumer, body and (body, trace.scope)

        def run(label: int) -> Value:
            trace.write(self._label, _FINISHED)  # so that it is, if an exception leaves it
            if label in (_UNSTARTED, _FINISHED):
                on_resume()
            if label != _FINISHED:
                self.seeking, self._on_resume = label, on_resume
                control.function_body(lambda: self._code(self))
            return DONE

        try:
            position = self._label.value
            if type(position) is int:
                return trace.join(YIELD, lambda: run(position))
            return trace.join(
                YIELD, lambda: splitting.split_term(position.term, run, "a generator")
            )
        finally:
            self._consumer = saved

    def step(self) -> Value:
        return self._resume(lambda: None)

    def each(self, body: Body) -> None:
        outcome = self._resume(lambda: None, body)
        control.if_(
            operators.compare("Is", outcome, _MOVED), lambda: iteration.Iterator.each(self, body)
        )

    @staticmethod
    def _item(outcome: Value) -> Value:
        current().raise_if(operators.truth(operators.compare("Is", outcome, DONE)), StopIteration)
        return splitting.narrowed(outcome)

    def __next__(self) -> Value:
        return self._item(self.step())

    def send(self, value: Value) -> Value:
        return self._item(self._resume(lambda: value))

    def throw(self, error: Value, instance: Value = None, _: Value = None) -> Value:
        return self._item(
            self._resume(lambda: control.raise_(error if instance is None else instance))
        )

    def close(self) -> None:
        def attempt() -> None:
            self._resume(lambda: current().jump(RAISE, GeneratorExit()))

        control.try_(attempt, None, (lambda: GeneratorExit, lambda _: None))
