"""A density as a torch module whose parameters are an input, so that a network can emit them."""

from collections.abc import Sequence

import torch

from knothe.tt.basis import GaussianBasis
from knothe.tt.formula import LayerFormula
from knothe.tt.transforms import Transform


class TTDensityLayer(torch.nn.Module):
    """p(x) = p_ref(T(x)) |det J_T(x)|, where p_ref is a normalised tensor train of Gaussian bumps.

    With `form="born"`, p_ref = f^2 / Z for f = sum_i G_i phi_i. With `form="mixture"`, which is
    what torchTT computes, p_ref is proportional to sum_i G_i^2 phi_i. A parameter vector holds the
    cores, each as (R[k], N[k], R[k + 1]), and then the transform's parameters.

    >>> layer = TTDensityLayer([3], [1, 1], [GaussianBasis([-1.0, 0.0, 1.0])])
    >>> layer(torch.tensor([0.0, 1.0, 0.0]), torch.zeros(1, 1))  # 1 / sqrt(pi)
    tensor([0.5642])
    """

    knots: torch.Tensor
    widths: torch.Tensor

    def __init__(
        self,
        N: Sequence[int],
        R: Sequence[int],
        basis: Sequence[GaussianBasis],
        transform: Transform | None = None,
        dtype: torch.dtype = torch.float32,
        form: str = "born",
    ) -> None:
        super().__init__()
        self.formula = LayerFormula(N, R, basis, transform, form)
        if dtype not in (torch.float32, torch.float64):
            raise ValueError(f"dtype must be torch.float32 or torch.float64, got {dtype}.")
        self.N, self.R, self.transform, self.form = list(N), list(R), transform, form
        self.register_buffer("knots", torch.tensor(self.formula.knots, dtype=dtype))
        self.register_buffer("widths", torch.tensor(self.formula.widths, dtype=dtype))

    def extra_repr(self) -> str:
        return f"N={self.N}, R={self.R}, transform={self.transform}, form={self.form!r}"

    def input_requirement(self) -> int:
        """The length P of a parameter vector."""
        return sum(self.formula.counts)

    def forward(self, tts: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        """The density at points x, shape (..., d), for parameters `tts`, shape (P,) or (..., P)."""
        return self.log_prob(tts, x).exp()

    def log_prob(self, tts: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        """The log density, which stays finite where the density underflows. Train on this."""
        dtype = torch.promote_types(torch.promote_types(tts.dtype, x.dtype), self.knots.dtype)
        distinct = _without_repeats(tts)
        if distinct.shape != tts.shape:
            batch = self.formula.batch_shape(tts, x)
            x = x.expand(*batch, -1)
        inputs = (distinct, x, self.knots, self.widths)
        return self.formula.log_density(*(tensor.to(dtype) for tensor in inputs))


def _without_repeats(params: torch.Tensor) -> torch.Tensor:
    """Undo `expand`, so that one vector is normalised once. Its gradient is the same."""
    if params.is_leaf and params.requires_grad and torch.is_grad_enabled():  # each row is owed its own
        return params
    return params[tuple(slice(None if stride else 1) for stride in params.stride()[:-1])]
