"""Every option of the reader and of `lipedge run`, each declared once.

A field here is an option of the commands that offer its topic, and a key of the settings file. A
field of `ReaderSettings` is also a keyword of `LipReader`.
"""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, get_args

from lipedge.core.events import PixelBox
from lipedge.core.sensitivity import SENSITIVITY
from lipedge.engines import engine_name
from lipedge.models.folder import DEFAULT_EMBEDDING, SHIPPED_MODELS
from lipedge.pipeline.dialogue import COOLDOWN, LISTEN
from lipedge.profiles import Profile, Profiles, phrase_key
from lipedge.profiles.names import is_path
from lipedge.recognisers.table import DecoderName
from lipedge.recognisers.utterance.custom import CustomRecogniser
from lipedge.sources import DEFAULT_FPS, CameraFormat, check_rotation
from lipedge.sources.url import URL
from lipedge.tracking.choice import TrackerName, parse_mouth, parse_region

PathLike = str | os.PathLike[str]


class Topic(Enum):
    """A group of options that a command offers together. The value heads them in `--help`."""

    READER = "What reads"
    MOUTH = "Finding the mouth"
    ENGINE = "Engine"
    HANDS_FREE = "Hands-free"
    SOURCE = "Source"
    CAMERA = "Camera"  # Each is also a keyword of `open_source`.
    PAGE = "The page"
    SPEECH = "Speech"
    MQTT = "MQTT"
    OUTPUT = "Output"


@dataclass(frozen=True, slots=True)
class Option:
    topic: Topic
    help: str
    metavar: str | None = None
    min: float | None = None
    max: float | None = None
    check: Callable[[Any], object] | None = None  # raises a ValueError for a wrong value
    needs: str | None = None  # another option, without which this one is an error
    excludes: tuple[str, ...] = ()  # options that it cannot go with
    typed_as: Any = None  # its type on the command line, if that is not the field's own
    is_path: Callable[[str], bool] | None = None  # for text that is a path or a name
    negatable: bool = False  # whether a switch has a --no- form
    envvar: str | None = None
    secret: bool = False  # whether it may hold a password, which `--help` must not show


