"""A class of visitors on loopback. They speak Bokeh's protocol as a tab does, but paint nothing."""

import asyncio
import json
import random
import re
import time
from typing import Any

import psutil
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

VISITORS, CHANGES, SECONDS_BETWEEN = 30, 8, 3.0


def _encoded(value: Any) -> Any:
    if not isinstance(value, dict) or "id" in value:
        return value
    return {"type": "map", "entries": [[key, _encoded(each)] for key, each in value.items()]}


def _components(node: Any) -> list[dict[str, Any]]:
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    own = [node] if isinstance(node, dict) and "class_name" in node.get("attributes", ()) else []
    return own + [found for child in children for found in _components(child)]


class Student:
    async def arrive(self, address: str, query: str) -> None:
        page = (await AsyncHTTPClient().fetch(address + query, request_timeout=120)).body.decode()
        token = re.search(r'"token":"(.*?)"', page).group(1)
        self._socket = await websocket_connect(f"ws{address[4:]}ws", subprotocols=["bokeh", token])
        self._socket.protocol.set_nodelay(True)  # as a browser does
        await self._receive()
        self._send("PULL-DOC-REQ", {})
        components = _components(await self._receive())
        self._screen = next(each["id"] for each in components if each["attributes"]["class_name"] == "Screen")
        forms = [each for each in components if each["attributes"]["class_name"] == "Controls"]
        self._form = next(each["id"] for each in forms if '["name", "order"]' in json.dumps(each))
        self._plots = asyncio.Event()
        self._event("document_ready", {})
        self._event("data_event", {"model": {"id": self._screen}, "data": 1})
        self._listening = asyncio.create_task(self._listen())

    async def take_part(self, chance: random.Random) -> list[float]:
        """Milliseconds from each change of the order to its frame."""
        waits, due = [], time.perf_counter() + chance.uniform(0, SECONDS_BETWEEN)
        for number, order in enumerate(chance.sample([1, 2, 3, 4, 6, 7, 8, 9, 10], CHANGES), 1):
            await asyncio.sleep(due - time.perf_counter())
            self._plots.clear()
            start, due = time.perf_counter(), due + SECONDS_BETWEEN
            edit = {"number": number, "values": {"order": order}}
            self._event("data_event", {"model": {"id": self._form}, "data": edit})
            await asyncio.wait_for(self._plots.wait(), 60)
            waits.append(1000 * (time.perf_counter() - start))
        return waits

    def leave(self) -> None:
        self._listening.cancel()
        self._socket.close()

    async def _listen(self) -> None:
        while True:
            events = (await self._receive()).get("events", [])
            captions = [each["new"] for each in events if each.get("attr") == "caption"]
            # The loss plot's caption tells a finished fit from one that is still streaming. Two fits may
            # have the same caption, and then the wait lasts until all work has ended.
            ended = any(each.get("attr") == "busy" and not each["new"] for each in events)
            if ended or any(text.startswith("Step") and "so far" not in text for text in captions):
                self._plots.set()
            for frame in (each["new"] for each in events if each.get("attr") == "sent"):
                self._event("data_event", {"model": {"id": self._screen}, "data": frame})

    async def _receive(self) -> dict[str, Any]:
        head, _, content = [json.loads(await self._socket.read_message()) for _ in range(3)]
        for _ in range(2 * head.get("num_buffers", 0)):
            await self._socket.read_message()
        return content

    def _send(self, kind: str, content: dict[str, Any]) -> None:
        for part in ({"msgid": str(time.perf_counter_ns()), "msgtype": kind}, {}, content):
            self._socket.write_message(json.dumps(part))

    def _event(self, name: str, values: dict[str, Any]) -> None:
        event = {"type": "event", "name": name, "values": _encoded(values)}
        self._send(
            "PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]}
        )


def _bytes_used(server: psutil.Process) -> int:
    """Private memory, so that what forked processes share does not count many times."""
    return sum(each.memory_full_info().uss for each in (server, *server.children()))


def attend(address: str, server: psutil.Process, own_seeds: bool) -> tuple[list[float], float]:
    """Every wait in milliseconds, and the megabytes that the server grew by for each visitor."""

    async def lesson() -> tuple[list[float], float]:
        students, before = [Student() for _ in range(VISITORS)], _bytes_used(server)
        for k, student in enumerate(students, 1):
            await student.arrive(address, f"?seed={k}" if own_seeds else "")
        await asyncio.sleep(1)
        waits = await asyncio.gather(*(each.take_part(random.Random(k)) for k, each in enumerate(students)))
        grown = _bytes_used(server) - before
        for student in students:
            student.leave()
        return [wait for own in waits for wait in own], grown / VISITORS / 1e6

    return asyncio.run(lesson())
