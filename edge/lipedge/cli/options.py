"""Turns the fields of `Settings`, and of other dataclasses, into a command's options."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from lipedge.cli.config import overridden, typed_options
from lipedge.profiles import Profile, ProfileError
from lipedge.reader import LipReader
from lipedge.settings import OPTIONS, SettingError, Settings, Topic
from lipedge.tracking.choice import TrackerName

_Command = Callable[..., None]
_FIELDS = {field.name: field for field in dataclasses.fields(Settings)}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def with_settings(
    *offered: Topic | str, argument: str | None = None, **defaults: object
) -> Callable[[_Command], _Command]:
    """Give a command's `settings` parameter these topics and single options. The rest are default.

    The option named by `argument` is typed without its name. `defaults` replace the declared ones.
    """
    names = [name for name, option in OPTIONS.items() if name in offered or option.topic in offered]

    def build(typer_context: typer.Context, **values: Any) -> Settings:
        dropped = overridden(typer_context, values)
        given = {n: v for n, v in values.items() if v not in (None, []) and n not in dropped}
        with usage_errors():
            return Settings(**given, typed=typed_options(typer_context, values))

    parameters = [
        inspect.Parameter(
            "typer_context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context
        ),
        *(_parameter(name, defaults, positional=name == argument) for name in names),
    ]
    return lambda command: _replace_parameter(command, "settings", parameters, build)


def expand(command: _Command) -> _Command:
    """Show Typer each parameter that is a dataclass as one option for each field."""
    for name, parameter in inspect.signature(command).parameters.items():
        group: Any = parameter.annotation
        if dataclasses.is_dataclass(parameter.annotation):
            fields = inspect.signature(group).parameters.values()
            parameters = [field.replace(kind=field.KEYWORD_ONLY) for field in fields]
            command = _replace_parameter(command, name, parameters, group)
    return command


@contextmanager
def usage_errors() -> Iterator[None]:
    """Report a wrong value as misuse, with options named as they are typed."""
    try:
        yield
    except SettingError as error:
        problem = re.sub(f"`({'|'.join(OPTIONS)})`", lambda name: flag(name[1]), error.problem)
        raise typer.BadParameter(problem, param_hint=flag(error.option)) from error
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def open_reader(
    settings: Settings, profile: Profile | Sequence[Profile] | None = None
) -> LipReader:
    """A `profile` that the caller has opened replaces the one that the settings name."""
    keywords = settings.reader_keywords()
    keywords["profile"] = profile or settings.profile
    with usage_errors():
        return LipReader(**keywords)


def require_takes(reader: LipReader) -> None:
    """An empty profile would answer "not sure" to every clip, which hides the mistake."""
    for member in reader.controller.profiles.members if reader.controller.profiles else ():
        if not member.learner.stack.knows_a_phrase():
            raise ProfileError(
                f"the profile {member.profile.name} has no phrases yet. Use `lipedge teach`."
            )


def _replace_parameter(
    command: _Command, name: str, parts: Sequence[inspect.Parameter], build: Callable[..., object]
) -> _Command:
    """A command that takes `parts`, from which `build` makes the parameter `name`."""
    signature = inspect.signature(command)
    parameters = [
        each
        for parameter in signature.parameters.values()
        for each in (parts if parameter.name == name else [parameter])
    ]

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        built = build(**{part.name: values.pop(part.name) for part in parts})
        command(**values, **{name: built})

    gathered.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def _parameter(name: str, defaults: dict[str, object], *, positional: bool) -> inspect.Parameter:
    option, default = OPTIONS[name], defaults.get(name, _FIELDS[name].default)
    if option.typed_as is Path and not isinstance(default, Path):  # as `grammar=True`
        default = None
    info = (
        typer.Argument(help=option.help, show_default=not option.secret)
        if positional
        else _typer_option(name)
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[option.typed_as, info],
    )


def _typer_option(name: str) -> Any:
    option, default = OPTIONS[name], _FIELDS[name].default

    def check(value: Any) -> Any:
        if option.check and value is not None:
            with usage_errors():
                option.check(value)
        return value

    return typer.Option(
        f"{flag(name)}/{flag(f'no_{name}')}" if option.negatable else flag(name),
        help=option.help,
        metavar=option.metavar,
        min=option.min,
        max=option.max,
        callback=check,
        envvar=option.envvar,
        show_default=bool(default) and not option.secret,
        rich_help_panel=option.topic.value,
    )


# For a command that takes a few single options, and no `Settings`.
Embedding = Annotated[str, _typer_option("embedding")]
Sensitivity = Annotated[float, _typer_option("sensitivity")]
Mouth = Annotated[str, _typer_option("mouth")]
Region = Annotated[str | None, _typer_option("region")]
Tracker = Annotated[TrackerName, _typer_option("tracker")]
Fps = Annotated[float, _typer_option("fps")]
Rotate = Annotated[int, _typer_option("rotate")]
Addressed = Annotated[
    bool,
    typer.Option("--addressed", help="Judge each clip as if it followed the talk button."),
]
Json = Annotated[bool, _typer_option("json")]