class SettingError(ValueError):
    """`problem` names other options in backticks, so that the command line can add the dashes."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(f"{option}: {problem}")
        self.option, self.problem = option, problem


def parse_size(text: str) -> tuple[int, int]:
    if size := re.fullmatch(r"\s*([0-9]{1,4})\s*[x×*,]\s*([0-9]{1,4})\s*", text, re.IGNORECASE):
        return int(size[1]), int(size[2])
    raise ValueError("it is a width and a height in pixels, such as 1280x720")


def _check_topic(text: str) -> None:
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", text):
        raise ValueError("it takes letters, digits, _ . or -, with / between")


def _check_words(text: str) -> None:
    if not phrase_key(text):
        raise ValueError(f"the wake phrase needs at least one word, not {text!r}")


def _is_model_folder(text: str) -> bool:
    return text not in {folder.name for folder in SHIPPED_MODELS.iterdir()}


def _is_recording(text: str) -> bool:
    return not (URL.fullmatch(text) or re.fullmatch(r"\d{1,4}|browser|-", text))


@dataclass(frozen=True, kw_only=True)
class ReaderSettings:
    """The keywords of `LipReader`."""

    profile: Annotated[
        Profiles | None,
        Option(
            Topic.READER,
            "Taught phrases. By default, the profile `default`. Repeat it for several people.",
            "NAME|PATH",
            excludes=("model", "recogniser"),
            typed_as=list[str],
            is_path=is_path,
        ),
    ] = None
    shared: Annotated[
        Profile | PathLike | None,
        Option(
            Topic.READER,
            "Other people's takes, under each profile's own. With it, a profile may be new.",
            "NAME|PATH",
            excludes=("model", "recogniser"),
            typed_as=str,
            is_path=is_path,
        ),
    ] = None
    embedding: Annotated[
        PathLike,
        Option(
            Topic.READER,
            "The lip encoder for taught phrases: the shipped one, or one from "
            "`lipedge train embedding`.",
            "NAME|DIR",
            excludes=("model", "recogniser"),
            typed_as=str,
            is_path=_is_model_folder,
        ),
    ] = DEFAULT_EMBEDDING
    model: Annotated[
        PathLike | None,
        Option(
            Topic.READER,
            "A shipped model (grid), or a model folder.",
            "NAME|DIR",
            excludes=("recogniser",),
            typed_as=str,
            is_path=_is_model_folder,
        ),
    ] = None
    recogniser: CustomRecogniser | None = None  # With no `Option`, it is for Python only.
    grammar: Annotated[
        PathLike | bool,
        Option(
            Topic.READER,
            "Read only these sentences, in place of the model's own.",
            "FILE",
            needs="model",
            typed_as=Path,
        ),
    ] = True
    commands: Annotated[
        PathLike | None,
        Option(
            Topic.READER,
            "Limit a CTC model to this command set, with its intents, slots and wake phrase.",
            "FILE",
            needs="model",
            excludes=("no_grammar", "grammar", "words"),
            typed_as=Path,
        ),
    ] = None
    words: Annotated[
        PathLike | None,
        Option(
            Topic.READER,
            "Hold a `letters` model to the words of this list.",
            "FILE",
            needs="model",
            typed_as=Path,
        ),
    ] = None
    decoder: Annotated[
        DecoderName | None,
        Option(
            Topic.READER,
            "For an Auto-AVSR model: the best path of its CTC head, or the joint search "
            "(the default).",
            needs="model",
        ),
    ] = None
    context: Annotated[
        str | None,
        Option(Topic.READER, "Make the commands of this context active too.", "NAME"),
    ] = None
    sensitivity: Annotated[
        float,
        Option(Topic.READER, "Higher misses fewer commands; lower makes up fewer.", min=0, max=1),
    ] = SENSITIVITY

    mouth: Annotated[
        str | PixelBox,
        Option(
            Topic.MOUTH,
            "Track a face, take the whole picture, or take a fixed box.",
            "track|full|X,Y,W,H",
            check=parse_mouth,
            typed_as=str,
        ),
    ] = "track"
    region: Annotated[
        str | PixelBox | None,
        Option(
            Topic.MOUTH,
            "Track only a face in this part of the picture.",
            "X,Y,W,H",
            check=parse_region,
            typed_as=str,
        ),
    ] = None
    tracker: Annotated[TrackerName, Option(Topic.MOUTH, "What follows the face.")] = "onnx"

    engine: Annotated[
        str,
        Option(
            Topic.ENGINE,
            "What runs the networks: auto, cpu, tensorrt, or an execution provider such as cuda, "
            "openvino or coreml. `lipedge doctor` lists those that are installed.",
            "NAME",
            check=engine_name,
        ),
    ] = "auto"
    threads: Annotated[
        int, Option(Topic.ENGINE, "CPU threads for each network.", min=1, max=256)
    ] = 1

    cooldown: Annotated[
        float,
        Option(Topic.HANDS_FREE, "Drop a command this soon after the last.", "SECONDS", min=0),
    ] = COOLDOWN
    wake: Annotated[
        str | None,
        Option(
            Topic.HANDS_FREE, "Read a command only after this phrase.", "PHRASE", check=_check_words
        ),
    ] = None
    listen: Annotated[
        float, Option(Topic.HANDS_FREE, "How long the wake phrase lasts.", "SECONDS", min=0.1)
    ] = LISTEN
    push_to_talk: Annotated[
        bool, Option(Topic.HANDS_FREE, "Read only while the talk button is held.", negatable=True)
    ] = False
    learn: Annotated[
        bool,
        Option(Topic.HANDS_FREE, 'Learn from the answers to "Did you mean ...?".', negatable=True),
    ] = True

    def __post_init__(self) -> None:
        given = self.given()
        for name, value in given.items():
            if name in OPTIONS:
                _check(name, value, given)
        if self.region is not None and self.mouth != "track":
            raise SettingError("region", "it needs `mouth` track")

    def given(self) -> dict[str, Any]:
        """The values that are not the default."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name: value
            for field, value in values
            if value is not field.default and (field.default is None or value != field.default)
        }


