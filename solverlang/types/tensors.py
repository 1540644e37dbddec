"""Tensors with shapes. Nothing here imports torch."""

from solverlang.errors import AnnotationError
from solverlang.types.compounds import OpaqueType


class TensorType(OpaqueType):
    """`atom` is "Real" or "Bool". The shape leaves out the batch, and a str in it is a variable."""

    def __init__(self, atom: str, shape: tuple[int | str, ...]) -> None:
        super().__init__(atom, "a tensor is fitted by gradient, with solverlang.neural")
        self.atom, self.shape = atom, shape
        self.name = f"{atom}({', '.join(map(str, shape))})"
        sizes = all(
            size.isidentifier() if isinstance(size, str) else type(size) is int and size > 0
            for size in shape
        )
        if not shape or not sizes:
            raise AnnotationError(
                f"{self.name} is not a shape; give positive whole numbers or names, as in "
                f'{atom}(1), {atom}(3, 28, 28) or {atom}("n")'
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorType) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


def Real(*shape: int | str) -> TensorType:
    """A tensor of numbers, as in `Annotated[Tensor, Real(1, 28, 28)]`."""
    return TensorType("Real", shape)


def Bool(width: int | str) -> TensorType:
    """A probability if the width is 1, and else a distribution over so many classes."""
    return TensorType("Bool", (width,))
