"""The two ways to start a server, and what it does when a visitor leaves."""

import socket
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from bokeh.util.token import generate_jwt_token, generate_session_id
from playwright.sync_api import expect

from app.browser import Visitor, running, served
from knothe_app.launcher import main
from oracles import banana, normals

SCRIPT = Path(__file__).parents[2] / "app" / "dashboard.py"


def listening(process):
    return {each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_knothe_opens_a_file_on_loopback_in_several_processes(visit, tmp_path):
    np.savetxt(tmp_path / "mine.csv", banana(normals(200)), delimiter=",", header="up,down", comments="")
    with served(str(tmp_path / "mine.csv"), "--processes", "2") as (address, process):
        tab = visit("?view=data", origin=address)
        expect(tab.card("Preview")).to_contain_text("mine.csv: 200 rows")
        expect(tab.page.get_by_text("160 rows to fit")).to_be_visible()
        assert len(process.children()) == 2
        assert listening(process).union(*map(listening, process.children())) == {"127.0.0.1"}
        tab.close()


def test_a_socket_that_reaches_another_process_asks_for_nothing_outside(browser, server):
    tab, token = Visitor(browser, server), generate_jwt_token(generate_session_id())  # an unknown session
    tab.page.add_init_script(
        f"WebSocket = class extends WebSocket {{constructor(url) {{super(url, ['bokeh', '{token}'])}}}}"
    )
    tab.open().go_to("Lessons")
    tab.close()
    assert tab.problems == []


def test_panel_serve_works_and_a_closed_tabs_fit_stops(browser):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    origin = f"http://localhost:{port}/"
    # Bokeh would end the session of a closed tab only after these ten minutes.
    options = ["--address", "127.0.0.1", "--port", str(port), "--unused-session-lifetime", "600000"]
    with running("-m", "panel", "serve", str(SCRIPT), *options) as process:
        eventually(lambda: listening(process))
        tab = Visitor(browser, origin)
        # Hundreds of steps, on many rows: minutes of work.
        tab.page.goto(f"{origin}dashboard?target=spirals&samples=200000&order=10&optimizer=L-BFGS-B&robust=0")
        expect(tab.card("Verdict")).to_contain_text("Training", timeout=60_000)
        assert process.cpu_percent(0.3) > 5
        tab.close()
        eventually(lambda: process.cpu_percent(0.5) < 5, seconds=20)
    assert tab.problems == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv"),
        (["--port", "70000"], "--port takes"),
        (["--host", ""], "--host needs"),
    ],
)
def test_a_bad_command_line_gets_one_plain_line(arguments, cause, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([*arguments, "--no-browser"])
    assert stopped.value.code
    assert cause in capsys.readouterr().err


def test_a_taken_port_is_reported(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit):
        main(["--no-browser", "--port", str(taken.getsockname()[1])])
    assert "--port" in capsys.readouterr().err
