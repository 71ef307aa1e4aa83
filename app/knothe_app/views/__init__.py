"""Views of an experiment. Each is a tab of the Fit page, and a notebook widget on its own."""

from knothe_app.views.overview import Overview
from knothe_app.views.view import View

VIEWS: dict[str, type[View]] = {
    "overview": Overview,
}
