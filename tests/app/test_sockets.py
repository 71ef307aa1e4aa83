import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from bokeh.document import Document
from panel.io import document

from knothe_app.server import send_every_queued_message


class Connection:
    _socket = SimpleNamespace()
    protocol = SimpleNamespace(create=lambda kind, events: events)


def test_a_message_queued_as_a_write_ends_is_sent_too(monkeypatch):
    doc, connections, sent = Document(), [Connection()], []

    async def write(message):
        sent.extend(message)
        if message == ["busy"]:
            document.schedule_write_events(doc, connections, ["frame"])

    async def send():
        document.schedule_write_events(doc, connections, ["busy"])
        for _ in range(20):
            await asyncio.sleep(0)

    monkeypatch.setitem(document.extra_socket_handlers, SimpleNamespace, lambda _, msg: [write(msg)])
    monkeypatch.setattr(document, "_dispatch_msgs", document._dispatch_msgs)  # to be put back afterwards
    send_every_queued_message()
    # In a thread of its own, since the browser tests keep a loop running in this one.
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, send()).result()
    assert sent == ["busy", "frame"]
