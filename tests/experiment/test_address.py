"""Settings to an address and back."""

from urllib.parse import parse_qsl

import pytest

from knothe.experiment import Experiment
from knothe.experiment.address import experiment_entries, read_query, write_query


def opened(query):
    experiment = Experiment()
    return experiment, read_query(
        experiment_entries(experiment), dict(parse_qsl(query, keep_blank_values=True))
    )


@pytest.mark.parametrize(
    ("settings", "query"),
    [
        ({}, ""),
        ({"target": "ring", "family": "tt", "rank": 4}, "target=ring&model=tt&rank=4"),
        ({"family": "tt", "transforms": ["warp", "shear", "warp"]}, "model=tt&transforms=warp,shear,warp"),
        ({"target": "penguins"}, "target=penguins"),
        ({"target": "penguins", "order": 5}, "target=penguins&order=5"),
        ({"target": "chain", "dim": 3, "order": 2, "seed": 7}, "target=chain&dim=3&seed=7&order=2"),
        ({"robust": False, "optimizer": "BFGS", "n_samples": 50}, "samples=50&optimizer=BFGS&robust=0"),
        ({"target": "draw", "drawing": "AA_-zz"}, "target=draw&drawing=AA_-zz"),
    ],
)
def test_a_link_gives_the_same_plan(settings, query):
    original = Experiment(**settings)
    assert write_query(experiment_entries(original)) == query
    copy, notices = opened(query)
    assert (copy.plan, notices) == (original.plan, [])


@pytest.mark.parametrize(
    "bad",
    [
        "rank=0",
        "rank=2.5",
        "rank=",
        "rank=" + "9" * 5000,
        "samples=1e9",
        "model=<b>x</b>",
        "robust=perhaps",
        "transforms=warp,twist",
        "drawing=A",
        "drawing=" + "AB" * 601,
        "target=../../notes.csv",
    ],
    ids=lambda bad: bad[:24],
)
def test_a_bad_value_falls_back_alone_with_a_notice(bad):
    experiment, notices = opened(f"seed=3&{bad}&order=2")
    assert experiment.plan == Experiment(seed=3, order=2).plan
    assert len(notices) == 1
    assert notices[0].startswith(f"Ignored {bad[:12]}")
    assert len(notices[0]) < 250
