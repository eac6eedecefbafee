"""The reader that programs use."""

import dataclasses
import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import cast

from lipedge.control.active import ActiveProfiles
from lipedge.control.commands import Press, Release
from lipedge.control.controller import Controller
from lipedge.control.takes import TakeRecorder, clip_take
from lipedge.control.teaching import TakePlan
from lipedge.core.errors import ModelError, TakeError
from lipedge.core.events import Event, Reading
from lipedge.core.frame import Frame, Pixels
from lipedge.core.geometry import CropSize
from lipedge.core.sensitivity import SENSITIVITY, USUAL_THRESHOLD, threshold_for
from lipedge.crops.activity import RATE
from lipedge.crops.features import CROP, DEFAULT_EMBEDDING, TRACKED_CROP, FeatureExtractor
from lipedge.engines import EngineName, engine_loader
from lipedge.files.text import words_of
from lipedge.models.folder import Model, load_embedding, load_model
from lipedge.pipeline.hands_free import COOLDOWN, LISTEN, HandsFree
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.pipeline.pipeline import Pipeline
from lipedge.profiles import DEFAULT_PROFILE, Profile
from lipedge.recognisers.base import Recogniser
from lipedge.recognisers.phrases.recogniser import PhraseRecogniser
from lipedge.recognisers.phrases.review import Review
from lipedge.recognisers.table import DecoderName, open_recogniser
from lipedge.recognisers.utterance.base import SegmentRecogniser
from lipedge.recognisers.utterance.custom import CustomAdapter, CustomRecogniser, crop_of
from lipedge.sources import DEFAULT_FPS, Outage, Source, between, open_clip
from lipedge.tracking.choice import TrackerName, open_tracker, parse_mouth, parse_region

log = logging.getLogger(__name__)

_Path = str | os.PathLike[str]
_Profiles = _Path | Profile | Sequence[_Path | Profile]
_Box = str | tuple[int, int, int, int]


