"""The typed values that every output shares. Times are seconds on the source's clock."""

import dataclasses
import secrets
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, ClassVar, Literal

StateName = Literal["no_face", "ready", "speaking", "asleep", "paused", "camera_lost"]

# Why there is no text. `lipedge.core.reasons` puts each in words.
Reason = Literal[
    "no_speech",
    "no_phrases",
    "unlike_any_phrase",
    "too_close",
    "partial_match",
    "after_other_speech",
    "several_faces",
    "not_a_command",
    "missing_slot",
    "value_alone",
    "inactive",
    "outside_set",
    "unknown_word",
    "low_confidence",
    "too_dark",
    "too_far",
    "unsteady_light",
    "too_faint",
    "camera_moved",
    "partly_unseen",
    "turned_away",
    "no_face",
    "cut_short",
    "too_long",
    "too_late",
    "learning",
]

PixelBox = tuple[int, int, int, int]  # x, y, width, height in the picture, as `--region` takes it

# Left out of the JSON when they hold nothing.
_OPTIONAL = (
    "guesses",
    "intent",
    "payload",
    "reason",
    "rival",
    "slots",
    "missing_slot",
    "profile",
    "face",
    "words",
)
_FLAGS = ("asks", "confirmed")  # left out when false


@dataclass(frozen=True, slots=True)
class Guess:
    text: str
    confidence: float  # 0..1


@dataclass(frozen=True, slots=True)
class Word:
    """One word of a caption."""

    text: str
    confidence: float  # 0..1
    doubtful: bool = False  # whether to mark it
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """What one utterance said."""

    text: str | None  # None when the reader is not sure
    best: str | None  # its best guess regardless; None only if there was nothing to read
    confidence: float  # 0..1
    guesses: tuple[Guess, ...] = ()  # up to three, best first
    intent: str | None = None  # a taught phrase's own, and only along with `text`
    payload: Any = None  # likewise: any JSON value
    reason: Reason | None = None  # set if and only if `text` is None
    rival: str | None = None  # with "too_close": the phrase that `best` could not be told from
    slots: dict[str, Any] | None = None  # a pattern's values by slot, only along with `text`
    missing_slot: str | None = None  # with "missing_slot": the name of that slot
    profile: str | None = None  # with taught phrases: whose they are
    face: PixelBox | None = None  # with a tracked face: where it was
    words: tuple[Word, ...] = ()  # of a caption
    asks: bool = False  # whether lipedge asks if `best` was meant; only without `text`

    def __post_init__(self) -> None:
        if self.text is None or self.words:  # Only a sure command may be acted on.
            for name in ("intent", "payload", "slots"):
                object.__setattr__(self, name, None)
        if self.text is not None:
            object.__setattr__(self, "reason", None)
            object.__setattr__(self, "asks", False)
        elif self.reason is None:
            reason = "no_speech" if self.best is None else "low_confidence"
            object.__setattr__(self, "reason", reason)


NO_SPEECH = Reading(text=None, best=None, confidence=0.0)


@dataclass(frozen=True, slots=True)
class Utterance:
    """Someone spoke and has finished. Act on `text`, never on `best`.

    It has every field of `Reading`, with the same meaning.
    """

    type: ClassVar[str] = "utterance"
    id: str  # unique across runs
    time: datetime  # by the wall clock, when the speech ended or was confirmed
    text: str | None
    best: str | None
    confidence: float
    start: float
    end: float
    at: float  # the time of the frame that it was reported on
    guesses: tuple[Guess, ...] = ()
    intent: str | None = None
    payload: Any = None
    reason: Reason | None = None
    rival: str | None = None
    slots: dict[str, Any] | None = None
    missing_slot: str | None = None
    profile: str | None = None
    face: PixelBox | None = None
    words: tuple[Word, ...] = ()
    asks: bool = False
    confirmed: bool = False  # whether it is a command that was sent after a yes

    @property
    def reading(self) -> Reading:
        return Reading(**{f.name: getattr(self, f.name) for f in dataclasses.fields(Reading)})


@dataclass(frozen=True, slots=True)
class Partial:
    """The words so far, for display. The utterance may yet change them or be "not sure"."""

    type: ClassVar[str] = "partial"
    best: str | None  # None when earlier words are taken back
    at: float


@dataclass(frozen=True, slots=True)
class State:
    type: ClassVar[str] = "state"
    state: StateName
    at: float


@dataclass(frozen=True, slots=True)
class Wake:
    """Someone said the wake phrase."""

    type: ClassVar[str] = "wake"
    at: float
    until: float  # by when the command must start
    profile: str | None = None
    face: PixelBox | None = None


@dataclass(frozen=True, slots=True)
class Stats:
    """Totals for a stream that has ended."""

    type: ClassVar[str] = "stats"
    frames: int  # read
    dropped: int  # by a live source, because the reader was busy
    seconds: float


Event = Utterance | Partial | State | Wake | Stats


class UtteranceStamper:
    """Adds the id and wall-clock time that let a consumer drop a repeated or late utterance."""

    def __init__(self) -> None:
        self._run = secrets.token_hex(4)
        self._count = 0

    def stamp(
        self, reading: Reading, start: float, end: float, at: float, said_at: float
    ) -> Utterance:
        """`said_at` is the Unix time of `end`."""
        self._count += 1
        said = {field.name: getattr(reading, field.name) for field in dataclasses.fields(reading)}
        name, time = f"{self._run}-{self._count}", datetime.fromtimestamp(said_at, timezone.utc)
        return Utterance(id=name, time=time, start=start, end=end, at=at, **said)


def to_json(value: Event | Reading) -> dict[str, object]:
    """The JSON object that `--json` prints."""
    fields: dict[str, object] = {} if isinstance(value, Reading) else {"type": value.type}
    for name, field in dataclasses.asdict(value).items():
        if (name in _OPTIONAL and field in (None, ())) or (name in _FLAGS and not field):
            continue
        if isinstance(field, datetime):
            field = field.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        elif name in ("guesses", "words"):
            field = [_rounded(each) for each in field]
        elif name == "face":
            field = list(field)
        elif isinstance(field, float) and name != "payload":
            field = round(field, 3)
        fields[name] = field
    return fields


def _rounded(fields: dict[str, object]) -> dict[str, object]:
    given = {name: value for name, value in fields.items() if value is not None}
    return {name: round(v, 3) if isinstance(v, float) else v for name, v in given.items()}
