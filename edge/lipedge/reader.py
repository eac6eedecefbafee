"""The reader that programs use."""

import inspect
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, get_type_hints

from lipedge.control.active_profiles import ActiveProfiles
from lipedge.control.commands import Answer, CommandError, Hold, Release
from lipedge.control.controller import Controller
from lipedge.control.teaching import TakePlan
from lipedge.core.errors import ModelError, TakeError
from lipedge.core.events import Event, Reading
from lipedge.core.frame import Frame, Pixels
from lipedge.core.sensitivity import SENSITIVITY, USUAL_THRESHOLD, threshold_for
from lipedge.crops.activity import RATE
from lipedge.crops.features import CROP, TRACKED_CROP, FeatureExtractor
from lipedge.engines import EngineLoader, engine_loader
from lipedge.files.text import words_of
from lipedge.models.folder import (
    Model,
    calibration_of,
    load_embedding,
    load_model,
    shipped_variant,
)
from lipedge.pipeline.dialogue import Dialogue, WakePhrase
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.pipeline.pipeline import Pipeline
from lipedge.profiles import Contents, Profile, Profiles, open_profiles, read_set
from lipedge.profiles.apply import contents_of
from lipedge.recognisers.base import Recogniser
from lipedge.recognisers.phrases.recogniser import PhraseRecogniser
from lipedge.recognisers.phrases.review import Review
from lipedge.recognisers.table import open_recogniser, typed_commands
from lipedge.recognisers.utterance.custom import CustomAdapter, crop_of
from lipedge.settings import PathLike, ReaderSettings, SettingError
from lipedge.sources import DEFAULT_FPS, Outage, Source, between, open_clip
from lipedge.tracking.choice import open_tracker, parse_mouth, parse_region

log = logging.getLogger(__name__)

_Keywords = ParamSpec("_Keywords")


def _with_keywords_of(
    settings: Callable[_Keywords, object],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, _Keywords], None]]:
    """Show type checkers, editors and `help` the fields of `settings` in place of `**keywords`."""

    def decorate(method: Callable[..., None]) -> Callable[..., None]:
        types, own = get_type_hints(settings), inspect.signature(method)
        fields = inspect.signature(settings).parameters.values()
        keywords = [field.replace(annotation=types[field.name]) for field in fields]
        vars(method)["__signature__"] = own.replace(parameters=[own.parameters["self"], *keywords])
        return method

    return decorate


