"""Joins the recorder to its page."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from lipedge.control.commands import Disconnect, parse_json
from lipedge.core.events import Event
from lipedge.outputs.web.camera import camera_routes
from lipedge.outputs.web.guard import without_folders
from lipedge.outputs.web.hub import Fields, Hub
from lipedge.outputs.web.preview import Preview
from lipedge.sources import Source
from lipedge.tools.record.recorder import CorpusRecorder, RecorderCommand

_STATIC = Path(__file__).parent / "static"


class RecorderPage:
    """An output of the controller."""

    def __init__(self, recorder: CorpusRecorder, source: Source) -> None:
        self._recorder, self._controller = recorder, recorder.controller
        self._hub, self._preview = Hub(sticky=("status",)), Preview()
        self._shown: Mapping[str, object] = {}
        self._camera = camera_routes(source)
        self.routes: list[BaseRoute] = [
            Route("/", lambda _: FileResponse(_STATIC / "index.html")),
            Mount("/record", StaticFiles(directory=_STATIC)),
            WebSocketRoute("/recorder", self._serve),
            self._preview.route,
            *self._camera,
        ]

    def after_frame(self, events: Sequence[Event]) -> None:
        if outage := self._controller.outage:
            self._recorder.give_up("the camera was lost")
        self._preview.show(lambda: self._controller.tracking)
        if (status := self._recorder.status() | {"outage": outage}) != self._shown:
            self._shown = status
            problem = without_folders(status["problem"])
            self._hub.publish(status | {"problem": problem, "browser_camera": bool(self._camera)})

    async def _serve(self, websocket: WebSocket) -> None:
        page = object()

        async def answer(fields: Fields) -> None:
            command = parse_json(fields, RecorderCommand)
            await asyncio.wrap_future(self._controller.send(command, page))

        try:
            await self._hub.serve(websocket, answer)
        finally:
            self._controller.send(Disconnect(), page)
