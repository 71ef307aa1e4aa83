"""The pages. A new one is a `Page` in this folder and an entry in this table."""

from knothe_app.pages.fit import FitPage
from knothe_app.pages.page import Page

PAGES: dict[str, type[Page]] = {
    "fit": FitPage,
}
