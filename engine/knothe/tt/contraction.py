"""Two ways to sum a layer's coefficients against its basis, on torch tensors or NumPy arrays.

Shapes: B parameter vectors, each with m points. The bumps of an axis are (B, N, m), so that points
lie along the contiguous axis. A `value` is f (Born form) or sum_i G_i^2 phi_i (mixture form).
"""

from collections.abc import Iterator

from knothe.tt.backend import Tensor, add_product, constant, namespace, split, transposed

Shape = tuple[int, int, int]


class Train:
    """Core by core, rescaling on the way, in any dimension. Each core is (B, a, N, b)."""

    def __init__(self, flat: list[Tensor], shapes: list[Shape], born: bool) -> None:
        self.cores = [part.reshape(-1, *shape) for part, shape in zip(flat, shapes, strict=True)]
        self.born = born

    def log_value(self, bumps: Iterator[Tensor]) -> Tensor:
        """log |value|, shape (B, m)."""
        xp, advance = namespace(self.cores[0]), _advance if self.born else _advance_square
        carried, total = None, 0.0
        for core in self.cores[:-1]:
            carried = advance(carried, core, next(bumps))
            largest = _size(xp.amax(abs(constant(carried)), 1))
            carried, total = carried / largest[:, None], total + xp.log(largest)
        return total + xp.log(_size(advance(carried, self.cores[-1], next(bumps))[:, 0]))

    def log_mass(self, integrals: list[Tensor]) -> Tensor:
        """log Z, shape (B,), from each axis's Gram matrix (Born form) or integrals (mixture form)."""
        xp, carried, total = namespace(self.cores[0]), None, 0.0
        for k, (core, integral) in enumerate(zip(self.cores, integrals, strict=True), 1):
            carried = _pair(carried, core, integral @ core if self.born else integral[:, None] * core)
            largest = xp.amax(constant(carried), (1, 2)) if k < len(self.cores) else carried[:, 0, 0]
            carried, total = carried / largest[:, None, None], total + xp.log(largest)
        return total


class Table:
    """In the plane: the two cores multiplied out into (N1, N2, B).

    With the vectors along the last axis, thousands of tiny matrix products become a few long ones.
    """

    def __init__(self, flat: list[Tensor], shapes: list[Shape], born: bool) -> None:
        (_, rows, rank), (_, columns, _) = shapes
        left, right = (
            transposed(flat[0]).reshape(rows, rank, -1),
            transposed(flat[1]).reshape(rank, columns, -1),
        )
        if left.shape[-1] == 1:
            table = (left[..., 0] @ right[..., 0])[..., None]
        else:
            (column, row), *others = zip(split(left, [1] * rank, 1), right, strict=True)
            table = column * row
            for column, row in others:
                add_product(table, column, row)
        self.table, self.born = table if born else table**2, born

    def log_value(self, bumps: Iterator[Tensor]) -> Tensor:
        xp, (first, second) = namespace(self.table), bumps
        if first.shape[-1] == 1:
            half = (self.table * first[..., 0].T[:, None]).sum(0)
            return xp.log(_size((half * second[..., 0].T).sum(0)))[:, None]
        half = self.table.swapaxes(0, 2) @ first
        half *= second
        return xp.log(_size(half.sum(1)))

    def log_mass(self, integrals: list[Tensor]) -> Tensor:
        xp, (first, second) = namespace(self.table), integrals
        half = (first @ self.table.reshape(len(first), -1)).reshape(-1, *self.table.shape[1:])
        if not self.born:
            return xp.log(second @ half[0])
        half *= second[None] @ self.table
        return xp.log(half.sum((0, 1)))


def _size(values: Tensor) -> Tensor:
    """|values|, kept off 0 so that its log is finite."""
    return abs(values) + namespace(values).finfo(values.dtype).tiny


def _advance(carried: Tensor | None, core: Tensor, bumps: Tensor) -> Tensor:
    """Sum over a and i of carried[a] core[a, i, b] bumps[i]."""
    count, a, n, b = core.shape
    if carried is None:
        return core[:, 0].mT @ bumps
    if bumps.shape[-1] == 1:  # no reordering of a core that only one point reads
        outer = (carried * bumps.mT).reshape(count, 1, a * n)
        return (outer @ core.reshape(count, a * n, b)).mT
    matrices = core.mT.reshape(count, a * b, n) @ bumps
    return (matrices.reshape(count, a, b, -1) * carried[:, :, None]).sum(1)


def _advance_square(carried: Tensor | None, core: Tensor, bumps: Tensor) -> Tensor:
    """`_advance` for the tensor whose entries are squared: a matrix is carried, as (B, a a, m)."""
    count, a, n, b = core.shape
    if bumps.shape[-1] == 1:
        square = None if carried is None else carried.reshape(count, a, a)
        return _pair(square, core, bumps[:, None] * core).reshape(count, b * b, 1)
    if carried is None or min(a, b) == 1:
        squared = core[:, :, None, :, :, None] * core[:, None, :, :, None, :]
        return _advance(carried, squared.reshape(count, a * a, n, b * b), bumps)
    turned = core.swapaxes(1, 3)
    half = (turned.reshape(count, b * n, a) @ carried.reshape(count, a, -1)).reshape(count, b, n, a, -1)
    half = (half * bumps[:, None, :, None]).reshape(count, b, n * a, -1)
    return (turned.reshape(count, 1, b, n * a) @ half).reshape(count, b * b, -1)


def _pair(carried: Tensor | None, core: Tensor, other: Tensor) -> Tensor:
    """Sum over i of core[:, i]' carried other[:, i]: (B, a, a) becomes (B, b, b)."""
    count, a, n, b = core.shape
    left = core if carried is None else carried @ core.reshape(count, a, n * b)
    return left.reshape(count, a * n, b).mT @ other.reshape(count, a * n, b)
