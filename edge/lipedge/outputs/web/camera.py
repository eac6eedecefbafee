"""The socket on which a page sends its camera's frames. One page is the camera at a time."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from lipedge.core.errors import SourceError
from lipedge.sources import Source
from lipedge.sources.browser import WAITING, BrowserSource, FrameDecoder

_ABANDONED = 5.0  # seconds without a frame, after which another page need not ask to take over
_LOST = "The page that was the camera has lost its connection."
# What a page may say before it hangs up.
_GOODBYES = {
    "hidden": "The page that is the camera is hidden, closed or on a locked screen. Open it again.",
    "interrupted": "A call or another app has paused the camera of the phone.",
    "stopped": WAITING,
}


@dataclass(slots=True)
class _Sender:
    page: str  # an id that the page chose, by which it is known again when it reconnects
    heard_at: float = field(default_factory=time.monotonic)


def camera_routes(source: Source) -> list[WebSocketRoute]:
    """None unless the source is a browser."""
    if not isinstance(source, BrowserSource):
        return []
    return [WebSocketRoute("/camera", _CameraSocket(source).serve)]


class _CameraSocket:
    """Each frame is acknowledged, so that the page can drop frames in place of queueing them."""

    def __init__(self, source: BrowserSource) -> None:
        self._source = source
        self._sender: _Sender | None = None

    async def serve(self, websocket: WebSocket) -> None:
        await websocket.accept()
        sender = _Sender(websocket.query_params.get("page", ""))
        with suppress(WebSocketDisconnect, RuntimeError):  # the latter for a socket already closed
            if self._is_taken(sender) and "take_over" not in websocket.query_params:
                await websocket.send_json({"type": "taken"})
            else:
                await self._use_camera(websocket, sender)
            await websocket.close()

    def _is_taken(self, asker: _Sender) -> bool:
        holder = self._sender
        if holder is None or (asker.page and asker.page == holder.page):
            return False
        return time.monotonic() - holder.heard_at < _ABANDONED

    async def _use_camera(self, websocket: WebSocket, sender: _Sender) -> None:
        self._sender, reason = sender, _LOST
        try:
            await websocket.send_json({"type": "accepted"})
            reason = await self._receive(websocket, sender)
        except SourceError as error:
            reason = f"The page's camera was refused: {error}"
            await websocket.send_json({"type": "refused", "error": str(error)})
        finally:
            if self._sender is sender:
                self._sender = None
                self._source.interrupt(reason)

    async def _receive(self, websocket: WebSocket, sender: _Sender) -> str:
        """Return why the frames have ended."""
        decoder = FrameDecoder(self._source.clock)
        while (message := await websocket.receive())["type"] == "websocket.receive":
            if (data := message.get("bytes")) is None:
                return _GOODBYES.get(message.get("text") or "", _LOST)
            sender.heard_at = time.monotonic()
            frame = await asyncio.to_thread(decoder.decode, data)
            if self._sender is not sender:
                await websocket.send_json({"type": "replaced"})
                break
            if frame is not None:
                self._source.put(frame)
            with suppress(WebSocketDisconnect, RuntimeError):  # Its goodbye may be still unread.
                await websocket.send_json({"type": "received"})
        return _LOST
