"""The widget in a real JupyterLab, offline."""

from playwright.sync_api import expect

from app.jupyterlab_driver import jupyterlab

SHOW = """\
import knothe
from knothe.data import TARGETS
from knothe_app import explore
rows = TARGETS["banana"].sample(500)
widget = explore(rows, family="map", order=3)
widget"""
READ = "print('order', widget.experiment.order, 'with', widget.experiment.model.n_parameters, 'parameters')"
SET = "widget.experiment.order = 2"
GIVE = "widget.experiment.model = knothe.TriangularMap(rows, knothe.MapParams.robust(4)).train()"


def test_controls_settings_and_models_pass_both_ways(browser, tmp_path):
    with jupyterlab(browser, tmp_path, [SHOW, READ, SET, GIVE]) as tab:
        tab.run(0)
        tab.idle()
        verdict, before = tab.card("Verdict"), tab.pixels("Data and density")
        expect(verdict).to_contain_text("Parameters14")

        tab.slide("Order", 1)
        assert tab.pixels("Data and density") != before
        expect(tab.run(1)).to_contain_text("order 1 with 5 parameters")

        before = tab.pixels("Data and density")
        with tab.repainting():
            tab.run(2)
        expect(tab.control("Order")).to_have_value("2")
        expect(verdict).to_contain_text("Parameters9")
        assert tab.pixels("Data and density") != before

        with tab.repainting():
            tab.run(3)
        expect(verdict).to_contain_text("Parameters20")
        assert tab.problems == []