class LipReader:
    """Reads lips from clips or from a stream. One reader serves one stream, on one thread.

    It reads the phrases of one or several profiles, or with a trained `model`, or with a program's
    own `recogniser`. Given none, it reads the profile named `default`. docs/reference.md describes
    every argument.
    """

    def __init__(
        self,
        *,
        profile: _Profiles | None = None,
        embedding: _Path = DEFAULT_EMBEDDING,
        model: _Path | None = None,
        recogniser: CustomRecogniser | None = None,
        grammar: _Path | bool = True,
        words: _Path | None = None,
        decoder: DecoderName | None = None,
        mouth: _Box = "track",
        region: _Box | None = None,
        tracker: TrackerName = "onnx",
        engine: EngineName = "auto",
        threads: int = 1,
        sensitivity: float = SENSITIVITY,
        cooldown: float = COOLDOWN,
        wake: str | None = None,
        listen: float = LISTEN,
        push_to_talk: bool = False,
    ) -> None:
        if model is not None and profile is not None:
            raise ValueError("a reader has a profile or a model, not both")
        if recogniser is not None and (model is not None or profile is not None):
            raise ValueError("a reader with a recogniser of your own has no profile or model")
        if model is None and (grammar is not True or words is not None or decoder is not None):
            raise ValueError("a grammar, a word list or a decoder is for a model")
        if embedding != DEFAULT_EMBEDDING and (model is not None or recogniser is not None):
            raise ValueError("an embedding is for taught phrases")
        hands_free = HandsFree(cooldown, wake, listen, push_to_talk)
        threshold = threshold_for(sensitivity)
        where, within = parse_mouth(mouth), parse_region(region)
        self._tracked = where == "track"
        self.engine = engine_loader(engine, threads)
        self.model: Model | None = None
        self._usual_threshold = USUAL_THRESHOLD
        self._take: Future[Pixels] | None = None
        with ExitStack() as parts:
            reading: Recogniser
            size: CropSize
            if recogniser is not None:
                size, rate = crop_of(recogniser), recogniser.rate
                reading = CustomAdapter(recogniser, self.engine)
            elif model is not None:
                self.model = loaded = self._load(model, sensitivity, wake)
                sentences = grammar if isinstance(grammar, bool) else Path(grammar)
                listed = None if words is None else Path(words)
                reading = open_recogniser(loaded, sentences, listed, self.engine, decoder)
                size, rate = loaded.manifest.crop, loaded.manifest.rate
            else:
                opened = _opened(DEFAULT_PROFILE if profile is None else profile)
                open_extractor = partial(FeatureExtractor, self.engine, load_embedding(embedding))
                reading = PhraseRecogniser(open_extractor(), threshold)
                size, rate = TRACKED_CROP if self._tracked else CROP, RATE
            parts.callback(reading.close)
            if isinstance(reading, SegmentRecogniser):
                reading.hands_free = hands_free
            finder = parts.enter_context(closing(open_tracker(where, tracker, self.engine, within)))
            pipeline = Pipeline(MouthStream(finder, size, rate), reading, hands_free)
            profiles = None
            if isinstance(reading, PhraseRecogniser):
                profiles = ActiveProfiles(
                    opened, reading, open_extractor, tracked=self._tracked, wake=wake
                )
            self.controller = Controller(pipeline, profiles, sensitivity)
            parts.callback(self.controller.close)
            if profiles:
                profiles.poll()  # Last, or on one core learning would slow the loading above.
            self._parts = parts.pop_all()

    # Reading

    def read(
        self,
        clip: _Path,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float = DEFAULT_FPS,
    ) -> Reading:
        """Read a video or image folder that holds one utterance, between two times if given.

        Any stream under way is forgotten. `fps` is an image folder's rate.
        """
        with _frames_of(clip, start, end, fps) as (frames, name):
            return self.read_frames(frames, name)

    def read_frames(self, frames: Iterable[Frame], name: str = "the clip") -> Reading:
        """Like `read`, for frames of your own. `name` is for error messages."""
        self.controller.learn()
        return self.controller.pipeline.read(map(_checked_frame, frames), name)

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
        return threshold_for(sensitivity, self._usual_threshold)

    # Hands-free. Any thread may use these; they take effect at the next frame.

    def press(self) -> None:
        """Hold the talk button down."""
        self.controller.send(Press(self, math.inf))

    def release(self) -> None:
        self.controller.send(Release(self))

    @property
    def push_to_talk(self) -> bool:
        return self.controller.pipeline.hands_free.push_to_talk

    @push_to_talk.setter
    def push_to_talk(self, wanted: bool) -> None:
        self.controller.pipeline.hands_free.push_to_talk = wanted

    @property
    def paused(self) -> bool:
        return self.controller.paused

    @paused.setter
    def paused(self, wanted: bool) -> None:
        self.controller.paused = wanted

    # Teaching

    @property
    def profiles(self) -> list[Profile]:
        active = self.controller.profiles
        return [member.profile for member in active.members] if active else []

    @property
    def profile(self) -> Profile | None:
        """The one that takes are added to: the first."""
        return next(iter(self.profiles), None)

    def use_profile(self, profile: _Profiles) -> None:
        """Read another person's phrases, or several people's, from the next frame on."""
        self._taught()
        opened = _opened(profile)
        self.cancel_take()
        self.controller.use_profiles(opened)

    def teach(
        self,
        text: str | None,
        clip: _Path,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float = DEFAULT_FPS,
    ) -> int:
        """Add a clip to the profile as a take of `text`, or of "not a command". Return its id."""
        return self.add_take(text, self.take_from(clip, start=start, end=end, fps=fps))

    def add_take(self, text: str | None, crops: Pixels | None) -> int:
        """Store what `end_take`, `take_from` or `crops_of` gave."""
        if crops is None:
            raise TakeError("there are no crops to teach: that utterance is unknown, or too old")
        return self._taught().named().editor.add_take(text, crops)

    def take_from(
        self,
        clip: _Path,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float = DEFAULT_FPS,
    ) -> Pixels:
        """The mouth crops of a clip's speech. Any stream under way is forgotten."""
        extractor = self._taught().recogniser.extractor
        mouths = self.controller.pipeline.mouths
        self.reset()
        with _frames_of(clip, start, end, fps) as (frames, name):
            runs = mouths.read_clip(frames, name)
        return clip_take(runs, extractor, name, mouths.clip_obstacle)

    def start_take(self) -> None:
        """Record the frames that are pushed from now on, in place of reading them."""
        capture = partial(TakeRecorder, self._taught().recogniser.extractor)
        self.cancel_take()
        self.controller.pipeline.suspend()
        self._take = self.controller.teaching.start(capture, TakePlan(until="told"), lambda c: c)

    @property
    def take_finished(self) -> bool:
        """Whether the mouth has moved since `start_take`, and is still again."""
        return self._take is not None and (self._take.done() or self.controller.teaching.finished)

    def end_take(self) -> Pixels:
        """Stop recording, and return the mouth crops of the speech."""
        take, self._take = self._take, None
        if take is None:
            raise TakeError("no take is being recorded")
        self.controller.teaching.end(now=self.controller.pipeline.time)
        return take.result()

    def cancel_take(self) -> None:
        self._take = None
        self.controller.teaching.cancel()

    def crops_of(self, utterance_id: str) -> Pixels | None:
        """The crops of a recent utterance, with which to teach what it really was."""
        lines = self.controller.lines
        return next((line.crops for line in lines if line.utterance.id == utterance_id), None)

    def review(self) -> Review:
        """Which of the profile's phrases look alike, and which takes are bad."""
        profiles = self._taught()
        return profiles.named().learner.index().review(profiles.recogniser.threshold)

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

    def _load(self, name: _Path, sensitivity: float, wake: str | None) -> Model:
        model = load_model(name)
        manifest = model.manifest
        if self._tracked and not manifest.tracked:
            log.warning("%s learnt from a fixed box, not a tracked face. Try --mouth full.", name)
        unknown = set(words_of(wake or "")) - set(words_of(" ".join(manifest.words)))
        if unknown and not manifest.spells:
            raise ModelError(f"{name} cannot be woken: it does not know the word {min(unknown)!r}")
        self._usual_threshold = manifest.threshold
        moved = {"threshold": self.threshold(sensitivity)}
        return dataclasses.replace(model, manifest=manifest.model_copy(update=moved))


def _opened(profiles: _Profiles) -> list[Profile]:
    one = isinstance(profiles, str | os.PathLike | Profile)
    given = cast(Sequence[_Path | Profile], [profiles] if one else profiles)
    return [each if isinstance(each, Profile) else Profile.open(each) for each in given]


def _checked_frame(frame: object) -> Frame:
    if not isinstance(frame, Frame):
        raise TypeError("a reader takes a Frame. Make one with Frame(pixels, seconds).")
    return frame


@contextmanager
def _frames_of(
    clip: _Path, start: float | None, end: float | None, fps: float
) -> Iterator[tuple[Iterator[Frame], str]]:
    if (start or 0) < 0 or (end is not None and end <= (start or 0)):
        raise ValueError(f"the span from {start} to {end} s is empty or starts before the clip")
    with open_clip(clip, fps=fps) as source:
        yield between(source, start, end), source.name
