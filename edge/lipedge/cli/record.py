"""`lipedge record`"""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lipedge.cli import options, serving
from lipedge.cli.camera import open_camera_or_offer_browser
from lipedge.cli.output import stdout
from lipedge.engines import engine_loader
from lipedge.files.word_list import read_word_list
from lipedge.settings import Settings, Topic
from lipedge.tools.record.prompts import PromptQueue
from lipedge.tools.record.recorder import open_recorder
from lipedge.tracking.choice import open_tracker, parse_mouth


@options.with_settings(Topic.CAMERA, "source", "mouth", "tracker", "port", "lan", "cert", "key")
def command(
    words: Annotated[
        Path, typer.Argument(help="One phrase to a line, or bedside, car, home or ita-lip.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="A new corpus, or one to add to.")
    ],
    speaker: Annotated[str, typer.Option(metavar="NAME", help="Who is speaking.")] = "me",
    takes: Annotated[int, typer.Option(min=1, max=1000, help="Of each word.")] = 10,
    faces: Annotated[
        bool, typer.Option("--faces", help="Keep the whole picture, not only the mouth.")
    ] = False,
    *,
    settings: Settings,
) -> None:
    """Record a corpus, with a page that prompts each word."""
    from lipedge.outputs.web.server import Server
    from lipedge.tools.record.page import RecorderPage

    prompts = PromptQueue(read_word_list(words), takes, output, speaker)
    if prompts.prompt is not None:
        where, engine = parse_mouth(settings.mouth), engine_loader()
        paced = replace(settings, realtime=True)
        with (
            suppress(KeyboardInterrupt),  # the ordinary way to stop
            open_camera_or_offer_browser(paced, "lipedge record --source browser") as camera,
            closing(open_tracker(where, settings.tracker, engine)) as finder,
            open_recorder(
                prompts, finder, engine, tracked=where == "track", faces=faces
            ) as recorder,
        ):
            page = RecorderPage(recorder, camera)
            with Server(page.routes, serving.address_of(settings)) as server:
                serving.announce(server, camera)
                for _ in recorder.controller.run(camera, [page]):
                    pass
    more = "Run the same command to go on" if prompts.prompt else "For more, raise --takes"
    stdout.print(f"{prompts.recorded} of {prompts.total} takes are in {prompts.table}. {more}.")
