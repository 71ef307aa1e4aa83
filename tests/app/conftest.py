import pytest
from playwright.sync_api import expect, sync_playwright

from app.browser import PATIENCE_MS, PROJECTOR, Visitor, launch_chromium, served

expect.set_options(timeout=PATIENCE_MS / 4)


@pytest.fixture(scope="session")
def server_log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "errors.log"


@pytest.fixture(scope="session")
def server(server_log):
    """The address of one server that all browser tests share."""
    with server_log.open("w") as log, served(stderr=log) as (address, _):
        yield address


@pytest.fixture(scope="module")  # Playwright runs an event loop, which other modules' tests must not meet
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def visit(browser, server, server_log):
    """`visit("?target=ring")` opens a tab. A console error, an outside request or a server error fails."""
    visitors, logged = [], len(server_log.read_text())

    def open_tab(query="", origin=server, viewport=PROJECTOR):
        visitors.append(Visitor(browser, origin, viewport))
        return visitors[-1].open(query)

    yield open_tab
    for visitor in visitors:
        visitor.close()
    assert [problem for visitor in visitors for problem in visitor.problems] == []
    assert "Traceback" not in server_log.read_text()[logged:]
