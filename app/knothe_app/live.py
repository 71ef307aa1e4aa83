"""How pictures get from background threads to the browser.

Workers only fill mailboxes. A periodic callback, which runs while there is work, writes the newest
frames to the page. The browser acknowledges what it has painted, and is never sent more than it can.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol
from weakref import WeakSet

import panel as pn
import param
from panel.custom import Child

from knothe.experiment import Failure, Request, Worker
from knothe_app.components.base import Component, one_message, script, styles

# Milliseconds between looks, until so many seconds after a change. Most answers come at once.
PERIODS = ((6, 0.1), (20, 0.6), (80, math.inf))
CROWDED_MS = 5  # at least, for each clock that is running
MAX_UNPAINTED = 3

_RUNNING: WeakSet["Live"] = WeakSet()


class Picture(Protocol):
    """Anything that shows the result of a request."""

    slow: bool  # computed apart from the others, which never wait for it

    def wants(self) -> Request | None:
        """What it should show now. None leaves it as it is."""

    def paint(self, frame: Any) -> None: ...


class Source(Protocol):
    """Background work that the pictures depend on, such as an `Experiment`."""

    @property
    def error(self) -> str: ...

    def poll(self) -> bool:
        """Publish what is new, and say whether more is to come."""

    def stop(self) -> None: ...


def _computed(requests: dict[Picture, Request]) -> Iterator[dict[Picture, Any]]:
    def attempt(request: Request) -> Any:
        try:
            return request.compute()
        except Exception as error:
            return Failure.of(error)

    yield {picture: attempt(request) for picture, request in requests.items()}


class Screen(Component):
    """The root of a live view."""

    content = Child()
    message = param.String(doc="A failure, in plain words.")
    busy = param.Boolean(True)
    sent = param.Integer(doc="How many frames were sent. The browser answers each with its number.")

    _esm = script("screen")
    _stylesheets = styles("screen")


class Live:
    """Shows `content`, and keeps `pictures` up to date with any change to the `watched` objects.

    `pictures` may be a function. `before` runs ahead of each frame, once the last one has been
    computed, and returns True to be called again: that is how an animation advances.
    """

    def __init__(
        self,
        content: Any,
        pictures: Sequence[Picture] | Callable[[], Sequence[Picture]],
        watched: Sequence[param.Parameterized] = (),
        sources: Sequence[Source] = (),
        before: Callable[[], bool] = bool,
    ) -> None:
        self.screen = Screen(content=content)
        self.screen.on_msg(self._acknowledged)
        self._pictures, self._sources, self._before = pictures, sources, before
        self._workers: dict[bool, Worker[dict[Picture, Any]]] = {False: Worker(), True: Worker()}
        self._asked: dict[Picture, Request] = {}
        self._failures: dict[Picture, str] = {}
        self._painted, self._advancing, self._stirred = 0, False, 0.0
        self._clock = pn.io.PeriodicCallback(callback=self._tick, log=False, background=True)
        self._session: Any = pn.state.curdoc.session_context if pn.state.curdoc else None
        for owner in watched:
            owner.param.watch(self.wake, list(owner.param))
        if self._session:
            pn.state.on_session_destroyed(lambda _: self.stop())

    def widget(self, height: int = 660) -> Screen:
        """The screen for a notebook. It is painted first, so that a saved notebook keeps the picture."""
        if not pn.extension._loaded and not self._session:
            pn.extension(inline=True)  # inline works offline
        # A cell is narrower than the window, so the type is smaller.
        sizes = {"--knothe-height": f"{height}px", "--knothe-size": "clamp(11px, .8vw, 13px)"}
        self.screen.param.update(styles=sizes, sizing_mode="stretch_width")
        if not self._session:
            self.settle(timeout=3)
        return self.screen

    def wake(self, *_: Any) -> None:
        """Something may have changed."""
        self._stirred = time.monotonic()
        self._run_clock()

    def stop(self) -> None:
        """End all background work. The next change, or `advance`, takes it up again."""
        self._stop_clock()
        for source in self._sources:
            source.stop()
        for worker in self._workers.values():
            worker.cancel()
        self._asked.clear()

    def settle(self, timeout: float | None = None) -> None:
        """Block until the pictures are up to date, for use without a browser."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self.advance() and time.monotonic() < deadline:
            time.sleep(0.005)

    def advance(self) -> bool:
        """Paint what is ready, ask for what is missing, and say whether there is more to do."""
        self._advancing = True
        try:
            pending = self._poll()
            frames: dict[Picture, Any] = {}
            for worker in self._workers.values():
                taken = worker.take()
                frames |= taken if isinstance(taken, dict) else {}
            playing = self._workers[False].busy or self._before()
            pictures = self._pictures() if callable(self._pictures) else self._pictures
            for slow, worker in self._workers.items():
                if not worker.busy:
                    frames |= self._ask(worker, [picture for picture in pictures if picture.slow == slow])
            busy = pending or playing or any(worker.busy for worker in self._workers.values())
            self._paint(frames, pictures, busy)
            return busy
        finally:
            self._advancing = False

    def _ask(self, worker: Worker[dict[Picture, Any]], pictures: list[Picture]) -> dict[Picture, Any]:
        """Start on the pictures that are out of date. Return the frames that were cached."""
        wanted = {picture: picture.wants() for picture in pictures}
        stale = {p: request for p, request in wanted.items() if request and request != self._asked.get(p)}
        self._asked |= stale
        cached = {picture: request.cached() for picture, request in stale.items()}
        if all(frame is not None for frame in cached.values()):
            return cached
        worker.start(_computed(stale))
        return {}

    def _paint(self, frames: dict[Picture, Any], pictures: Sequence[Picture], busy: bool) -> None:
        for picture, frame in frames.items():
            self._failures[picture] = frame.message if isinstance(frame, Failure) else ""
            if not isinstance(frame, Failure):
                picture.paint(frame)
        problems = [source.error for source in self._sources] + [self._failures.get(p) for p in pictures]
        message = next(filter(None, problems), "")
        self.screen.param.update(busy=busy, message=message, sent=self.screen.sent + bool(frames))

    def _run_clock(self) -> None:
        if self._advancing or not self.screen._models:
            return
        quiet = time.monotonic() - self._stirred
        _RUNNING.add(self)
        period = next(period for period, until in PERIODS if quiet < until)
        # Looking costs time too, and a busy server must not spend it all on that.
        self._clock.period = max(period, CROWDED_MS * len(_RUNNING))
        if not self._clock.running:
            self._clock.start()

    def _stop_clock(self) -> None:
        _RUNNING.discard(self)
        self._clock.stop()

    def _tick(self) -> None:
        if self._session and not self._session.session.connection_count:
            self.stop()  # Bokeh keeps the session of a closed tab for half a minute
            return
        with one_message():
            # A hidden or slow tab gets no more frames until it answers, which starts the clock again.
            busy = self.advance() if self.screen.sent - self._painted < MAX_UNPAINTED else self._poll()
        pn.io.push_notebook(self.screen)
        if busy:
            self._run_clock()
        else:
            self._stop_clock()

    def _poll(self) -> bool:
        return any([source.poll() for source in self._sources])  # noqa: C419 - none may be skipped

    def _acknowledged(self, event: Any) -> None:
        self._painted = max(self._painted, int(event.data))
        # A message is many small writes, which TCP would hold back for 40 ms.
        for connection in self._session.session._subscribed_connections if self._session else ():
            connection._socket.set_nodelay(True)
        self._run_clock()
