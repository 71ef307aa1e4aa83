"""The Fit page in Chromium."""

from playwright.sync_api import expect

PLOTS = ("Data and density", "Displacement", "Reference space", "Training", "Gaussianity")


def pictures(tab):
    return {heading: tab.pixels(heading) for heading in PLOTS}


def changed(tab, before):
    return {heading for heading, pixels in pictures(tab).items() if pixels != before[heading]}


def test_the_first_screen_is_a_fitted_banana_that_follows_the_controls(visit):
    tab = visit()
    expect(tab.card("Verdict")).to_contain_text("Good fit")
    for heading in (*PLOTS, "Verdict"):
        expect(tab.card(heading)).to_be_in_viewport(ratio=1)
    entries, before = tab.page.evaluate("history.length"), pictures(tab)

    tab.slide("Order", 1)
    assert changed(tab, before) == set(PLOTS)
    expect(tab.card("Verdict")).not_to_contain_text("Good fit")

    tab.choose("Data", "Ring")
    tab.press("TT")
    tab.slide("Rank", 4)
    expect(tab.page).to_have_url(f"{tab.origin}?target=ring&model=tt&rank=4")
    assert tab.page.evaluate("history.length") == entries
    assert visit("?target=ring&model=tt&rank=4").plotted() == tab.plotted()
