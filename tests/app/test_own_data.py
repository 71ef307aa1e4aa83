"""A file in and results out, in Chromium."""

import csv
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import knothe
from oracles import banana, normals

NAMES = ["<b>x</b>", "$$x$$", "=1+1", "a\"b'c"]
FILE = "<img src=x>.csv"


def awkward_file():
    """Padded with text to need several pieces on its way up."""
    rows = np.hstack([banana(normals(300)), np.exp(normals(300, seed=1))]).tolist()
    text = io.StringIO()
    csv.writer(text).writerows(
        [[*NAMES, "remark"], *([*row, f"no {k}" + "!" * 9000] for k, row in enumerate(rows))]
    )
    return text.getvalue().encode()


def downloaded(tab, button):
    with tab.page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def axis_labels(tab):
    return tab.page.evaluate(
        """() => [...Bokeh.documents[0].all_models]
            .filter((model) => model.axis_label).map(({axis_label}) => [axis_label.type, axis_label.text])"""
    )


def test_a_file_is_fitted_by_both_models_and_the_results_are_taken_away(visit):
    tab = visit()
    seen = [tab.pixels("Data and density")]
    tab.upload(FILE, awkward_file())
    expect(tab.page.get_by_text("Left out 'remark'")).to_be_visible()
    for family in ("TT", "Map"):
        tab.press(family)
        seen.append(tab.pixels("Data and density"))
    assert len(set(seen)) == 3
    assert ["PlainText", "$$x$$"] in axis_labels(tab)
    assert "drawing" not in tab.page.url and "data" not in tab.page.url

    tab.page.locator("input[type=file]").set_input_files({"name": "empty.csv", "mimeType": "", "buffer": b""})
    expect(tab.message()).to_contain_text("empty")
    assert tab.pixels("Data and density") == seen[-1]

    picture = downloaded(tab, tab.card("Data and density").get_by_title("Save as an image"))
    assert len(Image.open(io.BytesIO(picture)).getcolors(10**6)) > 500

    tab.button("Data").click()
    expect(tab.card("Preview")).to_contain_text(f"{FILE}: 300 rows, 5 columns.")
    expect(tab.card("Preview").locator("th")).to_have_text([*NAMES, "remark"])
    tab.control("Fit =1+1").uncheck()
    expect(tab.control("Lower bound of =1+1")).to_have_count(0)
    tab.button("Move $$x$$ up").click()
    expect(tab.button("Move $$x$$ up")).to_be_disabled()
    tab.control(f"Lower bound of {NAMES[3]}").fill("0")
    tab.page.keyboard.press("Tab")

    tab.button("Export").click()
    expect(tab.card("Script")).to_contain_text("BoundedModel")
    model = knothe.load(downloaded(tab, tab.button("Download model")))
    assert model.columns == (NAMES[1], NAMES[0], NAMES[3])
    assert repr(FILE) in downloaded(tab, tab.button("Download script")).decode()

    tab.control(f"Hold {NAMES[3]} at").fill("1")
    tab.button("Download samples").click()
    expect(tab.card("New samples")).to_contain_text("to the top")
    tab.control(f"Hold {NAMES[3]} at").fill("")
    tab.control("Hold $$x$$ at").fill("0.5")
    samples = knothe.read_samples(downloaded(tab, tab.button("Download samples")), model.columns).values
    assert np.array_equal(samples, model.conditional_sample(10_000, [0], [0.5], random_state=0))
    assert samples[:, 2].min() > 0
    expect(tab.page.locator("b, img")).to_have_count(0)

    stranger = visit("?target=data&view=data")
    expect(stranger.message()).to_contain_text("Upload a file")
    expect(stranger.page.get_by_text("$$x$$")).to_have_count(0)


def test_a_refusal_goes_away_once_a_download_succeeds(visit):
    tab = visit("?target=chain&view=export")
    for rows, refused in (("1000000", True), ("10", False)):
        tab.control("Rows").fill(rows)
        tab.control("Rows").blur()
        tab.press("Download samples")
        expect(tab.card("New samples").get_by_text("the number of samples")).to_have_count(int(refused))
