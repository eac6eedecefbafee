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
        self._looking: asyncio.Task[None] | None = None
        self._look: Callable[[], TrackingStatus | None] = lambda: None
        self._frame_ends = 0.0, 0.0  # when the last two frames were done with
        self._picture = b""  # empty while no mouth is seen
        self._sight = ""

    @property
    def watched(self) -> bool:
        """Whether pictures are being made."""
        return self._looking is not None and not self._looking.done()

    def show(self, look: Callable[[], TrackingStatus | None]) -> None:
        """On the reading thread, after each frame. Its cost does not depend on the watchers.

        `look` is called on the server's thread, and only while someone is watching.
        """
        self._look = look
        self._frame_ends = self._frame_ends[1], time.monotonic()

    async def _keep_looking(self) -> None:
        while self._watchers:
            await self._between_frames()
            sight = self._look() or TrackingStatus(None, None, ())
            self._picture = b"" if sight.crop is None else pack(sight.crop)
            self._sight = json.dumps(
                {
                    "hints": [{"name": hint, "advice": ADVICE[hint]} for hint in sight.hints],
                    "faces": len(sight.faces),
                    "mouth": sight.crop is not None,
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
            self._looking = asyncio.create_task(self._keep_looking())
        sending = asyncio.create_task(self._send(websocket, fresh))
        try:
            while (await websocket.receive())["type"] == "websocket.receive":
                pass
        finally:
            self._watchers = tuple(other for other in self._watchers if other is not fresh)
            sending.cancel()

    async def _send(self, websocket: WebSocket, fresh: asyncio.Event) -> None:
        """A slow watcher skips pictures: none are kept for it."""
        sight = picture = None
        with suppress(WebSocketDisconnect, RuntimeError):  # the latter for a socket already closed
            while await fresh.wait():
                fresh.clear()
                if sight != self._sight:
                    await websocket.send_text(sight := self._sight)
                if picture != self._picture:
                    await websocket.send_bytes(picture := self._picture)
