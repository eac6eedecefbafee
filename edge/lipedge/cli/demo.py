"""`lipedge demo`"""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.output import describe, print_json, stderr, stdout
from lipedge.cli.serving import open_page, open_speech
from lipedge.control.controller import Controller
from lipedge.core.events import Utterance, to_json
from lipedge.demo import DrawnSpeaker, Script
from lipedge.demo.lesson import PHRASES, UNTAUGHT, teach_drawn
from lipedge.outputs.terminal import Terminal
from lipedge.profiles import Profile
from lipedge.profiles.cache import remove_orphans
from lipedge.reader import LipReader
from lipedge.settings import Settings, Topic

_TAKES = 3


@options.with_settings(Topic.ENGINE, "embedding", "tracker", "port", "lan", "json")
def command(
    serve: Annotated[
        bool, typer.Option("--serve", help="Show the page, and go on until Ctrl-C.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other variations.")] = 0,
    *,
    settings: Settings,
) -> None:
    """See the whole product with no camera: a drawn speaker teaches phrases, then says them."""
    stderr.print("The speaker is drawn, not filmed. This shows how lipedge works, not how well.")
    speaker = DrawnSpeaker(seed)
    with (
        suppress(KeyboardInterrupt),
        _scratch_folder() as folder,
        Profile.open("demo", create=True, folder=folder) as profile,
        options.open_reader(settings, profile) as reader,
    ):
        stderr.print(f"Teaching {_TAKES} takes each of: {', '.join(PHRASES)}")
        teach_drawn(reader, speaker, PHRASES, _TAKES)
        profile.set_intent("lights on", "lights.set", {"on": True})
        lines = [*PHRASES[:3], UNTAUGHT, *PHRASES[3:]]
        if serve or settings.lan or settings.port is not None:
            _serve(reader.controller, speaker, folder, settings)
        elif settings.json:
            for event in reader.stream(speaker.script(lines)):
                print_json(to_json(event))
        else:
            _show(reader, speaker.script(lines))
            stderr.print("Now teach it your own, with `lipedge teach`, then `lipedge run`.")


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """For profiles. Their cached features are removed with it."""
    try:
        with tempfile.TemporaryDirectory(prefix="lipedge-demo-") as folder:
            yield Path(folder)
    finally:
        remove_orphans()


def _serve(controller: Controller, speaker: DrawnSpeaker, folder: Path, settings: Settings) -> None:
    from lipedge.outputs.web.page import Demo

    with (
        speaker.live() as source,
        open_speech(settings, controller, serving=True) as speech,
        open_page(
            settings, controller, source, speech=speech, demo=Demo(source.say, folder)
        ) as page,
        Terminal(
            controller, stdout, stderr, style="json" if settings.json else "text", live=True
        ) as terminal,
    ):
        source.say(PHRASES[0])  # Then it is still, so that the page can teach it.
        for _ in controller.run(source, [page, terminal, *([speech] if speech else ())]):
            pass


def _show(reader: LipReader, script: Script) -> None:
    """Each phrase that was mouthed, beside whatever was read before the next began."""
    stderr.print("Reading a stream of fresh sayings:")
    frames = iter(script)
    ends = [line.start for line in script.lines[1:]] + [script.duration]
    for line, end in zip(script.lines, ends, strict=True):
        answers = []
        for frame in frames:
            answers += [_answer(e) for e in reader.push(frame) if isinstance(e, Utterance)]
            if frame.time >= end:
                break
        said = line.text if line.text in PHRASES else f"{line.text} (never taught)"
        stdout.print(f"  {said:<32} -> {'; '.join(answers) or '(nothing)'}")


def _answer(utterance: Utterance) -> str:
    if utterance.intent is None:
        return describe(utterance.text)
    return f"{utterance.text}  {utterance.intent} {json.dumps(utterance.payload)}"
