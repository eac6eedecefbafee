"""`--config FILE`: a command's options, from TOML. The command line and the environment win."""

import difflib
import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from lipedge.core.errors import LipedgeError
from lipedge.files.text import read_text
from lipedge.settings import OPTIONS, Option

_MAX_BYTES = 1_000_000


class ConfigError(LipedgeError):
    """A settings file cannot be used. The message holds no value, as one may be a password."""


def _apply(context: typer.Context, path: Path | None) -> Path | None:
    if path is not None:
        options = {each.name: each for each in context.command.params if each.name in OPTIONS}
        try:
            context.default_map = _defaults(path, options, context)
        except ConfigError as error:
            context.fail(str(error))
    return path


Config = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        is_eager=True,
        callback=_apply,
        help="Take options from a settings file, in TOML.",
    ),
]


def typed_options(context: typer.Context, names: Collection[str]) -> frozenset[str]:
    return frozenset(name for name in names if _source(context, name) == "COMMANDLINE")


def overridden(context: typer.Context, names: Collection[str]) -> set[str]:
    """The file's options that cannot go with a typed one, as its `profile` with --model."""
    typed = typed_options(context, names)
    return {
        name
        for name in names
        for other in typed
        if _source(context, name) == "DEFAULT_MAP"
        and (other in OPTIONS[name].excludes or name in OPTIONS[other].excludes)
    }


def _source(context: typer.Context, name: str) -> str | None:
    return getattr(context.get_parameter_source(name), "name", None)


def _defaults(path: Path, options: dict[Any, Any], context: typer.Context) -> dict[str, object]:
    import tomli

    try:
        settings = tomli.loads(read_text(path, _MAX_BYTES, LipedgeError))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f'{path} is not TOML: {error}. A line is like key = "text".') from error
    defaults: dict[str, object] = {}
    for key, value in settings.items():
        name = key.replace("-", "_")
        if name in OPTIONS and name not in options:  # It is for `run`, whose file this may be.
            continue
        if name not in options:
            raise ConfigError(f"{path}: unknown key {key!r}{_advice(name, value, options)}")
        if name in defaults:
            raise ConfigError(f"{path}: {key} is set twice")
        try:
            defaults[name] = _as_typed(name, value, options[name], path.parent)
            options[name].process_value(context, defaults[name])
        except (ConfigError, typer.BadParameter) as error:
            raise ConfigError(f"{path}: {key}: {error}") from error
    return defaults


def _advice(name: str, value: object, options: dict[Any, Any]) -> str:
    if isinstance(value, dict):
        return ". The file has no [sections]: put every key at the top."
    if name.removeprefix("no_") in options:
        return f". Write {name.removeprefix('no_')} = false."
    close = difflib.get_close_matches(name.lower(), options, n=1)
    return f". Did you mean {close[0].replace('_', '-')!r}?" if close else ""


def _as_typed(name: str, value: object, option: Any, folder: Path) -> object:
    """The value as it would be typed, so that it meets the same checks as on the command line."""
    if getattr(option, "is_flag", False):
        if not isinstance(value, bool):
            raise ConfigError("it takes true or false, without quotes")
        return value
    if isinstance(value, list) and (OPTIONS[name].metavar or "").endswith("X,Y,W,H"):
        return ",".join(map(_text, value))
    items = value if option.multiple and isinstance(value, list) else [value]
    texts = [_text(item) for item in items]
    # A service starts in some other folder, so a path is taken from where the file lies.
    located = [
        str(folder.absolute() / os.path.expanduser(text))  # noqa: PTH111, as Path's can raise
        if _is_path(OPTIONS[name], text)
        else text
        for text in texts
    ]
    return located if option.multiple else located[0]


def _is_path(option: Option, text: str) -> bool:
    return option.is_path(text) if option.is_path else option.typed_as in (Path, Path | None)


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ConfigError("it takes one number, or text in quotes")
    if "\0" in str(value):
        raise ConfigError("it holds a null character")
    return str(value)
