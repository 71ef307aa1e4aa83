"""The pages. A new one is a `Page` in this folder and an entry in this table."""

from knothe_app.pages.compare import ComparePage
from knothe_app.pages.fit import FitPage
from knothe_app.pages.lessons import LessonsPage
from knothe_app.pages.page import Page
from knothe_app.pages.transforms import TransformsPage

PAGES: dict[str, type[Page]] = {
    "fit": FitPage,
    "transforms": TransformsPage,
    "compare": ComparePage,
    "lessons": LessonsPage,
}
