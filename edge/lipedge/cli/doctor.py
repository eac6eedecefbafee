"""`lipedge doctor`"""

import dataclasses
from functools import partial
from typing import Annotated

import typer
from rich.text import Text

from lipedge.cli import options
from lipedge.cli.camera import open_camera
from lipedge.cli.output import print_json, stdout
from lipedge.settings import Settings, Topic
from lipedge.tools.doctor.finding import Finding

_COLOURS = {"ok": "green", "absent": "dim", "warning": "yellow", "failed": "red"}


@options.with_settings(Topic.CAMERA)
def command(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="Check these, in place of every camera."),
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME|DIR", help="Check this model too.")
    ] = None,
    *,
    settings: Settings,
    json: options.Json = False,
) -> None:
    """Show what works on this machine, and how to mend what does not."""
    from lipedge.tools.doctor.cameras import check_cameras
    from lipedge.tools.doctor.engines import check_engines
    from lipedge.tools.doctor.models import check_models
    from lipedge.tools.doctor.system import check_power, check_versions

    areas = {
        "versions": check_versions(),
        "engines": check_engines(),
        "cameras": check_cameras(sources or [], opener=partial(open_camera, settings)),
        "models": check_models(models or []),
        "power": check_power(),
    }
    failed = 0
    for area, findings in areas.items():
        if not json:
            stdout.print(area.capitalize(), style="bold")
        for finding in findings:
            failed += finding.status == "failed"
            if json:
                print_json({"area": area, **dataclasses.asdict(finding)})
            else:
                _show(finding)
    if not json:
        stdout.print(f"Failed checks: {failed}" if failed else "Nothing failed.")
    raise typer.Exit(int(failed > 0))


def _show(finding: Finding) -> None:
    status = (f"  {finding.status:8}", _COLOURS[finding.status])
    stdout.print(Text.assemble(status, f"{finding.name}: {finding.detail}"))
    if finding.fix:
        stdout.print(f"{'':10}{'to add' if finding.status == 'absent' else 'fix'}: {finding.fix}")
