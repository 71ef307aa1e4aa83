"""Links to the Transforms, Compare and Lessons pages, with no browser."""

from urllib.parse import parse_qsl

import pytest

from knothe_app.dashboard import Dashboard


def opened(query):
    dashboard = Dashboard(dict(parse_qsl(query)))
    dashboard.shown.live.settle()
    return dashboard


@pytest.mark.parametrize(
    "query",
    [
        "page=transforms&preset=s-shape&core_rank=2&basis_1=4&signed=1&core_seed=7",
        "page=transforms&chain=none",
        "page=transforms&chain=poly_0_-1.5_0,affine_0_0_0_0_0&window=0,0.5,3",
        "page=compare&target=chain&dim=3&samples=200&y=2&b_model=map&b_order=1",
        "page=compare&samples=100&model=auto&view=sweep&over=rank",
        "page=lessons&lesson=overfitting&try_order=4&try_robust=1",
        "page=lessons&controls=0&lesson=conditioning&try_x1=1.5",
    ],
)
def test_a_link_is_read_in_full_and_written_back(query):
    dashboard = opened(query)
    assert (dashboard.shell.notice, dashboard.shown.live.screen.message) == ("", "")
    assert dashboard.shell.query == query


@pytest.mark.parametrize(
    "bad",
    [
        "chain=swirl",
        "chain=warp_1_2",
        "chain=warp_9_0_0_0",
        "chain=warp_nan_0_0_0",
        "chain=" + ",".join(["warp"] * 9),
        "window=0,0,0",
        "window=nan,0,1",
        "core_rank=10000",
        "basis_1=10000",
        "context=nan",
    ],
)
def test_a_bad_value_falls_back_alone(bad):
    dashboard = opened(f"page=transforms&form=mixture&{bad}")
    assert dashboard.shell.notice.startswith(f"Ignored {bad.partition('=')[0]}=")
    assert dashboard.shell.query == "page=transforms&form=mixture"


def test_a_lesson_leaves_the_other_pages_settings_alone():
    dashboard = opened("page=lessons&target=ring&lesson=rank")
    dashboard.page = "fit"
    assert dashboard.shell.query == "target=ring"
