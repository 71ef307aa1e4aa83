"""Files to and from the browser."""

import base64
from collections.abc import Callable
from typing import Any

import param

from knothe.experiment.limits import MAX_UPLOAD_BYTES
from knothe_app.components.base import Component, script, styles


class FilePicker(Component):
    """Receives a file in pieces that fit any server's message limit, and hands over its bytes and name."""

    status = param.String()

    _esm = script("picker")
    _stylesheets = styles("picker")

    def __init__(self, receive: Callable[[bytes, str], None], **params: Any) -> None:
        super().__init__(**params)
        self._receive, self._pieces = receive, bytearray()

    def _handle_msg(self, piece: dict[str, Any]) -> None:
        if piece["start"] == 0:
            self._pieces = bytearray()
        if piece["start"] != len(self._pieces):
            return  # left over from a file that another has replaced
        self._pieces += base64.b64decode(piece["data"])
        size = max(piece["size"], len(self._pieces))
        if size > MAX_UPLOAD_BYTES:
            self.status = f"That file has {size / 1e6:,.0f} MB; the limit is {MAX_UPLOAD_BYTES / 1e6:.0f} MB."
        elif len(self._pieces) < size:
            self.status = f"Receiving: {len(self._pieces) / size:.0%}"
            self._send_msg({"upload": piece["upload"], "start": len(self._pieces)})
            return
        else:
            self.status = ""
            self._receive(bytes(self._pieces), str(piece["name"]))
        self._pieces = bytearray()


class FileSaver(Component):
    """Unseen. Hands a file to the browser, which saves it."""

    _esm = script("saver")

    def hand_over(self, name: str, content: bytes) -> None:
        self._send_msg({"name": name, "content": content})
