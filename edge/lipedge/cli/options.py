"""The options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from lipedge.core.sensitivity import SENSITIVITY
from lipedge.crops.features import DEFAULT_EMBEDDING
from lipedge.engines import EngineName
from lipedge.pipeline.hands_free import COOLDOWN, LISTEN
from lipedge.profiles import Profile, ProfileError
from lipedge.reader import LipReader
from lipedge.recognisers.table import DecoderName
from lipedge.tracking.choice import TrackerName, parse_mouth, parse_region


def _check_mouth(mouth: str) -> str:
    try:
        parse_mouth(mouth)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error
    return mouth


def _check_region(region: str | None) -> str | None:
    try:
        parse_region(region)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error
    return region


Profiles = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME|PATH",
        help="Taught phrases. By default, the profile `default`. Repeat it for several people.",
    ),
]
Embedding = Annotated[
    str,
    typer.Option(
        metavar="NAME|DIR",
        help="The lip encoder for taught phrases: the shipped one, or one from `lipedge train "
        "embedding`.",
    ),
]
Model = Annotated[
    str | None,
    typer.Option(metavar="NAME|DIR", help="A shipped model (grid), or a model folder."),
]
Grammar = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Read only these sentences, in place of the model's own."),
]
NoGrammar = Annotated[
    bool, typer.Option("--no-grammar", help="Allow the model's words in any order.")
]
Words = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Hold a `letters` model to the words of this list."),
]
Decoder = Annotated[
    DecoderName | None,
    typer.Option(
        help="For an Auto-AVSR model: the best path of its CTC head, or the joint search "
        "(the default).",
        show_default=False,
    ),
]
Mouth = Annotated[
    str,
    typer.Option(
        metavar="track|full|X,Y,W,H",
        callback=_check_mouth,
        help="Track a face, take the whole picture, or take a fixed box.",
    ),
]
Region = Annotated[
    str | None,
    typer.Option(
        metavar="X,Y,W,H",
        callback=_check_region,
        help="Track only a face in this part of the picture.",
    ),
]
Sensitivity = Annotated[
    float, typer.Option(min=0, max=1, help="Higher misses fewer commands; lower makes up fewer.")
]
Tracker = Annotated[TrackerName, typer.Option(help="What follows the face.")]
Engine = Annotated[EngineName, typer.Option(help="What runs the networks.")]
Threads = Annotated[int, typer.Option(min=1, max=256, help="CPU threads for each network.")]
Fps = Annotated[
    float, typer.Option(min=1, max=1000, help="The frame rate of image folders and bare MJPEG.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines, and nothing else.")]


@dataclass(frozen=True, slots=True)
class HandsFreeOptions:
    """When a stream's commands count."""

    cooldown: Annotated[
        float,
        typer.Option(min=0, metavar="SECONDS", help="Drop a command this soon after the last."),
    ] = COOLDOWN
    wake: Annotated[
        str | None, typer.Option(metavar="PHRASE", help="Read a command only after this phrase.")
    ] = None
    listen: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="How long the wake phrase lasts.")
    ] = LISTEN
    push_to_talk: Annotated[
        bool, typer.Option("--push-to-talk", help="Read only while the talk button is held.")
    ] = False


@dataclass(frozen=True, slots=True)
class ReaderOptions:
    """What reads, and how it finds the mouth."""

    profile: Profiles = None
    embedding: Embedding = DEFAULT_EMBEDDING
    model: Model = None
    grammar: Grammar = None
    no_grammar: NoGrammar = False
    words: Words = None
    decoder: Decoder = None
    mouth: Mouth = "track"
    region: Region = None
    tracker: Tracker = "onnx"
    engine: Engine = "auto"
    threads: Threads = 1
    sensitivity: Sensitivity = SENSITIVITY

    def __post_init__(self) -> None:
        if self.profile and self.model is not None:
            raise typer.BadParameter("it cannot go with --model", param_hint="--profile")
        if self.grammar and self.no_grammar:
            raise typer.BadParameter("it cannot go with --grammar", param_hint="--no-grammar")
        if self.model is None and (self.grammar or self.no_grammar or self.words or self.decoder):
            raise typer.BadParameter("a grammar, a word list or a decoder needs --model")
        if self.region is not None and self.mouth != "track":
            raise typer.BadParameter("it needs --mouth track", param_hint="--region")

    def open(
        self,
        hands_free: HandsFreeOptions | None = None,
        profile: Profile | Sequence[Profile] | None = None,
    ) -> LipReader:
        """A `profile` that the caller has opened stands in for the one that the options name."""
        settings = dataclasses.asdict(self) | (dataclasses.asdict(hands_free) if hands_free else {})
        settings["grammar"] = not settings.pop("no_grammar") and (self.grammar or True)
        settings["profile"] = profile or self.profile or None
        try:
            return LipReader(**settings)
        except ValueError as error:  # such as "nan", which passes any range
            raise typer.BadParameter(str(error)) from error


def require_takes(reader: LipReader) -> None:
    """Clips put to an empty profile would all be "not sure", which hides the mistake."""
    for profile in reader.profiles:
        if not profile.knows_a_phrase():
            raise ProfileError(
                f"the profile {profile.name} has no phrases yet. Use `lipedge teach`."
            )


def expand(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each keyword parameter that is a dataclass as one option for each field."""
    signature = inspect.signature(command)
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in signature.parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            fields = inspect.signature(groups[name]).parameters.values()
            parameters += [field.replace(kind=field.KEYWORD_ONLY) for field in fields]
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
        command(**values)

    gathered.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
