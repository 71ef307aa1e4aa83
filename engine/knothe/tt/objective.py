"""What one round of training minimises: the loss plus a roughness penalty, in well-scaled coordinates."""

from itertools import accumulate

import numpy as np

from knothe.core.arrays import Array
from knothe.tt.cores import log_mass_and_gradient, schmidt_form
from knothe.tt.likelihood import Iterate, Likelihood

WEAK_BOND = 0.2  # singular values below this are not scaled up further, so that noise grows slowly
CHAIN_SCALE = 0.3


def roughness(cores: list[Array]) -> Array:
    """(d, N): about the squared second derivative of each orthonormal function, over that of these cores."""
    cores, spectra = schmidt_form(cores)
    quartic = np.arange(1.0, cores[0].shape[1] + 1) ** 4  # function i has about i half-waves
    energies = [((core * values) ** 2).sum(axis=(0, 2)) for core, values in zip(cores, spectra, strict=True)]
    return quartic / (np.array(energies) @ quartic)[:, None]


class Objective:
    """loss + log(Z' / Z) near an iterate, where Z' weights function i of axis k by 1 + penalty[k, i].

    To first order that is the penalty of Good and Gaskins, and it costs one more normaliser. The
    coordinates are scaled so that the objective curves about equally in all of them.
    """

    def __init__(self, centre: Iterate, likelihood: Likelihood, penalty: Array) -> None:
        cores, spectra = schmidt_form(centre.cores)
        self.likelihood, self.shapes = likelihood, [core.shape for core in cores]
        self.origin = Iterate(cores, centre.chain_params).flat()
        self.ends = [0, *accumulate(core.size for core in cores)]
        # For each axis, the factors that give Z and Z', shaped to multiply a core.
        self.factors = np.sqrt(1 + np.multiply.outer([0.0, 1.0], penalty)).swapaxes(0, 1)[:, :, None, :, None]
        scales = [
            np.broadcast_to(1 / (factors[1] * np.hypot(values, WEAK_BOND)), core.shape)
            for core, values, factors in zip(cores, spectra, self.factors, strict=True)
        ]
        self.scales = Iterate(scales, np.full(len(centre.chain_params), CHAIN_SCALE)).flat()
        self.latest_loss = np.nan  # without the penalty

    def point(self, x: Array) -> Iterate:
        flat = self.origin + self.scales * x
        cores = [flat[self.ends[k] : self.ends[k + 1]].reshape(shape) for k, shape in enumerate(self.shapes)]
        return Iterate(cores, flat[self.ends[-1] :].copy())

    def __call__(self, x: Array) -> tuple[float, Array]:
        at = self.point(x)
        both = [core * factors for core, factors in zip(at.cores, self.factors, strict=True)]
        (log_mass, log_weighted), pulls = log_mass_and_gradient(both)
        self.latest_loss, gradient, by_mass = self.likelihood.loss_and_gradient(at, log_mass)
        for grad, (plain, weighted), factors in zip(gradient.cores, pulls, self.factors, strict=True):
            grad += (by_mass - 1) * plain + factors[1] * weighted
        return self.latest_loss + log_weighted - log_mass, self.scales * gradient.flat()
