"""The layer's log density, on torch tensors or NumPy arrays: broadcasting, blocks and the basis."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from knothe.core.limits import MAX_COLUMNS, MAX_RANK, check_count
from knothe.tt.backend import Tensor, constant, exp2_in_place, namespace, split
from knothe.tt.basis import GaussianBasis, bump_integrals, gram_matrix
from knothe.tt.contraction import Table, Train
from knothe.tt.transforms.base import Transform, check_shapes

FORMS = ("born", "mixture")
BLOCK_CELLS = 2**18  # of the largest temporary, so that it stays in cache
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
        self.sizes = sizes
        small_plane = self.dim == 2 and math.prod(sizes) <= 4 * sum(self.counts[:-1])
        self._contraction = Table if small_plane else Train
        # How many numbers the largest temporary takes for one point.
        self._width = max(max(n, a * b * (1 if self.born or small_plane else n)) for a, n, b in self.shapes)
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
        axes = self._axes(knots, widths)
        integrals = self._integrals(knots, widths)
        columns = _cache_rows(x, BLOCK_CELLS, self._width)
        if self._contraction is Table:
            rows = _cache_rows(x, BLOCK_CELLS, max(math.prod(self.sizes) // 2, self._width * points.shape[1]))
        else:
            rows = _cache_rows(x, BLOCK_PARAMETERS, max(params.shape[1], 8 * self._width * points.shape[1]))

        def for_vectors(vectors: Tensor, their_points: Tensor) -> Tensor:
            *flat, tail = split(vectors, self.counts, 1)
            cores = self._contraction(flat, self.shapes, self.born)
            values = (
                self._log_unnormalised(cores, tail, block, axes)
                for block in _blocks(their_points, columns, 1)
            )
            return _joined(values, points.shape[1], 1) - cores.log_mass(integrals)[:, None]

        results = map(for_vectors, _blocks(params, rows, 0), _blocks(points, rows, 0))
        return xp.moveaxis(_joined(results, len(params), 0).reshape(x.shape[:-1]), front, varying)

    def _axes(self, knots: Tensor, widths: Tensor) -> list[tuple[Tensor, Tensor, Tensor]]:
        """For each axis: knots and rates with phi = 2 ** (rate (x - knot)^2), and how far x may go."""
        xp, rates = namespace(knots), (-0.5 / math.log(2) / widths**2)[..., None, None]
        far = xp.finfo(knots.dtype).max ** 0.4 * xp.clip(
            xp.amin(widths, 1), None, 1.0
        )  # sums of squares stay finite
        axes = zip(self.sizes, knots[..., None, None], rates, far, strict=True)
        return [(centres[:n], rate[:n], reach) for n, centres, rate, reach in axes]

    def _integrals(self, knots: Tensor, widths: Tensor) -> list[Tensor]:
        if self.born:
            return [gram[:n, :n] for n, gram in zip(self.sizes, gram_matrix(knots, widths), strict=True)]
        return [weights[:n] for n, weights in zip(self.sizes, bump_integrals(widths), strict=True)]

    def _log_unnormalised(
        self, cores: Train | Table, tail: Tensor, x: Tensor, axes: list[tuple[Tensor, Tensor, Tensor]]
    ) -> Tensor:
        xp, log_det, exponents = namespace(x), 0.0, []
        if self.transform is not None:
            x, log_slopes = self.transform.push(x, tail[0] if len(tail) == 1 else tail[:, None])
            log_det = xp.broadcast_to(log_slopes, x.shape).sum(-1)
        floor = 0.4 * math.log2(xp.finfo(x.dtype).tiny)  # subnormal products are slow

        def bumps() -> Iterator[Tensor]:
            """As multiples of the largest at each point, which keeps far points from underflow."""
            for position, (centres, rates, reach) in zip(xp.moveaxis(x, -1, 0), axes, strict=True):
                exponent = xp.clip(position, -reach, reach) - centres
                exponent **= 2
                exponent *= rates
                exponents.append(xp.amax(constant(exponent), 0))
                exponent -= exponents[-1]
                yield exp2_in_place(exponent, floor).swapaxes(0, 1)

        log_value = cores.log_value(bumps()) + math.log(2) * sum(exponents[1:], exponents[0])
        return (2 * log_value if self.born else log_value) + log_det


def _cache_rows(x: Tensor, cells: int, width: int) -> int:
    """How many rows make a block. An accelerator wants far larger ones than a CPU's cache."""
    return max(1, cells * (1 if str(x.device) == "cpu" else 64) // width)


def _blocks(x: Tensor, size: int, axis: int) -> list[Tensor]:
    length = x.shape[axis]
    count = -(-length // size)
    return [x] if count == 1 else split(x, [(length + k) // count for k in range(count)], axis)


def _joined(parts: Iterator[Tensor], length: int, axis: int) -> Tensor:
    """Matrices end to end, `length` in all along `axis`."""
    first = next(parts)
    if first.shape[axis] == length:
        return first
    xp = namespace(first)
    if getattr(first, "requires_grad", False):
        return xp.concatenate([first, *parts], axis)
    # Small results, kept between large temporaries, would fragment the heap and double the memory.
    whole, start = xp.empty((length, first.shape[1 - axis]), dtype=first.dtype, device=first.device), 0
    for part in chain([first], parts):
        whole[start : start + part.shape[axis]] = part.swapaxes(0, axis)
        start += part.shape[axis]
    return whole.swapaxes(0, axis)
