"""Exports a profile to the page as a file, and takes one from it to import."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from lipedge.control.commands import ImportProfile
from lipedge.control.controller import Controller
from lipedge.core.errors import LipedgeError
from lipedge.outputs.web import connections
from lipedge.outputs.web.book import describe_damage
from lipedge.outputs.web.guard import without_folders
from lipedge.profiles import ProfileError, copy_profile, profile_name
from lipedge.profiles.names import SUFFIX

MAX_IMPORT_BYTES = 500_000_000  # A profile with as many takes as it may have is about 400 MB.


def profile_routes(controller: Controller) -> list[Route]:
    return [Route("/profile", partial(_transfer, controller), methods=["GET", "POST"])]


async def _transfer(controller: Controller, request: Request) -> Response:
    name, scratch = request.query_params.get("name", ""), Path(tempfile.mkdtemp())
    copy = scratch / f"copy{SUFFIX}"
    response: Response | None = None
    try:
        if request.method == "POST":
            name = profile_name(name)
            copy = scratch / (name + SUFFIX)  # A warning about the file then names the profile.
            await _receive(request, copy)
            damaged = await asyncio.wrap_future(
                controller.send(ImportProfile(file=copy, name=name))
            )
            response = JSONResponse({"name": name, "damaged": describe_damage(damaged)})
        else:
            response = await asyncio.to_thread(_export, controller, name, copy)
    except (LipedgeError, OSError, ClientDisconnect) as error:
        message = re.sub(f"(the profile )?{re.escape(str(copy))}", "that file", str(error))
        response = PlainTextResponse(without_folders(message), 400)
    finally:
        if response is None:
            shutil.rmtree(scratch)
    response.background = BackgroundTask(shutil.rmtree, scratch)
    return response


def _export(controller: Controller, name: str, copy: Path) -> Response:
    profile = controller.taught().folder.open(name)
    copy_profile(profile.path, copy)
    return FileResponse(copy, headers={"cache-control": "no-store"}, filename=profile.name + SUFFIX)


async def _receive(request: Request, copy: Path) -> None:
    too_large = ProfileError(f"that file is past the limit of {MAX_IMPORT_BYTES / 1e6:g} MB")
    if int(request.headers.get("content-length", 0)) > MAX_IMPORT_BYTES:
        raise too_large
    chunks = request.stream()
    with copy.open("wb") as file:
        while chunk := await _next_chunk(chunks):
            await asyncio.to_thread(file.write, chunk)
            if file.tell() > MAX_IMPORT_BYTES:
                raise too_large


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes:
    """Empty at the end."""
    try:
        return await asyncio.wait_for(anext(chunks, b""), connections.IDLE_SECONDS)
    except asyncio.TimeoutError:
        raise ProfileError("the upload stalled. Try again.") from None
