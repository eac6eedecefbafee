"""Joins a controller to its page, its event socket and its metrics."""

import asyncio
import base64
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import cv2
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket

from lipedge.control import commands
from lipedge.control.commands import Command, CommandError, Id, Message
from lipedge.control.controller import Controller
from lipedge.core.events import Event, to_json
from lipedge.core.frame import Frame
from lipedge.outputs.speech.output import SpeechOutput
from lipedge.outputs.speech.piper import SpeechError
from lipedge.outputs.speech.voice import Voice
from lipedge.outputs.web.book import describe_review, describe_take, starter_lists
from lipedge.outputs.web.camera import camera_routes
from lipedge.outputs.web.guard import without_folders
from lipedge.outputs.web.hub import Fields, Hub
from lipedge.outputs.web.metrics import monitoring_routes
from lipedge.outputs.web.preview import Preview
from lipedge.outputs.web.profile_files import profile_routes
from lipedge.outputs.web.server import STATIC
from lipedge.outputs.web.updates import Updates
from lipedge.pipeline.tracking_status import TrackingStatus
from lipedge.sources import Outage, Source

SCHEMA = Path(__file__).with_name("events.schema.json")

_FILES = {"/": STATIC / "index.html", "/bare": STATIC / "bare.html", f"/{SCHEMA.name}": SCHEMA}
_TICK = 0.5  # seconds between checks for changes made elsewhere, as by `lipedge teach`
_TICKS_A_HEARTBEAT = 4  # After three missed heartbeats, the page reconnects.
_SCENE_SIDE = 480  # pixels
_SCENE_QUALITY = 70
_SMALL_TALK = "what a lovely morning"  # the drawn speaker's "not a command"


@dataclass(frozen=True, slots=True)
class Demo:
    say: Callable[[str], None]  # makes the drawn speaker mouth a text
    folder: Path  # of its own profiles, apart from the user's


class _PageRequest(Message):
    """What a page asks for besides commands. None changes the reader or a profile."""


class GetScene(_PageRequest):
    pass


class GetStarterLists(_PageRequest):
    pass


class GetReview(_PageRequest):
    profile: str


class GetTake(_PageRequest):
    profile: str
    take: Id


class Speak(_PageRequest):
    """On the device's loudspeaker."""

    text: str


class Say(_PageRequest):
    """Make the demo's drawn speaker mouth a text."""

    text: str


