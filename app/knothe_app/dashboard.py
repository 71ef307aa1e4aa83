"""One visitor's dashboard: the shell, its pages and the address."""

from collections.abc import Mapping
from typing import Any

import panel as pn
import param

from knothe.experiment import Experiment
from knothe.experiment.address import Entry, experiment_entries, read_query, write_query
from knothe_app.components import Box, Controls
from knothe_app.components.shell import Shell
from knothe_app.pages import PAGES, Page


class Dashboard(pn.viewable.Viewer):
    page: Any = param.Selector(objects={key.capitalize(): key for key in PAGES}, label="Page")
    controls = param.Boolean(True)

    def __init__(self, query: Mapping[str, str] | None = None, experiment: Experiment | None = None) -> None:
        super().__init__()
        query, self.experiment = query or {}, experiment or Experiment()
        self._pages: dict[str, Page] = {}
        self.shell = Shell(
            page=Box(kind="cell"), navigation=Controls(self, ["page"], {"page": "tabs"}, kind="bar")
        )
        notices = read_query(self._own_entries(), query)
        notices += read_query(self.shown.address(), query)
        known = {*self._own_entries(), *self.shown.address()}
        notices += [
            f"Ignored {key[:40]} in the address: this page has no such setting."
            for key in query
            if key not in known
        ][:3]
        self.shell.notice = " ".join(notices)
        self._show()
        self.param.watch(self._show, ["page", "controls"])
        self.experiment.param.watch(
            self._write_address, [e.name for e in experiment_entries(self.experiment).values()]
        )
        self.shell.param.watch(self._write_address, ["dark", "present"])

    def __panel__(self) -> Shell:
        return self.shell

    @property
    def shown(self) -> Page:
        """The page in front, built when it is first asked for."""
        if self.page not in self._pages:
            page = self._pages[self.page] = PAGES[self.page](self.experiment)
            for entry in page.address().values():
                entry.owner.param.watch(self._write_address, entry.name)
        return self._pages[self.page]

    def _own_entries(self) -> dict[str, Entry]:
        return {
            "page": Entry(self, "page"),
            **experiment_entries(self.experiment),
            "controls": Entry(self, "controls"),
            "dark": Entry(self.shell, "dark"),
            "present": Entry(self.shell, "present"),
        }

    def _show(self, *_: Any) -> None:
        for page in list(self._pages.values()):
            if page is not self.shown:
                page.live.stop()
        self.shown.controls = self.controls
        self.shown.live.advance()  # the fit starts while the page loads
        self.shell.page.objects = [self.shown.live.screen]
        self._write_address()

    def _write_address(self, *_: Any) -> None:
        self.shell.query = write_query({**self._own_entries(), **self.shown.address()})
