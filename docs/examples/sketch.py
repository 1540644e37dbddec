"""A sketch of counting bits in parallel. The solver finds the masks."""

import solverlang as sl


def count_bits(x: sl.UInt8) -> sl.UInt8:
    x = (x & sl.hole(sl.UInt8)) + (x >> 1 & sl.hole(sl.UInt8))
    x = (x & sl.hole(sl.UInt8)) + (x >> 2 & sl.hole(sl.UInt8))
    return (x + (x >> sl.choose(2, 3, 4))) & sl.hole(sl.UInt8)


def counts(program, x: sl.UInt8) -> None:
    assert program(x) == x.bit_count()


done = sl.synthesize(count_bits, spec=counts).program
print(done)
assert all(done(sl.UInt8(x)) == x.bit_count() for x in range(256))
