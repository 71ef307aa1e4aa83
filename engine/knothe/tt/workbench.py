"""The raw layer in two dimensions with random cores, in NumPy: for seeing what a transform does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knothe.core.arrays import Array, Data, as_floats, default_columns, query_rows
from knothe.core.limits import MAX_BASIS_SIZE, check_count
from knothe.tt.basis import GaussianBasis
from knothe.tt.formula import LayerFormula
from knothe.tt.params import MAX_TRANSFORMS
from knothe.tt.transforms import ComposedTransform, Parameter, transform_named

FAR = 1e30  # a long chain can throw points out of the range of floats
LATTICE = 10_946, 6_765  # consecutive Fibonacci numbers: the points and the stride of a quadrature rule

Window = tuple[tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class Link:
    """A transform from `TRANSFORMS` with its parameters, by default those of the identity."""

    name: str
    values: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        identity = [parameter.identity for parameter in self.parameters]
        values = as_floats(self.values if len(self.values) else identity, "values")
        if values.shape != (len(identity),) or not np.isfinite(values).all():
            raise ValueError(f"{self.name!r} takes {len(identity)} finite numbers, got {self.values}.")
        object.__setattr__(self, "values", tuple(values.tolist()))

    @property
    def parameters(self) -> list[Parameter]:
        return transform_named(self.name)(2).parameters()


@dataclass(frozen=True)
class Workbench:
    """A layer whose knots span the unit square, with seeded cores: uniform on [0, 1], or `signed`.

    >>> round(Workbench((Link("shear", (1, 0, 0, 1, 0, 0, 1)),)).integral(), 2)
    1.0
    """

    chain: tuple[Link, ...] = ()
    rank: int = 5
    basis_sizes: tuple[int, int] = (10, 11)
    form: str = "born"
    seed: int = 0
    signed: bool = False

    def __post_init__(self) -> None:
        check_count("The number of transforms", len(self.chain), 0, MAX_TRANSFORMS)
        check_count("The number of basis sizes", len(self.basis_sizes), 2, 2)
        check_count("The seed", self.seed, 0, 2**63)
        for size in self.basis_sizes:
            check_count("A basis size", size, 2, MAX_BASIS_SIZE)
        self._reference  # noqa: B018 (checks the rank and the form)

    @cached_property
    def core_params(self) -> Array:
        """The cores, flat. With the chain's values after them, they are what `TTDensityLayer` takes."""
        return np.random.default_rng(self.seed).uniform(
            -1 if self.signed else 0, 1, sum(self._reference.counts)
        )

    @property
    def n_parameters(self) -> int:
        return len(self.core_params) + sum(len(link.values) for link in self.chain)

    def transform(self, x: Data) -> Array:
        """T(x) for rows x."""
        return self._push(x)[0]

    def inverse(self, z: Data) -> Array:
        rows = query_rows(z, default_columns(2), "z")
        with np.errstate(all="ignore"):
            return _bounded(self._chain.pull(rows, self._chain_params))

    def reference_pdf(self, z: Data) -> Array:
        """The density before any transform."""
        return np.exp(self._reference_logpdf(query_rows(z, default_columns(2), "z")))

    def pdf(self, x: Data) -> Array:
        z, log_det = self._push(x)
        return np.exp(self._reference_logpdf(z) + log_det)

    def window(self, mass: float = 0.99) -> Window:
        """((left, right), (bottom, top)) around about this much of the mass, with a margin."""
        if not 0 < mass < 1:
            raise ValueError(f"mass must lie between 0 and 1, got {mass!r}.")
        low, high = self._quantiles(np.array([1 - mass, 3 + mass]) / 4).T
        margin = 0.12 * (high - low) + 1e-9 * (1 + np.abs(high))
        (left, bottom), (right, top) = (low - margin).tolist(), (high + margin).tolist()
        return (left, right), (bottom, top)

    def integral(self) -> float:
        """The integral of `pdf` over x, by a lattice rule whose points crowd where the mass is.

        It is a measurement: a chain that draws the density out into a thread defeats it.
        """
        count, stride = LATTICE
        lattice = (np.arange(count) * np.array([[1], [stride]]) % count + 0.5) / count
        edges = self._quantiles(1 / (1 + np.exp(-np.sinh(np.linspace(-3.2, 3.2, 41)))))
        cell, within = np.divmod(lattice * 40, 1)
        low, width = (np.take_along_axis(part, cell.astype(int), 1) for part in (edges, np.diff(edges)))
        return float(self.pdf((low + within * width).T) @ (40 * width).prod(axis=0)) / count

    def _quantiles(self, levels: Array) -> Array:
        """(2, len(levels)): of each coordinate, from a grid of the reference carried back to x."""
        x, weights = self._cloud
        orders = np.argsort(x, axis=0).T
        return np.array(
            [np.interp(levels, weights[order].cumsum(), x[order, k]) for k, order in enumerate(orders)]
        )

    @cached_property
    def _cloud(self) -> tuple[Array, Array]:
        reach = 5 / (np.array(self.basis_sizes) - 1)
        z = np.stack(np.meshgrid(*np.linspace(-reach, 1 + reach, 80).T), axis=-1).reshape(-1, 2)
        weights = self.reference_pdf(z)
        return self.inverse(z), weights / weights.sum()

    def _push(self, x: Data) -> tuple[Array, Array]:
        rows = np.asfortranarray(query_rows(x, default_columns(2)))
        with np.errstate(all="ignore"):
            z, log_slopes = self._chain.push(rows, self._chain_params)
            return _bounded(z), _bounded(np.broadcast_to(log_slopes, z.shape).sum(axis=1))

    def _reference_logpdf(self, z: Array) -> Array:
        reference = self._reference
        return reference.log_density(self.core_params, z, reference.knots, reference.widths)

    @cached_property
    def _reference(self) -> LayerFormula:
        basis = [GaussianBasis(np.linspace(0, 1, size)) for size in self.basis_sizes]
        return LayerFormula(self.basis_sizes, [1, self.rank, 1], basis, None, self.form)

    @property
    def _links(self) -> tuple[Link, ...]:
        return self.chain or (Link("affine"),)

    @cached_property
    def _chain(self) -> ComposedTransform:
        return ComposedTransform([transform_named(link.name)(2) for link in self._links])

    @property
    def _chain_params(self) -> Array:
        return np.concatenate([link.values for link in self._links])


def _bounded(values: Array) -> Array:
    return np.fmax(np.fmin(values, FAR), -FAR)  # which also takes NaN to FAR


_BANANA = Link("shear", (1, 0, 0, 1, 0, 0, 1))

# The five examples of torchTT's "Deep TT Density" page.
PRESETS: dict[str, tuple[Link, ...]] = {
    "Affine": (Link("affine", (0.49, 0.12, 0.11, 0.47, 0.58)),),
    "Banana": (_BANANA,),
    "Skew and tails": (Link("warp", (0.5, -0.4, 0.6, 0)),),
    "S-shape": (Link("poly", (3, -6, 4)),),
    "Tilted banana": (Link("affine", (0.7, 0, 0, 0, 0)), _BANANA),
}