class Page:
    def __init__(
        self,
        controller: Controller,
        source: Source,
        *,
        speech: SpeechOutput | None = None,
        demo: Demo | None = None,
    ) -> None:
        self._controller, self._speech, self._demo = controller, speech, demo
        if demo:
            controller.taught().folder.path = demo.folder
        camera = camera_routes(source)
        constants = {
            "demo": demo is not None,
            "browser_camera": bool(camera),
            "voice": speech is not None,
            "loudspeaker": speech is not None and speech.loudspeaker is not None,
        }
        self._programs = Hub(
            ["state"], lambda after: [to_json(line.utterance) for line in controller.lines(after)]
        )
        self._updates = Updates(controller, constants)
        self._preview = Preview()
        self._connections: dict[str, WebSocket] = {}  # each page's newest, by the page's id
        self._reviewing = asyncio.Lock()  # or many reviews could use up the threads
        self._ticking: asyncio.Task[None] | None = None
        self.routes: list[BaseRoute] = [
            *(Route(path, _send_file) for path in _FILES),
            *monitoring_routes(
                controller.health, lambda: self._programs.clients + self._updates.hub.clients
            ),
            WebSocketRoute("/events", self._serve_program),
            WebSocketRoute("/page", self._serve),
            self._preview.route,
            *profile_routes(controller),
            *camera,
            *([Route("/speech", partial(_send_speech, speech.voice))] if speech else ()),
        ]

    def after_frame(self, events: Sequence[Event]) -> None:
        controller = self._controller
        for event in events:
            self._programs.publish(to_json(event))
        self._updates.after_frame(events)
        self._preview.show(lambda: controller.tracking)

    async def _serve_program(self, websocket: WebSocket) -> None:
        await self._programs.serve(websocket)

    async def _serve(self, websocket: WebSocket) -> None:
        """A page keeps its id when it reconnects, and with that its rehearsal."""
        page = websocket.query_params.get("id", "")[:64] or f"client {id(websocket)}"
        if page in self._connections:  # Its last connection has died unnoticed.
            self._controller.send(commands.Disconnect(), page)
        self._connections[page], closed = websocket, False
        try:
            await self._updates.refresh()
            if self._ticking is None or self._ticking.done():
                self._ticking = asyncio.create_task(self._tick())
            answer = partial(self._answer, page)
            closed = await self._updates.hub.serve(websocket, answer, self._updates.greeting)
        finally:
            if self._connections.get(page) is websocket:
                del self._connections[page]
                self._controller.send(commands.Disconnect(), page)
                if closed:
                    self._controller.send(commands.Rehearse(on=False), page)

    async def _tick(self) -> None:
        for tick in itertools.count(1):
            await asyncio.sleep(_TICK)
            await self._updates.refresh()
            if not self._connections:
                return
            if tick % _TICKS_A_HEARTBEAT == 0:
                self._updates.publish_timed({"type": "beat"})

    async def _answer(self, page: str, fields: Fields) -> object:
        request = commands.parse_json(fields, Command, _PageRequest)
        if isinstance(request, GetReview):  # It can take seconds, and Pause must not wait for it.
            return asyncio.create_task(self._review(request.profile))
        if isinstance(request, _PageRequest):
            return await asyncio.to_thread(self._answer_request, request)
        result = self._result_of(self._controller.send(request, page))
        # A take is answered later, so that the page can still end it.
        is_take = isinstance(request, commands.RecordTake)
        return asyncio.create_task(result) if is_take else await result

    async def _review(self, name: str) -> Fields:
        def review() -> Fields:
            controller = self._controller
            return describe_review(controller.taught().named(name), controller.review(name))

        async with self._reviewing:
            return await asyncio.to_thread(review)

    async def _result_of(self, outcome: Future[object]) -> object:
        try:
            return await asyncio.wrap_future(outcome)
        finally:
            await self._updates.refresh()  # So the page is up to date by the time it has the reply.

    def _answer_request(self, request: _PageRequest) -> Fields | None:
        controller = self._controller
        match request:
            case GetScene():
                return _describe_scene(controller.latest, controller.tracking)
            case GetStarterLists():
                return starter_lists()
            case GetTake(profile=name, take=take):
                return describe_take(controller.taught().named(name), take)
            case Speak(text=text):
                if self._speech is None or self._speech.loudspeaker is None:
                    raise CommandError("the device speaks only when it is run with --speak")
                self._speech.loudspeaker.say(text)
            case Say(text=text) if self._demo:
                self._demo.say(text or _SMALL_TALK)
        return None


def _describe_scene(frame: Frame | Outage | None, tracking: TrackingStatus | None) -> Fields | None:
    """The camera's whole picture with its faces, for choosing who may give commands."""
    if not isinstance(frame, Frame) or tracking is None:
        return None
    height, width = frame.pixels.shape[:2]
    scale = min(_SCENE_SIDE / max(width, height), 1.0)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.resize(frame.pixels, size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _SCENE_QUALITY])
    placed = sorted(
        (astuple(face.box), face.id, face.in_region) for face in tracking.faces if face.box
    )
    return {
        "picture": base64.b64encode(jpeg.tobytes()).decode(),
        "size": (width, height),
        "faces": [
            {"id": number, "box": box, "in_region": inside} for box, number, inside in placed
        ],
    }


async def _send_speech(voice: Voice, request: Request) -> Response:
    """The device's voice, for a browser that has no offline voice of its own."""
    try:
        sound = await asyncio.wrap_future(voice.sound(request.query_params.get("text", "")))
    except SpeechError as error:
        return PlainTextResponse(without_folders(error), 503)
    return Response(sound.wav(), headers={"cache-control": "no-store"}, media_type="audio/wav")


async def _send_file(request: Request) -> FileResponse:
    return FileResponse(_FILES[request.scope["path"]])
