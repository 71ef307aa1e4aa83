"""The layer's density, on torch tensors or NumPy arrays.

Shapes: B parameter vectors, each with m points; cores (B, a, N, b); what is carried from core to
core is (B, a, m), so that the points lie along the contiguous axis.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from knothe.core.limits import MAX_COLUMNS, MAX_RANK, check_count
from knothe.tt.backend import Tensor, constant, namespace
from knothe.tt.basis import GaussianBasis, bump_integrals, gram_matrix
from knothe.tt.transforms.base import Transform, check_shapes

FORMS = ("born", "mixture")
BLOCK_CELLS = 2**16  # of the largest temporary, so that it stays in cache
BLOCK_PARAMETERS = 2**21


class LayerFormula:
    """The sizes, form and transform of a layer. Knots and widths come with each call, as (d, max N)."""

    def __init__(
        self,
        N: Sequence[int],
        R: Sequence[int],
        basis: Sequence[GaussianBasis],
        transform: Transform | None,
        form: str,
    ) -> None:
        self.dim = check_count("The number of dimensions", len(N), 1, MAX_COLUMNS)
        ranks = [check_count("A rank", rank, 1, MAX_RANK) for rank in R]
        if len(ranks) != self.dim + 1 or ranks[0] != 1 or ranks[-1] != 1:
            raise ValueError(f"R must hold {self.dim + 1} ranks, the first and the last 1, got {ranks}.")
        sizes = [one.n for one in basis]
        if sizes != list(N):
            raise ValueError(f"The bases must have the sizes N = {list(N)}, got {sizes}.")
        if transform is not None and transform.dim != self.dim:
            raise ValueError(f"The transform must have {self.dim} dimensions, got {transform.dim}.")
        if form not in FORMS:
            raise ValueError(f"form must be one of {FORMS}, got {form!r}.")
        self.transform, self.born = transform, form == "born"
        self.shapes = list(zip(ranks, sizes, ranks[1:], strict=False))
        self.counts = [*map(math.prod, self.shapes), transform.input_requirement() if transform else 0]
        self.knots = np.stack([np.resize(one.knots, max(sizes)) for one in basis])
        self.widths = np.stack([np.resize(one.widths, max(sizes)) for one in basis])

    def batch_shape(self, params: Tensor, x: Tensor) -> tuple[int, ...]:
        return check_shapes(x, self.dim, params, sum(self.counts))

    def log_density(self, params: Tensor, x: Tensor, knots: Tensor, widths: Tensor) -> Tensor:
        """log p at points (..., d) for parameters (..., P). Each parameter vector is normalised once."""
        xp, batch = namespace(x), self.batch_shape(params, x)
        if 0 in batch:
            return x[..., 0] + params[..., 0]
        own = (1,) * (len(batch) + 1 - params.ndim) + tuple(params.shape[:-1])
        varying = tuple(axis for axis, size in enumerate(own) if size > 1)
        front = tuple(range(len(varying)))
        x = xp.moveaxis(xp.broadcast_to(x, (*batch, self.dim)), varying, front)
        params = params.reshape(math.prod(own), -1)
        points = x.reshape(len(params), -1, self.dim)
        integrals = gram_matrix(knots, widths) if self.born else bump_integrals(widths)
        width = max(max(a * b, n) for a, n, b in self.shapes)
        columns = max(1, BLOCK_CELLS // width)
        rows = max(1, min(columns // points.shape[1], BLOCK_PARAMETERS // params.shape[1]))
        slopes = math.sqrt(0.5) / widths
        results = []
        for vectors, their_points in zip(_blocks(params, rows, 0), _blocks(points, rows, 0), strict=True):
            cores, tail = self.unpack(vectors)
            values = [
                self._log_unnormalised(cores, tail, block, knots, slopes)
                for block in _blocks(their_points, columns, 1)
            ]
            results.append(_joined(values, 1) - self._log_mass(cores, integrals)[:, None])
        return xp.moveaxis(_joined(results, 0).reshape(x.shape[:-1]), front, varying)

    def unpack(self, params: Tensor) -> tuple[list[Tensor], Tensor]:
        """The cores and the transform's parameters, from (B, P)."""
        *flat, tail = _split(params, self.counts, 1)
        return [part.reshape(-1, *shape) for part, shape in zip(flat, self.shapes, strict=True)], tail

    def _log_unnormalised(
        self, cores: list[Tensor], tail: Tensor, x: Tensor, knots: Tensor, slopes: Tensor
    ) -> Tensor:
        xp, log_det = namespace(x), 0.0
        if self.transform is not None:
            x, log_slopes = self.transform.push(x, tail[0] if len(tail) == 1 else tail[:, None])
            log_det = xp.broadcast_to(log_slopes, x.shape).sum(-1)
        limits = xp.finfo(x.dtype)
        far = limits.max**0.4  # squares of this still add up to a finite number
        carried, log_size = None, 0.0
        for k, core in enumerate(cores):
            size = core.shape[2]
            position = xp.clip(x[:, None, :, k], -far, far)
            bumps, exponent = _scaled_bumps(position, knots[k, :size, None], slopes[k, :size, None])
            carried = (_advance if self.born else _advance_square)(carried, core, bumps)
            if k < self.dim - 1:
                largest = xp.amax(abs(constant(carried)), 1)[:, None] + limits.tiny
                carried, exponent = carried / largest, exponent - xp.log(largest)
            log_size = log_size - exponent
        assert carried is not None
        log_f = (xp.log(abs(carried) + limits.tiny) + log_size)[:, 0]
        return (2 * log_f if self.born else log_f) + log_det

    def _log_mass(self, cores: list[Tensor], integrals: Tensor) -> Tensor:
        """log Z, shape (B,)."""
        xp, carried, total = namespace(integrals), None, 0.0
        for core, integral in zip(cores, integrals, strict=True):
            n = core.shape[2]
            carried = _pair(
                carried, core, integral[:n, :n] @ core if self.born else integral[:n, None] * core
            )
            largest = xp.amax(constant(carried), (1, 2)) if core is not cores[-1] else carried[:, 0, 0]
            carried, total = carried / largest[:, None, None], total + xp.log(largest)
        return total


def _scaled_bumps(x: Tensor, knots: Tensor, slopes: Tensor) -> tuple[Tensor, Tensor]:
    """The bumps (B, N, m) as multiples of the largest, and minus the log of that one."""
    xp = namespace(x)
    distance = x - knots
    distance *= slopes
    squared = distance * distance
    nearest = xp.amin(constant(squared), 1)[:, None]
    floor = 0.75 * math.log(xp.finfo(x.dtype).tiny)  # subnormal numbers are slow
    return xp.exp(xp.clip(nearest - squared, floor, None)), nearest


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


def _split(x: Tensor, sizes: list[int], axis: int) -> list[Tensor]:
    # Slices would do, but the gradient of each slice is as large as all of x.
    return np.split(x, list(accumulate(sizes[:-1])), axis) if namespace(x) is np else x.split(sizes, axis)


def _blocks(x: Tensor, size: int, axis: int) -> list[Tensor]:
    length = x.shape[axis]
    count = -(-length // size)
    return [x] if count == 1 else _split(x, [(length + k) // count for k in range(count)], axis)


def _joined(parts: list[Tensor], axis: int) -> Tensor:
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concatenate(parts, axis)