class LipReader:
    """Reads lips from clips or from a stream. One reader serves one stream, on one thread.

    It reads the phrases of one or several profiles, or with a trained `model`, or with a program's
    own `recogniser`. Given none, it reads the profile named `default`. docs/reference.md describes
    every argument. All that changes is kept by its `controller`.
    """

    @_with_keywords_of(ReaderSettings)
    def __init__(self, **keywords: Any) -> None:
        settings = ReaderSettings(**keywords)
        self.engine = engine_loader(settings.engine, settings.threads)
        variant = partial(shipped_variant, int8=self.engine.prefers_int8)
        if settings.model is not None:
            settings = replace(settings, model=variant(settings.model))
        elif settings.recogniser is None:
            settings = replace(settings, embedding=variant(settings.embedding))
        self.model = None if settings.model is None else _load_model(settings.model, settings)
        with ExitStack() as parts:
            self.controller = _open_controller(settings, self.engine, self.model, parts)
            self.context = settings.context
            self._parts = parts.pop_all()

    # Reading

    def read(
        self,
        clip: PathLike,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float = DEFAULT_FPS,
        rotate: int = 0,
        addressed: bool = False,
    ) -> Reading:
        """Read a video or image folder that holds one utterance, between two times if given.

        Any stream under way is forgotten. `fps` is an image folder's rate. `rotate` turns the
        picture clockwise by 90, 180 or 270 degrees. With `addressed`, it is judged as if it
        followed the talk button.
        """
        with _frames_of(clip, start, end, fps, rotate) as (frames, name):
            return self.read_frames(frames, name, addressed=addressed)

    def read_frames(
        self, frames: Iterable[Frame], name: str = "the clip", *, addressed: bool = False
    ) -> Reading:
        """Like `read`, for frames of your own. `name` is for error messages."""
        return self.controller.read(map(_checked_frame, frames), name, addressed=addressed)

    def push(self, frame: Frame) -> list[Event]:
        """Take a stream's next frame, and return the events that it brings about."""
        return self.controller.push(_checked_frame(frame))

    def interrupt(self) -> list[Event]:
        """Say that the camera is lost. Any utterance under way ends as "not sure"."""
        return self.controller.push(Outage("The camera is lost."))

    def flush(self) -> list[Event]:
        """End the stream, and return the utterance that was under way, if any."""
        return self.controller.flush()

    def reset(self) -> None:
        """Forget the stream, with any utterance under way."""
        self.controller.reset()

    def stream(self, source: Source) -> Iterator[Event]:
        """Push every frame of a source, flush, and end with its `Stats`."""
        if not isinstance(source, Source):
            raise TypeError("stream() takes a Source. Make one with open_source().")
        for events in self.controller.run(source):
            yield from events

    def threshold(self, sensitivity: float = SENSITIVITY) -> float:
        """The least confidence that gives text at a sensitivity."""
        usual = self.model.manifest.threshold if self.model else USUAL_THRESHOLD
        return threshold_for(sensitivity, usual)

    # Hands-free. Any thread may use these; they take effect at the next frame.

    def press(self) -> None:
        """Hold the talk button down."""
        self.controller.send(Hold(), self)

    def release(self) -> None:
        self.controller.send(Release(), self)

    def answer(self, yes: bool) -> None:
        """Answer the open question, if there is one. A stream then gives the confirmed command."""
        if question := self.controller.question:
            self.controller.send(Answer(yes=bool(yes), question=question.id), self)

    @property
    def push_to_talk(self) -> bool:
        return self.controller.dialogue.push_to_talk

    @push_to_talk.setter
    def push_to_talk(self, wanted: bool) -> None:
        self.controller.dialogue.push_to_talk = wanted

    @property
    def paused(self) -> bool:
        return self.controller.paused

    @paused.setter
    def paused(self, wanted: bool) -> None:
        self.controller.paused = wanted

    @property
    def context(self) -> str | None:
        """Which commands are active, besides those that name no context."""
        return self.controller.context

    @context.setter
    def context(self, name: str | None) -> None:
        if name and self.controller.profiles:
            self.controller.profiles.poll()  # A set may just have been applied.
        try:
            self.controller.set_context(name)
        except CommandError as error:
            raise SettingError("context", str(error)) from error

    # Teaching

    @property
    def profiles(self) -> list[Profile]:
        active = self.controller.profiles
        return [member.profile for member in active.members] if active else []

    @property
    def profile(self) -> Profile | None:
        """The one that takes are added to: the first."""
        return next(iter(self.profiles), None)

    def use_profile(self, profile: Profiles) -> None:
        """Read another person's phrases, or several people's, from the next frame on."""
        self._taught()
        opened = open_profiles(profile)
        self.cancel_take()
        self.controller.use_profiles(opened)

    def teach(
        self,
        text: str | None,
        clip: PathLike,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float = DEFAULT_FPS,
        rotate: int = 0,
    ) -> int:
        """Add a clip to the profile as a take of `text`, or of "not a command". Return its id."""
        return self.add_take(
            text, self.take_from(clip, start=start, end=end, fps=fps, rotate=rotate)
        )

    def add_take(self, text: str | None, crops: Pixels | None) -> int:
        """Store what `end_take`, `take_from` or `crops_of` gave."""
        if crops is None:
            raise TakeError("there are no crops to teach: that utterance is unknown, or too old")
        return self._taught().named().editor.add_take(text, crops)

    def take_from(
        self,
        clip: PathLike,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float = DEFAULT_FPS,
        rotate: int = 0,
    ) -> Pixels:
        """The mouth crops of a clip's speech. Any stream under way is forgotten."""
        self._taught()
        with _frames_of(clip, start, end, fps, rotate) as (frames, name):
            return self.controller.take_from(frames, name)

    def start_take(self) -> None:
        """Record the frames that are pushed from now on, in place of reading them."""
        self._taught()
        self.cancel_take()
        self.controller.start_take(TakePlan(until="told"), lambda crops: crops, self)

    @property
    def take_finished(self) -> bool:
        """Whether the mouth has moved since `start_take`, and is still again."""
        return self.controller.teaching.is_finished(self)

    def end_take(self) -> Pixels:
        """Stop recording, and return the mouth crops of the speech."""
        crops: Pixels = self.controller.teaching.collect(self, self.controller.pipeline.time)
        return crops

    def cancel_take(self) -> None:
        self.controller.teaching.discard(self)

    def crops_of(self, utterance_id: str) -> Pixels | None:
        """The crops of a recent utterance, with which to teach what it really was."""
        lines = self.controller.lines()
        return next((line.crops for line in lines if line.utterance.id == utterance_id), None)

    def review(self) -> Review:
        """Which of the profile's phrases look alike, and which takes are bad."""
        self._taught()
        return self.controller.review()

    def close(self) -> None:
        self._parts.close()

    def __enter__(self) -> "LipReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _taught(self) -> ActiveProfiles:
        if self.controller.profiles is None:
            raise ValueError("this reader has a model, and only a profile can be taught")
        return self.controller.profiles


