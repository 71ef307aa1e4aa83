"""Views of an experiment. Each is a tab of the Fit page, and a notebook widget on its own."""

from knothe_app.views.conditional import Conditional
from knothe_app.views.data import Data
from knothe_app.views.export import Export
from knothe_app.views.inside import Inside
from knothe_app.views.overview import Overview
from knothe_app.views.pairs import Pairs
from knothe_app.views.view import View

VIEWS: dict[str, type[View]] = {
    "overview": Overview,
    "conditional": Conditional,
    "inside": Inside,
    "pairs": Pairs,
    "data": Data,
    "export": Export,
}
