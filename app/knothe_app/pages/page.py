"""What the shell needs of a page."""

from collections.abc import Mapping
from typing import Any

import panel as pn
import param

from knothe.experiment import Experiment
from knothe.experiment.address import Entry
from knothe_app.live import Live


class Page(pn.viewable.Viewer):
    """Built when it is first opened. A subclass sets `live`, and may put its settings in the `address`."""

    controls = param.Boolean(True, doc="Whether the settings are shown. A link can hide them.")

    live: Live

    def __init__(self, experiment: Experiment | None = None, **params: Any) -> None:
        super().__init__(**params)
        self.experiment = experiment or Experiment()  # one for each visitor, shared by that visitor's pages

    def address(self) -> Mapping[str, Entry]:
        """The page's own parameters in the address, by key. The experiment's are always there."""
        return {}

    def __panel__(self) -> Any:
        return self.live.widget()
