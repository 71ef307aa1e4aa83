"""Background work whose newest result waits in a one-slot mailbox."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Result = TypeVar("Result")

QUICK_SECONDS = 0.6  # of CPU time
MAX_THREADS = 2  # of one worker: the newest job need not wait for a cancelled one to end its step


class Lane:
    """Lets `slots` threads work at a time, first come first served.

    One that has held its slot for `patience` seconds no longer keeps the others waiting.
    """

    def __init__(self, slots: int, patience: float) -> None:
        self._slots, self._patience = slots, patience
        self._changed = threading.Condition()
        self._queue: deque[object] = deque()
        self._holders: dict[object, float] = {}

    @contextmanager
    def turn(self, stop: threading.Event) -> Iterator[None]:
        """Wait for a slot, or until `stop` is set."""
        ticket = object()
        with self._changed:
            self._queue.append(ticket)
            while not stop.is_set() and not (self._queue[0] is ticket and self._has_room()):
                self._changed.wait(0.05)
            self._queue.remove(ticket)
            self._holders[ticket] = time.monotonic()
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                del self._holders[ticket]
                self._changed.notify_all()

    def _has_room(self) -> bool:
        since = time.monotonic() - self._patience
        return sum(start > since for start in self._holders.values()) < self._slots


# Shared by every visitor of a process. Heavy jobs take turns step by step, beside the quick ones.
QUICK = Lane(slots=1, patience=0.25)
HEAVY = Lane(slots=1, patience=math.inf)


@dataclass(frozen=True)
class Failure:
    """Why a job ended early, in words for the page."""

    message: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, ValueError):
            return cls(str(error))
        logging.getLogger("knothe").error("Unexpected failure", exc_info=error)
        return cls(f"Something went wrong ({type(error).__name__}). The server's log has the details.")


class Heavy:
    """What a job yields to say that its remaining steps are long."""


@dataclass(eq=False)
class _Job(Generic[Result]):
    results: Iterator[Result | Heavy]
    stop: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)
    mailbox: deque[Result | Failure] = field(default_factory=lambda: deque(maxlen=1))
    began: float = math.inf  # when its first turn came

    def run(self) -> None:
        try:
            # Quick jobs run to their end one after another: taking turns would make all of them late.
            with QUICK.turn(self.stop):
                self.began, end = time.monotonic(), time.thread_time() + QUICK_SECONDS
                while self._step() and time.thread_time() < end:
                    pass
            while not self.stop.is_set():
                with HEAVY.turn(self.stop):
                    self._step()
        except StopIteration:
            pass
        except Exception as error:
            self.mailbox.append(Failure.of(error))
        finally:
            self.done.set()

    def _step(self) -> bool:
        """Whether the job may go on as a quick one."""
        if self.stop.is_set():
            return False
        result = next(self.results)
        if isinstance(result, Heavy):
            return False
        self.mailbox.append(result)
        return True


class Worker(Generic[Result]):
    """Runs one job at a time, as far as its owner can tell. Its threads end when it is idle."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._job: _Job[Result] | None = None
        self._waiting: _Job[Result] | None = None
        self._threads = 0

    @property
    def busy(self) -> bool:
        """Whether `take` may have more to give."""
        job = self._job
        return job is not None and (not job.done.is_set() or bool(job.mailbox))

    @property
    def seconds(self) -> float:
        """How long the current job has been at work, leaving out its wait for a first turn."""
        return max(time.monotonic() - self._job.began, 0.0) if self._job else 0.0

    def start(self, results: Iterator[Result | Heavy]) -> None:
        """Cancel the current job, and step through `results` in the background."""
        self.cancel()
        with self._lock:
            self._job = self._waiting = _Job(results)
            if self._threads < MAX_THREADS:
                self._threads += 1
                threading.Thread(target=self._serve, name="knothe-worker", daemon=True).start()

    def cancel(self) -> None:
        """Stop after the step in hand. Nothing more of this job is ever seen."""
        with self._lock:
            if self._job:
                self._job.stop.set()
                self._job.done.set()
            self._job = self._waiting = None

    def take(self) -> Result | Failure | None:
        """The newest result, once. Older ones that nobody took are dropped."""
        job = self._job
        return job.mailbox.pop() if job and job.mailbox else None

    def wait(self, timeout: float | None = None) -> bool:
        job = self._job
        return job is None or job.done.wait(timeout)

    def _serve(self) -> None:
        while True:
            with self._lock:
                job, self._waiting = self._waiting, None
                if job is None:
                    self._threads -= 1
                    return
            job.run()
