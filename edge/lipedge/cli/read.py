"""`lipedge read`"""

from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.learning import learn_with_progress
from lipedge.cli.output import describe, print_error, print_json, stderr, stdout
from lipedge.core.errors import LipedgeError
from lipedge.core.events import to_json
from lipedge.core.reasons import explain, question_about
from lipedge.settings import Settings, Topic
from lipedge.sources import without_secrets


@options.with_settings(Topic.READER, Topic.MOUTH, Topic.ENGINE, "fps", "rotate", "json")
def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Videos or image folders.")],
    *,
    addressed: options.Addressed = False,
    settings: Settings,
) -> None:
    """Read clips that hold one utterance each."""
    failed = False
    with options.open_reader(settings) as reader:
        options.require_takes(reader)
        learn_with_progress(reader.controller)
        for path in files:
            try:
                reading = reader.read(
                    path, fps=settings.fps, rotate=settings.rotate, addressed=addressed
                )
            except LipedgeError as error:
                failed = True
                print_error(error)
                if settings.json:
                    print_json({"path": without_secrets(path), "error": str(error)})
                continue
            if settings.json:
                print_json({"path": path, **to_json(reading)})
            else:
                name = f"{typer.format_filename(path)}: " if len(files) > 1 else ""
                stdout.print(name + describe(reading.text))
                if explanation := explain(reading):
                    stderr.print(f"  {' '.join(explanation)}", style="dim")
                if reading.asks and reading.best:
                    stderr.print(f"  {question_about(reading.best)}", style="dim")
    raise typer.Exit(int(failed))
