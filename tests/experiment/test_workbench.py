"""The workbench's settings and frames, and the network's."""

import numpy as np
import pytest

from knothe.experiment import deep
from knothe.experiment.frames.workbench import ARROWS, field_frame, integral_line, lattice, pullback_frame
from knothe.experiment.limits import MAX_CHAIN
from knothe.experiment.workbench import PRESET_CHAINS, Bench
from knothe.tt import TRANSFORMS
from knothe.tt.workbench import Link


@pytest.mark.parametrize("preset", PRESET_CHAINS)
def test_a_preset_is_in_view_and_integrates_to_one(preset):
    bench = Bench(preset=preset)
    frame = pullback_frame(bench.workbench, bench.window)
    in_view = bench.workbench.pdf(lattice(frame.x, frame.y, 200)).mean() * 4 * bench.window[2] ** 2
    assert 0.97 < in_view < 1.001
    assert float(integral_line(bench.workbench).split()[-1]) == pytest.approx(1, abs=0.002)


def test_the_bananas_arrows_follow_its_formula():
    bench = Bench(preset="banana")  # T(x) - x = (x2^2, 0)
    layer = field_frame(bench.workbench, bench.window).layers["arrows"]
    (x, y), tips = np.moveaxis(np.array([layer["x"], layer["y"]]).reshape(2, ARROWS**2, -1), 2, 0)[:2]
    assert tips[1] == pytest.approx(y, abs=1e-6)
    lengths = (tips[0] - x)[np.argsort(y**2)]
    assert lengths.min() >= 0 and np.diff(lengths).min() > -1e-6 and lengths[-1] > 10 * lengths[0]


def test_the_axes_hold_still_under_a_slider_until_asked_to_move():
    bench = Bench(preset="affine")
    window, knobs = bench.window, bench.knobs[0]
    knobs.value_3 = -2
    assert (bench.window, bench.knobs, bench.preset) == (window, [knobs], "own")
    frame = pullback_frame(bench.workbench, bench.window)
    assert "left the picture" in frame.caption
    assert frame.layers["density"]["image"].max() < 135
    bench.recentre = True
    assert "left the picture" not in pullback_frame(bench.workbench, bench.window).caption


def test_transforms_of_one_kind_keep_their_own_values():
    first, second = Link("warp", (0.1, 0, 0, 0)), Link("warp", (0.2, 0, 0, 0))
    bench = Bench(chain=(first, second))
    bench.knobs[1].earlier = True
    assert bench.chain == (second, first)
    gone = bench.knobs[0]
    gone.remove = True
    gone.remove = True
    assert bench.chain == (first,)
    bench.knobs[0].reset = True
    assert bench.chain == (Link("warp"),)
    assert Bench().chain == PRESET_CHAINS["tilted-banana"]


def test_a_chain_has_a_greatest_length():
    bench = Bench(chain=(Link("warp"),) * MAX_CHAIN)
    with pytest.raises(ValueError, match="at most 8 transforms"):
        bench.add = "shear"
    assert (len(bench.chain), bench.add) == (MAX_CHAIN, "")


@pytest.mark.parametrize("seed", range(12))
def test_sliders_at_their_ends_still_give_pictures(seed):
    rng = np.random.default_rng(seed)
    links = [Link(name) for name in rng.choice(list(TRANSFORMS), rng.integers(1, MAX_CHAIN + 1))]
    ends = [tuple(rng.choice([each.low, each.high]) for each in link.parameters) for link in links]
    bench = Bench(chain=tuple(Link(link.name, values) for link, values in zip(links, ends, strict=True)))
    for make in (field_frame, pullback_frame):
        frame = make(bench.workbench, bench.window)
        assert np.isfinite([frame.x.low, frame.y.high]).all() and frame.x.low < frame.x.high
    line = integral_line(bench.workbench)
    assert "too thin" in line or float(line.split()[-1]) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("context", [-1, 0.3, 1])
def test_the_networks_picture_is_close_to_the_true_one(context):
    made, true = (
        make(deep.Context(context)).layers["density"]["image"].astype(int)
        for make in (deep.emitted_frame, deep.truth_frame)
    )
    assert np.corrcoef(made.ravel(), true.ravel())[0, 1] > 0.98
    numbers = deep.numbers_frame(deep.Context(context)).layers
    assert (len(numbers["cores"]["y"]), len(numbers["transform"]["y"])) == (40, 5)