@dataclass(frozen=True, kw_only=True, repr=False)  # A URL may hold a password.
class Settings(ReaderSettings):
    """The reader's settings, and those that only commands have."""

    typed: frozenset[str] = frozenset()  # the options that were on the command line

    no_grammar: Annotated[
        bool,
        Option(
            Topic.READER,
            "Allow the model's words in any order.",
            needs="model",
            excludes=("grammar",),
        ),
    ] = False

    source: Annotated[
        str,
        Option(
            Topic.SOURCE,
            "A camera number (0 by default), `browser` for the page's own camera, a v4l2://, "
            "csi://, rtsp:// or http:// URL, a video, an image folder, or - for standard input.",
            is_path=_is_recording,
            secret=True,
        ),
    ] = "0"
    fps: Annotated[
        float,
        Option(Topic.SOURCE, "The frame rate of image folders and bare MJPEG.", min=1, max=1000),
    ] = DEFAULT_FPS
    realtime: Annotated[bool, Option(Topic.SOURCE, "Pace a file like a camera.")] = False

    rotate: Annotated[
        int,
        Option(
            Topic.CAMERA,
            "Turn the picture clockwise, for a camera that is mounted on its side.",
            "90|180|270",
            check=check_rotation,
        ),
    ] = 0
    camera_size: Annotated[
        str | None, Option(Topic.CAMERA, "A local camera's picture size.", "WxH", check=parse_size)
    ] = None
    camera_fps: Annotated[
        float | None,
        Option(Topic.CAMERA, "A local camera's frame rate. By default 30.", "N", min=1, max=1000),
    ] = None
    camera_format: Annotated[
        CameraFormat | None,
        Option(Topic.CAMERA, "A USB camera's format. By default, one that reaches the rate."),
    ] = None
    camera_ca: Annotated[
        Path | None,
        Option(Topic.CAMERA, "Trust this certificate for an https:// or rtsps:// camera.", "FILE"),
    ] = None

    serve: Annotated[
        bool | None,
        Option(
            Topic.PAGE,
            "Serve the page, /events and /metrics. On for a camera, off for a file.",
            negatable=True,
        ),
    ] = None
    port: Annotated[
        int | None,
        Option(
            Topic.PAGE,
            "The page's port. By default 8765, or a free one if that is taken.",
            "N",
            min=0,
            max=65535,
        ),
    ] = None
    lan: Annotated[
        bool,
        Option(
            Topic.PAGE,
            "Let phones on the network in, over HTTPS, with the token in a QR code.",
            negatable=True,
        ),
    ] = False
    token: Annotated[
        str | None,
        Option(
            Topic.PAGE,
            "Require this token, in place of the device's own.",
            "TEXT",
            envvar="LIPEDGE_TOKEN",
            secret=True,
        ),
    ] = None
    allow_host: Annotated[
        list[str] | None,
        Option(
            Topic.PAGE,
            "Answer to this host name too, with the token, as behind a proxy. May be repeated.",
            "NAME",
        ),
    ] = None
    cert: Annotated[
        Path | None,
        Option(
            Topic.PAGE,
            "A PEM certificate for HTTPS, in place of the one that the device makes.",
            "FILE",
        ),
    ] = None
    key: Annotated[
        Path | None,
        Option(Topic.PAGE, "Its key, unless that is in the same file.", "FILE", needs="cert"),
    ] = None
    forget_choices: Annotated[
        bool, Option(Topic.PAGE, "Undo what was chosen earlier on the page or over MQTT.")
    ] = False

    speak: Annotated[
        bool,
        Option(
            Topic.SPEECH,
            "Say each sure text aloud on this device. It needs the `speech` extra.",
            negatable=True,
        ),
    ] = False
    voice: Annotated[
        str | None,
        Option(
            Topic.SPEECH,
            "en_US-ljspeech-medium by default, en_US-john-medium, en_GB-cori-high, or any Piper "
            "voice's .onnx file. A page with no offline voice uses it too.",
            "NAME|FILE",
            is_path=is_path,
        ),
    ] = None

    mqtt: Annotated[
        str | None,
        Option(
            Topic.MQTT,
            "Send events to mqtt:// or mqtts://USER:PASS@HOST.",
            "URL",
            envvar="LIPEDGE_MQTT",
            secret=True,
        ),
    ] = None
    name: Annotated[
        str | None,
        Option(Topic.MQTT, "This device's name in topics. By default its host name.", "TEXT"),
    ] = None
    mqtt_ca: Annotated[
        Path | None, Option(Topic.MQTT, "Trust this authority, in place of the system's.", "FILE")
    ] = None
    mqtt_cert: Annotated[Path | None, Option(Topic.MQTT, "This device's certificate.", "FILE")] = (
        None
    )
    mqtt_key: Annotated[
        Path | None, Option(Topic.MQTT, "That certificate's private key.", "FILE")
    ] = None
    home_assistant: Annotated[
        bool,
        Option(Topic.MQTT, "Announce this device to Home Assistant.", needs="mqtt", negatable=True),
    ] = False
    home_assistant_prefix: Annotated[
        str, Option(Topic.MQTT, "Its discovery prefix.", "TOPIC", check=_check_topic)
    ] = "homeassistant"

    json: Annotated[bool, Option(Topic.OUTPUT, "Print JSON Lines, and nothing else.")] = False
    quiet: Annotated[
        bool | None,
        Option(
            Topic.OUTPUT,
            "Do not print what is said, unless with --json. On where stdout is the journal.",
            negatable=True,
            envvar="LIPEDGE_QUIET",
        ),
    ] = None
    subtitles: Annotated[
        Path | None,
        Option(Topic.OUTPUT, "Write what is read to a .srt or .vtt file, as it goes.", "FILE"),
    ] = None

    def of(self, *topics: Topic) -> dict[str, Any]:
        """The values of these topics that are not the default."""
        given = self.given()
        return {n: given[n] for n, each in OPTIONS.items() if n in given and each.topic in topics}

    def reader_keywords(self) -> dict[str, Any]:
        keywords = {field.name: getattr(self, field.name) for field in fields(ReaderSettings)}
        return keywords | {"grammar": not self.no_grammar and self.grammar}


OPTIONS: dict[str, Option] = {
    field.name: replace(extra, typed_as=extra.typed_as or get_args(field.type)[0])
    for field in fields(Settings)
    for extra in get_args(field.type)
    if isinstance(extra, Option)
}


def _check(name: str, value: Any, given: dict[str, Any]) -> None:
    option = OPTIONS[name]
    if option.min is not None:
        most = math.inf if option.max is None else option.max
        if not (option.min <= value <= most and math.isfinite(value)):
            allowed = "or more" if option.max is None else f"to {option.max:g}"
            raise SettingError(name, f"it is {option.min:g} {allowed}, not {value}")
    try:
        if option.check:
            option.check(value)
    except ValueError as error:
        raise SettingError(name, str(error)) from error
    if option.needs and option.needs not in given:
        raise SettingError(name, f"it needs `{option.needs}`")
    for other in option.excludes:
        if other in given:
            raise SettingError(name, f"it cannot go with `{other}`")
