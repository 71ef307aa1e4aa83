"""The Fit page in Chromium."""

import re

from playwright.sync_api import expect

PLOTS = ("Data and density", "Displacement", "Reference space", "Training", "Gaussianity")


def pictures(tab):
    return {heading: tab.plotted(heading) for heading in PLOTS}


def changed(tab, before):
    return {heading for heading, numbers in pictures(tab).items() if numbers != before[heading]}


def test_the_first_screen_is_a_fitted_banana_that_follows_the_controls(visit):
    tab = visit()
    expect(tab.card("Verdict")).to_contain_text("Good fit")
    for heading in (*PLOTS, "Verdict"):
        expect(tab.card(heading)).to_be_in_viewport(ratio=1)
    entries, before = tab.page.evaluate("history.length"), pictures(tab)

    painted = {tab.pixels(heading) for heading in PLOTS}
    tab.slide("Order", 1)
    assert changed(tab, before) == set(PLOTS)
    assert len(painted | {tab.pixels(heading) for heading in PLOTS}) == 10
    expect(tab.card("Verdict")).not_to_contain_text("Good fit")

    tab.choose("Data", "Ring")
    tab.press("TT")
    tab.slide("Rank", 4)
    expect(tab.page).to_have_url(f"{tab.origin}?target=ring&model=tt&rank=4")
    assert tab.page.evaluate("history.length") == entries
    assert pictures(visit("?target=ring&model=tt&rank=4")) == pictures(tab)


def test_a_run_can_be_stepped_played_and_morphed_by_keyboard(visit):
    tab = visit("?target=moons")
    step, end = tab.control("Step"), pictures(tab)
    last = step.input_value()

    with tab.repainting():
        step.press("Home")
    assert changed(tab, end) == set(PLOTS)
    with tab.repainting():
        tab.button("Next step").press("Enter")
    expect(tab.card("Training")).to_contain_text(f"Step 1 of {last}")
    tab.control("Speed").select_option("3×")
    tab.press("Play training")
    expect(step).to_have_value(last)
    assert changed(tab, end) == set()

    with tab.repainting():
        tab.control("Morph").press("End")
    assert changed(tab, end) == {"Displacement"}
    shown = {tab.pixels(PLOTS[0])}
    for option in ("True", "Difference", "New samples"):
        tab.choose("Density shown", option)
        shown.add(tab.pixels(PLOTS[0]))
    assert len(shown) == 4

    before = pictures(tab)
    tab.drag(tab.card("Reference space"), (0.5, 0.4), (0.8, 0.7))
    assert changed(tab, before) == set(PLOTS[:3])


def test_drawing_conditioning_and_looking_inside(visit):
    tab = visit("?view=conditional&target=draw&model=tt")
    curve = tab.card("Conditional density")
    tab.button("Clear").click()
    expect(tab.message()).to_contain_text("Draw a shape")
    with tab.repainting():
        tab.drag(tab.control("Drawing"), (0.2, 0.2), (0.8, 0.8))
    expect(tab.message()).to_be_hidden()
    expect(tab.page).to_have_url(re.compile(r"drawing=\w{40}"))

    with tab.repainting():
        tab.drag(tab.card("Hold one column fixed"), (0.6, 0.5), (0.3, 0.5))
    expect(curve).to_contain_text("Exact conditional: x2 given x1 = -")
    tab.choose("Transforms", "Affine")
    expect(curve).to_contain_text("Normalised slice")

    tab.press("Inside")
    for heading in ("Component", "Slope", "Basis", "Core 2", "Singular values 1"):
        expect(tab.card(heading).locator("canvas").first).to_be_in_viewport()
    tab.press("Map")
    expect(tab.card("Coefficients 2")).to_be_visible()
    expect(tab.card("Formulas")).to_contain_text("softplus")

    tab.choose("Data", "Palmer penguins")
    tab.press("Pairs")
    expect(tab.card("Each coordinate")).to_contain_text("body_mass_g")
    tab.press("Overview")
    tab.choose("Up", "body_mass_g")
    expect(tab.card("Data and density")).to_contain_text("marginal")
    expect(tab.card("Displacement")).to_contain_text("slice")


def test_a_link_for_a_class(visit):
    tab = visit("?target=ring&order=<b>99</b>&controls=0&present=1", viewport={"width": 420, "height": 800})
    expect(tab.page.get_by_role("status").filter(has_text="Ignored order=<b>99</b>")).to_be_visible()
    tab.button("Dismiss").click()
    expect(tab.control("Order")).to_be_hidden()
    for heading in PLOTS:
        box = tab.card(heading).bounding_box()
        assert box["x"] >= 0 and 300 < box["width"] <= 420 - box["x"]

    light = tab.pixels("Data and density")
    tab.button("Dark").click()
    expect(tab.page).to_have_url(f"{tab.origin}?target=ring&controls=0&dark=1&present=1")
    assert tab.pixels("Data and density") != light


def test_a_shared_link_keeps_the_step_and_the_line(visit):
    tab = visit("?target=ring&view=conditional")
    tab.slide("Step", 2)
    tab.slide("Line", 0.3)
    tab.button("Share").click()
    tab.control("Hide the controls").check()
    expect(tab.control("Link")).to_have_value(re.compile(r"line=0.3&step=2&controls=0$"))
    student = visit(tab.control("Link").input_value().removeprefix(tab.origin))
    assert student.plotted("Conditional density") == tab.plotted("Conditional density")
    expect(student.control("Order")).to_be_hidden()
    tab.page.keyboard.press("Escape")
    expect(tab.control("Link")).to_be_hidden()
    tab.slide("Order", 6)
    expect(tab.page).to_have_url(f"{tab.origin}?target=ring&order=6&view=conditional&line=0.3")
