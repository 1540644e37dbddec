"""A hash table for millions of value vectors, worked on a block at a time.

Vectors are told apart by 64-bit hashes alone. Among ten million, the chance that any two
different ones are confused is about three in a million.
"""

import numpy as np

from solverlang.terms.batch import Array

_ODD = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(29)


def _words(values: Array) -> Array:
    """Narrow values are packed several rows to a word, since hashing costs by the row."""
    if values.dtype == bool:
        values = np.packbits(values, axis=0)
    if values.dtype.itemsize == 8:
        return values.view(np.uint64)
    values = values.view(f"u{values.dtype.itemsize}")
    share = 8 // values.dtype.itemsize
    words = values[::share].astype(np.uint64)
    for offset in range(1, min(share, len(values))):
        part = values[offset::share]
        words[: len(part)] |= part.astype(np.uint64) << np.uint64(64 // share * offset)
    return words


def hashes(*matrices: Array | None) -> Array:
    """One hash, never zero, for each column of matrices that have the same columns."""
    total: Array | None = None
    for matrix in matrices:
        for row in () if matrix is None else _words(matrix):
            total = row + _ODD if total is None else np.bitwise_xor(total, row, out=total)
            total *= _ODD
            total ^= total >> _SHIFT
            total *= _ODD
    assert total is not None
    return total | np.uint64(1)


class Index:
    """From hashes to the numbers 0, 1, 2, ... in the order in which they were added."""

    def __init__(self) -> None:
        self.count = 0
        self._resize(10)

    def _resize(self, bits: int) -> None:
        self._bits = bits
        self._keys: Array = np.zeros(1 << bits, np.uint64)
        self._numbers: Array = np.empty(1 << bits, np.int32)

    @property
    def bytes(self) -> int:
        return 12 << self._bits

    def _home(self, keys: Array) -> Array:
        return (keys >> np.uint64(64 - self._bits)).astype(np.intp)

    def _claim(self, keys: Array) -> Array:
        """Put keys in the table. The slot of each that is new and first of its kind, else -1."""
        result = np.full(len(keys), -1, np.intp)
        waiting, slots, mask = (
            np.arange(len(keys), dtype=np.int32),
            self._home(keys),
            (1 << self._bits) - 1,
        )
        while len(waiting):
            held = self._keys[slots]
            free = np.flatnonzero(held == 0)[::-1]  # reversed, so that the earliest writes last
            if len(free):
                wanted, claimants = slots[free], waiting[free]
                self._numbers[wanted] = claimants
                won = self._numbers[wanted] == claimants
                self._keys[wanted[won]] = keys[free[won]]
                result[claimants[won]] = wanted[won]
                held[free] = self._keys[wanted]
            other = held != keys
            waiting, keys, slots = waiting[other], keys[other], (slots[other] + 1) & mask
        return result

    def add(self, keys: Array) -> Array:
        """The positions of the keys that are new."""
        if 2 * (self.count + len(keys)) > len(self._keys):
            used = np.flatnonzero(self._keys)
            old_keys, old_numbers = self._keys[used], self._numbers[used]
            self._resize((4 * (self.count + len(keys))).bit_length())
            self._numbers[self._claim(old_keys)] = old_numbers
        slots = self._claim(keys)
        new = np.flatnonzero(slots >= 0)
        self._numbers[slots[new]] = np.arange(self.count, self.count + len(new))
        self.count += len(new)
        return new

    def find(self, keys: Array) -> Array:
        """The number of each key, or -1."""
        result = np.full(len(keys), -1, np.intp)
        waiting, slots, mask = np.arange(len(keys)), self._home(keys), (1 << self._bits) - 1
        while len(waiting):
            held = self._keys[slots]
            found = held == keys
            result[waiting[found]] = self._numbers[slots[found]]
            other = ~found & (held != 0)
            waiting, keys, slots = waiting[other], keys[other], (slots[other] + 1) & mask
        return result
