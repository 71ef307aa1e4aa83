"""The Transforms, Compare and Lessons pages in Chromium."""

import re

from playwright.sync_api import expect

from knothe.experiment.lessons import LESSONS


def test_the_workbench_follows_its_sliders_and_its_link(visit):
    tab = visit("?page=transforms")
    expect(tab.screen).to_contain_text("Integral of p, measured: 1.000")
    for heading in ("Density", "Displacement", "Reference density", "1. Affine", "2. Rank-1 shear"):
        expect(tab.card(heading)).to_be_in_viewport(ratio=1)
    before = {heading: tab.pixels(heading) for heading in ("Density", "Displacement", "Reference density")}

    tab.slide("angle 1-2", 1.2)
    assert {heading for heading in before if tab.pixels(heading) != before[heading]} == {
        "Density",
        "Displacement",
    }

    tab.choose("Add", "Sinh-arcsinh warp")
    with tab.repainting():
        tab.card("3. Sinh-arcsinh warp").get_by_label("Move earlier").click()
    with tab.repainting():
        tab.card("3. Rank-1 shear").get_by_label("Remove").click()
    tab.press("Mixture")
    tab.slide("skew b1", 0.3)
    expect(tab.page).to_have_url(
        re.compile(r"chain=affine_1\.2_0_0_0_0,warp_0_0_0\.3_0&form=mixture&window=")
    )
    assert visit(tab.page.url.removeprefix(tab.origin)).plotted("Density") == tab.plotted("Density")

    tab.press("Network")
    before = tab.pixels("The network's density")
    tab.slide("Context", -1)
    assert tab.pixels("The network's density") != before


def test_two_models_are_compared_and_a_click_opens_a_result_of_the_sweep(visit):
    tab = visit("?page=compare&target=ring&samples=500&order=2")
    expect(tab.card("Head to head")).to_contain_text("B fits better")
    first, second = tab.pixels("Model A"), tab.pixels("Model B")
    tab.slide("Rank", 1)
    assert (tab.pixels("Model A") == first, tab.pixels("Model B") == second) == (True, False)
    expect(tab.page).to_have_url(re.compile("&b_rank=1$"))

    tab.choose("Data", "Banana")
    expect(tab.card("Head to head")).to_contain_text("A fits better")

    tab.press("Sweep")
    expect(tab.card("Loss against size")).to_contain_text("Lowest: order")
    plot = tab.card("Loss against size").locator(".plot > *")
    place_of_first_dot = """(el) => {
        const {frame, model} = [...Bokeh.index.all_views()].find((view) => view.el === el)
        const {x, y} = model.renderers.find(({glyph}) => glyph.type == "Text").data_source.data
        return {x: frame.x_scale.compute(x[0]), y: frame.y_scale.compute(y[0])}
    }"""
    with tab.repainting():
        plot.click(position=plot.evaluate(place_of_first_dot))
    expect(tab.card("The open model")).to_contain_text("Map, order 1.")

    tab.press("Rank and basis size of a TT")
    tab.choose("Open", "Rank 2, basis 7")
    tab.go_to("Fit")
    expect(tab.card("Verdict")).to_contain_text("Parameters28")


def test_every_lesson_draws_its_plots_and_has_an_address(visit):
    tab = visit("?page=lessons")
    for place, (key, lesson) in enumerate(LESSONS.items()):
        if place:
            tab.press("Next lesson")
            expect(tab.page).to_have_url(f"{tab.origin}?page=lessons&lesson={key}")
        expect(tab.page.get_by_text(lesson.outcome)).to_be_in_viewport(ratio=1)
        expect(tab.page.get_by_role("region")).to_have_count(len(lesson.pictures))
        expect(tab.message()).to_be_hidden()
        if key == "conditioning":
            with tab.repainting():
                tab.drag(tab.card("Hold x1 fixed"), (0.55, 0.5), (0.99, 0.5))
            expect(tab.card("Conditional density")).to_contain_text("given x1 = 2.5.")

    expect(tab.card("Verdict")).to_contain_text("Poor fit")
    tab.choose("Transforms", "Rank-1 shear")
    expect(tab.card("Verdict")).to_contain_text("Good fit")
    tab.press("Start over")
    expect(tab.card("Verdict")).to_contain_text("Poor fit")
