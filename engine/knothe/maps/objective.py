"""The training objective of one component: mean(S_k^2 / 2 - log dS_k) and a ridge."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from knothe.core.arrays import Array
from knothe.maps.derivatives import Block, Derivatives
from knothe.maps.layout import ComponentTerms
from knothe.maps.optimize import Point, Solver, inverse_root
from knothe.maps.rectifier import Rectifier


@dataclass(frozen=True)
class Moments:
    """Means over the rows that no coefficient enters. Phi stands for the offset's products."""

    count: int
    gram: Array  # Phi Phi'
    with_x: Array  # Phi x_k
    square: float  # x_k^2


class ComponentObjective:
    def __init__(
        self,
        terms: ComponentTerms,
        rectifier: Rectifier,
        blocks: Callable[[], Iterable[Block]],
        moments: Moments,
        reg_cst: float,
        ridge: Array,
    ) -> None:
        self.terms, self.rectifier, self._blocks, self._moments = terms, rectifier, blocks, moments
        self._to_zero, self._to_identity = reg_cst, ridge
        self._ridge = 2 * (reg_cst + ridge)
        self._penalised = bool(self._ridge.any())
        self.identity = np.zeros(terms.size)
        self.identity[terms.linear] = rectifier.coefficient_for(1.0)
        self._offset_root = inverse_root(moments.gram + np.diag(self._ridge[terms.offset]))

    def regression(self) -> Array:
        """The best map with a constant slope, in closed form: a far better start than the identity."""
        explained = self._offset_root @ self._moments.with_x
        variance = self._moments.square - explained @ explained
        if variance < 1e-13 and not self._penalised:
            raise ValueError(
                f"Column {self.terms.column + 1} is, to rounding, an exact function of the earlier ones, so "
                "the samples have no density. Leave it out. One very far outlier looks the same: "
                "drop that row, or use fit."
            )
        slope = max(
            max(variance + self._ridge[self.terms.linear], 1e-16) ** -0.5, 1.1 * self.rectifier.epsilon
        )
        coefficients = np.zeros(self.terms.size)
        coefficients[self.terms.linear] = self.rectifier.coefficient_for(slope)
        coefficients[self.terms.offset] = -slope * (explained @ self._offset_root)
        return coefficients

    def penalty(self, coefficients: Array) -> tuple[float, Array]:
        """The ridge and its gradient."""
        if not self._penalised:
            return 0.0, np.zeros(len(coefficients))
        away = coefficients - self.identity
        to_zero, to_identity = self._to_zero * coefficients, self._to_identity * away
        return float(to_zero @ coefficients + to_identity @ away), 2 * (to_zero + to_identity)

    def __call__(self, coefficients: Array, curvature: bool) -> Point:
        """With `curvature` the offset, which enters quadratically, also moves to its exact optimum."""
        terms, count = self.terms, self._moments.count
        total, gradient = 0.0, np.zeros(terms.size)
        cross, own = np.zeros((len(terms.offset), len(terms.rising))), np.zeros((len(terms.rising),) * 2)
        for block in self._blocks():
            local = Derivatives(terms, block, coefficients, curvature)
            total += local.loss
            gradient += local.gradient(local.z)
            if curvature:
                block_cross, block_own = local.hessian(local.z)
                cross += block_cross
                own += block_own
        penalty, penalty_gradient = self.penalty(coefficients)
        value, gradient = total / count + penalty, gradient / count + penalty_gradient
        if not curvature:
            return Point(coefficients, value, value - penalty, gradient, None)
        cross, slack = self._offset_root @ cross / count, self._offset_root @ gradient[terms.offset]
        coefficients = coefficients.copy()
        coefficients[terms.offset] -= slack @ self._offset_root
        value -= 0.5 * float(slack @ slack)
        gradient[terms.rising] -= slack @ cross
        gradient[terms.offset] = 0
        solve = self._solver(cross, own / count)
        return Point(coefficients, value, value - self.penalty(coefficients)[0], gradient, solve)

    def _solver(self, cross: Array, own: Array) -> Solver:
        """Block elimination, with `cross` already whitened on the offset's side."""
        terms, roots = self.terms, list[Array]()

        def solve(gradient: Array) -> Array:
            if not roots:  # a rejected point never gets here
                roots.append(inverse_root(own + np.diag(self._ridge[terms.rising]) - cross.T @ cross))
            slack = self._offset_root @ gradient[terms.offset]
            result = np.empty(terms.size)
            result[terms.rising] = rising = roots[0] @ (gradient[terms.rising] - slack @ cross) @ roots[0]
            result[terms.offset] = (slack - cross @ rising) @ self._offset_root
            return result

        return solve
