"""Each rule keeps its tolerance on every row that its test lets through."""

import numpy as np
import pytest

from knothe.maps.factors import factors_of
from knothe.maps.rectifier import Integrand, Rectifier
from oracles import panel_rule


@pytest.mark.parametrize("sigma", [None, 30.0])
@pytest.mark.parametrize("order", [2, 3, 6])
def test_no_trusted_row_errs_by_more_than_the_tolerance(sigma, order):
    rng, count = np.random.default_rng(order), 2000
    rectifier = Rectifier(factors_of(order, sigma), 0.2, -8, 8, 16)
    width = rng.uniform(-1, 1, count) * rng.uniform(0, 6 if sigma else 2.5, count)
    integrand = Integrand(rectifier, rng.standard_normal((order, count)) * 10 ** rng.uniform(-1, 2, count))

    def mean_softplus(nodes, weights):
        return weights @ np.logaddexp(0, integrand.argument(nodes.reshape(-1, 1) * width))

    truth = mean_softplus(*panel_rule(np.linspace(0, 1, 31)))
    for tolerance in (1e-8, 1e-5):
        rules = {rectifier.quick_rule(spare, tolerance): tolerance for spare in (1, 3, 12)}
        for rule, allowed in (rules | {rectifier.piece_rule(tolerance): tolerance / 50}).items():
            rough = rule.rough(integrand.argument(rule.nodes * width), width)
            errors = np.delete(np.abs(mean_softplus(rule.nodes, rule.weights) - truth), rough)
            assert 0 < len(rough) < 0.9 * count
            assert errors.max() < allowed
