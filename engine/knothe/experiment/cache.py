"""Results that every visitor may share: a class mostly asks for the same few fits."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any


class SharedCache:
    """The most recently used immutable results. Nothing made from a user's data belongs here."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
            return self._results.get(key)

    def put(self, key: Hashable, result: Any) -> None:
        with self._lock:
            self._results[key] = result
            while len(self._results) > self._size:
                self._results.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._results.clear()


RUNS = SharedCache(128)
FRAMES = SharedCache(1024)
