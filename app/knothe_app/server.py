"""What a served session does first."""

import gc
import os
import socket
import sys
import threading
import warnings
import webbrowser
from functools import cache
from pathlib import Path
from typing import Any

import panel as pn
from bokeh.server.util import bind_sockets
from panel.io import document as panel_document
from panel.io.resources import LOCAL_DIST
from panel.io.server import get_server
from threadpoolctl import threadpool_limits
from tornado.process import task_id

from knothe.data import Table
from knothe.experiment import Experiment
from knothe.experiment.sources import as_table
from knothe_app.dashboard import Dashboard


@cache
def prepare_process() -> None:
    """Visitors share the cores, so no fit may spread over them."""
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"  # for torch, which loads later
    threadpool_limits(1)
    # Each of a frame's many socket writes gives up the interpreter, and waits this long to get it back.
    sys.setswitchinterval(0.0005)
    # The browser's first message about a new page repeats that page's models, which does no harm.
    warnings.filterwarnings("ignore", "reference already known")
    send_every_queued_message()
    gc.set_threshold(50_000, 20, 20)  # a visit makes many objects that live on, and little garbage
    gc.freeze()  # a full collection of all that is imported would stall every visitor


def send_every_queued_message() -> None:
    """Before Panel 1.11, a write that ends clears the flag of a message queued meanwhile.

    That message then waits for the next one, so a last frame would leave the page busy for good.
    """
    dispatch = panel_document._dispatch_msgs

    async def flagged(doc: Any) -> None:
        panel_document._WRITE_BLOCK[doc] = True
        await dispatch(doc)

    panel_document._dispatch_msgs = flagged


def visit(table: Table | None = None) -> Dashboard:
    """The dashboard that this session's address asks for, opening on `table` if there is one."""
    prepare_process()
    # A socket may reach another process than the page did. Panel would then take its styles from a CDN.
    document: Any = pn.state.curdoc
    document.template_variables["dist_url"] = "/".join(filter(None, (pn.state.rel_path, LOCAL_DIST)))
    query = {key: values[-1].decode(errors="replace") for key, values in pn.state.session_args.items()}
    query.pop("bokeh-session-id", None)
    experiment = Experiment()
    if table and "target" not in query:
        experiment.use(table)
    return Dashboard(query, experiment)


def _is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")


def serve(file: Path | None, host: str, port: int, processes: int = 1, browser: bool = True) -> None:
    """Serve until interrupted."""
    if not host:
        raise ValueError("--host needs a name or an address. 0.0.0.0 means every network.")
    table = as_table(file) if file else None
    try:
        sockets, port = bind_sockets(host, port)  # finds a free port for 0
    except OSError as error:
        raise ValueError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port or --host."
        ) from error
    for each in sockets:
        each.close()
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    # On loopback only our own page may connect. A class may know this machine by any name.
    origins = [f"{each}:{port}" for each in ("localhost", name)] if _is_loopback(host) else ["*"]
    # The first visitor should not wait for imports, nor for the first picture.
    Dashboard().shown.live.settle()
    prepare_process()
    server = get_server(
        lambda: visit(table),
        port,
        host,
        origins,
        title="Knothe",
        location=False,
        num_procs=processes,
    )
    if not task_id():  # once, however many processes there are
        print(f"Knothe is at http://{name}:{port}/  (Ctrl+C stops it)", flush=True)
        if browser:
            local = name if _is_loopback(host) or name == host else "localhost"
            threading.Thread(target=webbrowser.open, args=[f"http://{local}:{port}/"], daemon=True).start()
    server.start()
    server.io_loop.start()
