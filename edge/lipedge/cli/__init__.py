"""The command line. Each command has a module of its own."""

import importlib.metadata
import io
import logging
import sys
from typing import Annotated, Any

import cv2
import typer
from typer.core import TyperGroup

from lipedge.cli.output import StderrHandler, print_error, printable
from lipedge.core.errors import LipedgeError

_COMMANDS = (
    *("demo", "teach", "run", "read", "profile", "eval"),
    *("record", "dataset", "train", "import", "export", "build", "bench", "fetch", "doctor"),
)
_MODULES = {"eval": "evaluate", "import": "import_model"}  # that are not named as their command


class _Commands(TyperGroup):
    """Finds each command in the module of its name, and imports only the one that is run."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:  # Typer prints a usage error itself, and exports no base class.
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = printable(message)
            raise

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _COMMANDS:
            return None
        command = importlib.import_module(f"lipedge.cli.{_MODULES.get(cmd_name, cmd_name)}").command
        holder = typer.Typer(add_completion=False)
        if isinstance(command, typer.Typer):
            holder.add_typer(command, name=cmd_name)
        else:
            holder.command(cmd_name)(command)
        return typer.main.get_group(holder).commands[cmd_name]


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        print(importlib.metadata.version("lipedge"))
        raise typer.Exit


@app.callback()
def _lipedge(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Lip reading on the device: a camera in, text out, with no microphone and no cloud."""


def main() -> None:
    for package in ("lipedge", "lipedge_calibration", "lipedge_export", "lipedge_training"):
        log = logging.getLogger(package)
        log.addHandler(StderrHandler())
        log.setLevel(logging.INFO)
    # Our pictures are too small to gain from OpenCV's threads, which cost CPU time to wake.
    cv2.setNumThreads(1)
    if isinstance(sys.stdout, io.TextIOWrapper):  # An accent must not crash an ASCII terminal.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="lipedge")
    except (LipedgeError, OSError) as error:
        print_error(error)
        sys.exit(1)
