"""The deep use of the layer: a small network that emits a density in the plane from a context value."""

from itertools import islice
from typing import Self

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from knothe.core.arrays import Array, Data, default_columns, query_rows
from knothe.tt import family
from knothe.tt.basis import GaussianBasis
from knothe.tt.layer import TTDensityLayer
from knothe.tt.lbfgs import descend
from knothe.tt.transforms import AffineTransform


class ContextNetwork(torch.nn.Module):
    """context -> one hidden layer -> cores and an affine transform -> a density on about [-3, 3]^2."""

    def __init__(self, rank: int = 2, basis_size: int = 10, hidden: int = 8, seed: int = 0) -> None:
        super().__init__()
        basis = GaussianBasis(np.linspace(-2.7, 2.7, basis_size))
        self.layer = TTDensityLayer([basis_size] * 2, [1, rank, 1], [basis] * 2, AffineTransform(2))
        rng, count = np.random.default_rng(seed), self.layer.input_requirement()
        blob = np.exp(-0.2 * basis.knots**2)[:, None] * (
            np.eye(1, rank) + 0.05 * rng.normal(size=(2, basis_size, rank))
        )
        start = np.concatenate([blob[0].ravel(), blob[1].T.ravel(), AffineTransform(2).identity()])
        # Drawn here, since torch.nn.Linear would use the generator that all threads share.
        self.slopes, self.shifts, self.weights, self.biases = (
            torch.nn.Parameter(torch.tensor(values, dtype=torch.float32))
            for values in (
                rng.normal(size=hidden),
                np.linspace(-1, 1, hidden),
                np.zeros((hidden, count)),
                start,
            )
        )

    def emit(self, contexts: torch.Tensor) -> torch.Tensor:
        """The layer's parameters, (..., P), for contexts of shape (...)."""
        return torch.tanh(contexts[..., None] * self.slopes + self.shifts) @ self.weights + self.biases

    def forward(self, contexts: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        """log p(x | context); contexts (...) broadcast against points (..., 2)."""
        return self.layer.log_prob(self.emit(contexts), x)

    def logpdf(self, context: float, x: Data) -> Array:
        """The same for one context and NumPy rows."""
        with torch.no_grad():
            rows = self._tensor(query_rows(x, default_columns(2)))
            return self(self._tensor(np.array(context)), rows).double().cpu().numpy()

    def fit(self, contexts: Array, x: Array, steps: int = 80) -> Self:
        """Maximise the likelihood of points x, (B, m, 2), each group of m drawn under one of B contexts."""
        inputs, weights = (self._tensor(contexts)[:, None], self._tensor(x)), list(self.parameters())

        def objective(flat: Array) -> tuple[float, Array]:
            vector_to_parameters(self._tensor(flat), weights)
            with torch.enable_grad():
                loss = -self(*inputs).mean()
                return loss.item(), parameters_to_vector(
                    torch.autograd.grad(loss, weights)
                ).double().cpu().numpy()

        start = parameters_to_vector(weights).detach().double().cpu().numpy()
        path = [start, *(point for point, _ in islice(descend(objective, start), steps))]
        vector_to_parameters(self._tensor(path[-1]), weights)
        return self

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.tensor(np.ascontiguousarray(values), dtype=self.biases.dtype, device=self.biases.device)


def trained_network(seed: int = 0) -> ContextNetwork:
    """A network that has learnt `knothe.tt.family` from 6,000 samples."""
    contexts = np.linspace(*family.CONTEXT_RANGE, 30)
    return ContextNetwork(seed=seed).fit(contexts, family.sample(contexts, 200, seed))