def _load_model(name: PathLike, settings: ReaderSettings) -> Model:
    model = load_model(name)
    manifest = model.manifest
    if settings.mouth == "track" and not manifest.tracked:
        log.warning("%s learnt from a fixed box, not a tracked face. Try --mouth full.", name)
    unknown = set(words_of(settings.wake or "")) - set(words_of(" ".join(manifest.words)))
    if unknown and not manifest.spells:
        raise ModelError(f"{name} cannot be woken: it does not know the word {min(unknown)!r}")
    return model


def _open_controller(
    settings: ReaderSettings, engine: EngineLoader, model: Model | None, parts: ExitStack
) -> Controller:
    """Build the way of a frame. `parts` gets everything that must be closed."""
    dialogue = Dialogue(
        settings.cooldown, settings.listen, settings.push_to_talk, settings.sensitivity
    )
    wake, commands = settings.wake, None
    if settings.commands is not None:
        typed = read_set(Path(settings.commands))
        wake = wake or typed.wake
        commands = contents_of(replace(typed, wake=wake))
    dialogue.wake = None if wake is None else WakePhrase(wake)
    mouth, region = parse_mouth(settings.mouth), parse_region(settings.region)
    tracked = mouth == "track"
    recogniser: Recogniser
    if (custom := settings.recogniser) is not None:
        size, rate = crop_of(custom), custom.rate
        recogniser = CustomAdapter(custom, engine)
    elif model is not None:
        size, rate = model.manifest.crop, model.manifest.rate
        recogniser = _open_model_recogniser(model, settings, engine, commands)
    else:
        size, rate = TRACKED_CROP if tracked else CROP, RATE
        shared = None if settings.shared is None else open_profiles(settings.shared)[0]
        opened = open_profiles(settings.profile, create=shared is not None)
        embedding = load_embedding(settings.embedding)
        open_extractor = partial(FeatureExtractor, engine, embedding)
        recogniser = PhraseRecogniser(open_extractor(), calibration_of(embedding))
    parts.callback(recogniser.close)
    tracker = parts.enter_context(closing(open_tracker(mouth, settings.tracker, engine, region)))
    pipeline = Pipeline(MouthStream(tracker, size, rate), recogniser, dialogue)
    profiles = None
    if isinstance(recogniser, PhraseRecogniser):
        profiles = ActiveProfiles(
            opened, recogniser, open_extractor, tracked=tracked, wake=settings.wake, shared=shared
        )
    controller = parts.enter_context(closing(Controller(pipeline, profiles, learns=settings.learn)))
    controller.model_commands = commands
    if profiles:
        profiles.poll()  # Last, or on one core learning would slow the loading above.
    return controller


def _open_model_recogniser(
    model: Model, settings: ReaderSettings, engine: EngineLoader, commands: Contents | None
) -> Recogniser:
    grammar = settings.grammar if isinstance(settings.grammar, bool) else Path(settings.grammar)
    words = None if settings.words is None else Path(settings.words)
    typed = typed_commands(model, commands, str(settings.commands)) if commands else None
    return open_recogniser(model, grammar, words, engine, settings.decoder, typed)


def _checked_frame(frame: object) -> Frame:
    if not isinstance(frame, Frame):
        raise TypeError("a reader takes a Frame. Make one with Frame(pixels, seconds).")
    return frame


@contextmanager
def _frames_of(
    clip: PathLike, start: float | None, end: float | None, fps: float, rotate: int
) -> Iterator[tuple[Iterator[Frame], str]]:
    if (start or 0) < 0 or (end is not None and end <= (start or 0)):
        raise ValueError(f"the span from {start} to {end} s is empty or starts before the clip")
    with open_clip(clip, fps=fps, rotate=rotate) as source:
        yield between(source, start, end), source.name
