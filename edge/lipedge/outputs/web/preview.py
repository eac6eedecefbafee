"""The live picture of the mouth, on a socket of its own so that text never queues behind it."""

import asyncio
import json
import struct
import time
from collections.abc import Callable
from contextlib import suppress

from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from lipedge.core.frame import Pixels
from lipedge.pipeline.tracking_status import ADVICE, TrackingStatus

_INTERVAL = 0.05  # seconds between pictures, at least: every other frame of a 25 or 30 fps camera
_SLOWEST_FRAME = 0.1  # seconds


def pack(crops: Pixels) -> bytes:
    """Width and height as two big-endian 16-bit numbers, then each picture's grey levels.

    At a few thousand pixels, compressing would cost more than it saves.
    """
    height, width = crops.shape[-2:]
    return struct.pack(">HH", width, height) + crops.tobytes()


class Preview:
    """Sends each watcher the newest crop as bytes, and each change of the hints as JSON."""

    def __init__(self) -> None:
        self.route = WebSocketRoute("/preview", self._serve)
        self._watchers: tuple[asyncio.Event, ...] = ()
        self._refreshing: asyncio.Task[None] | None = None
        self._get_status: Callable[[], TrackingStatus | None] = lambda: None
        self._frame_ends = 0.0, 0.0  # when the last two frames were done with
        self._picture = b""  # empty while no mouth is seen
        self._hints = ""

    @property
    def watched(self) -> bool:
        """Whether pictures are being made."""
        return self._refreshing is not None and not self._refreshing.done()

    def show(self, get_status: Callable[[], TrackingStatus | None]) -> None:
        """On the reading thread, after each frame. Its cost does not depend on the watchers.

        `get_status` is called on the server's thread, and only while someone is watching.
        """
        self._get_status = get_status
        self._frame_ends = self._frame_ends[1], time.monotonic()

    async def _refresh(self) -> None:
        while self._watchers:
            await self._between_frames()
            status = self._get_status() or TrackingStatus(None, None, ())
            self._picture = b"" if status.crop is None else pack(status.crop)
            self._hints = json.dumps(
                {
                    "hints": [{"name": hint, "advice": ADVICE[hint]} for hint in status.hints],
                    "faces": len(status.faces),
                    "mouth": status.crop is not None,
                }
            )
            for watcher in self._watchers:
                watcher.set()
            await asyncio.sleep(_INTERVAL)

    async def _between_frames(self) -> None:
        """Sending holds the interpreter, so wait for a time when the reading thread is idle."""
        before, last = self._frame_ends
        period = min(max(last - before, 0.001), _SLOWEST_FRAME)
        await asyncio.sleep((last + period / 8 - time.monotonic()) % period)

    async def _serve(self, websocket: WebSocket) -> None:
        await websocket.accept()
        fresh = asyncio.Event()
        self._watchers += (fresh,)
        if not self.watched:
            self._refreshing = asyncio.create_task(self._refresh())
        sending = asyncio.create_task(self._send(websocket, fresh))
        try:
            while (await websocket.receive())["type"] == "websocket.receive":
                pass
        finally:
            self._watchers = tuple(other for other in self._watchers if other is not fresh)
            sending.cancel()

    async def _send(self, websocket: WebSocket, fresh: asyncio.Event) -> None:
        """A slow watcher skips pictures: none are kept for it."""
        status = picture = None
        with suppress(WebSocketDisconnect, RuntimeError):  # the latter for a socket already closed
            while await fresh.wait():
                fresh.clear()
                if status != self._hints:
                    await websocket.send_text(status := self._hints)
                if picture != self._picture:
                    await websocket.send_bytes(picture := self._picture)
