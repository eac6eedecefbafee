"""Puts labelled clips to a reader: one by one, or as one stream."""

import bisect
import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from lipedge.core.errors import LipedgeError, SourceError
from lipedge.core.events import NO_SPEECH, Event, Reading, Utterance
from lipedge.core.frame import Frame
from lipedge.files.clips import Clip
from lipedge.files.text import words_of
from lipedge.pipeline.dialogue import Unreported
from lipedge.reader import LipReader
from lipedge.sources import DEFAULT_FPS, between, open_clip
from lipedge.tools.evaluation.labels import Labels
from lipedge.tools.evaluation.recordings import Gap, Player


@dataclass(slots=True)
class Trial:
    clip: Clip
    said: str  # empty if the reader should stay quiet, as for a phrase that it was not taught
    seconds: float = 0.0  # of video
    readings: list[Reading] = field(default_factory=list)  # A stream may give several, or none.
    error: str | None = None
    unreported: list[str] = field(default_factory=list)  # why hands-free rules kept speech back
    twitches: list[Reading] = field(default_factory=list)  # which a stream does not report
    has_wake: bool = False  # whether its text starts with the wake phrase

    @property
    def is_command(self) -> bool:
        return bool(words_of(self.said))

    @property
    def obeyed(self) -> bool:
        return any(self.is_right(each.text) for each in self.readings)

    @property
    def unwanted(self) -> list[str]:
        """The texts that it should not have given: any other, and its own a second time."""
        texts = [each.text for each in self.readings if each.text]
        if self.obeyed:
            texts.remove(next(filter(self.is_right, texts)))
        return texts

    @property
    def questions(self) -> list[str]:
        """What it asked about."""
        return [each.best for each in self.readings if each.asks and each.best]

    @property
    def reason(self) -> str | None:
        """Why it gave no text: a reading's reason, or else what kept its speech back."""
        if self.error:
            return "unreadable"
        causes = [cause for cause in self.unreported if cause != "wake" or not self.is_command]
        causes += ["twitch"] * len(self.twitches)
        return causes[0] if causes and not self.readings else self.reading.reason

    def is_right(self, text: str | None) -> bool:
        return self.is_command and words_of(text or "") == words_of(self.said)

    @property
    def reading(self) -> Reading:
        """The surest, or all the captions in a row."""
        if len(captions := [each for each in self.readings if each.words]) > 1:
            text = " ".join(each.text or "" for each in captions)
            words = tuple(word for each in captions for word in each.words)
            return Reading(text, text, min(each.confidence for each in captions), words=words)
        return max(
            self.readings, key=lambda r: (r.text is not None, r.confidence), default=NO_SPEECH
        )


def read_each(
    reader: LipReader,
    clips: Iterable[Clip],
    fps: float = DEFAULT_FPS,
    rotate: int = 0,
    *,
    addressed: bool = False,
) -> Iterator[Trial]:
    for trial in _trials(reader, clips):
        clip = trial.clip
        try:
            with open_clip(clip.path, fps=fps, rotate=rotate) as source:
                frames = _timed(between(source, clip.start, clip.end), trial, fps)
                trial.readings.append(reader.read_frames(frames, source.name, addressed=addressed))
        except LipedgeError as error:
            trial.error, trial.seconds = str(error), 0.0
        yield trial


def read_joined(
    reader: LipReader, clips: Iterable[Clip], fps: float = DEFAULT_FPS, rotate: int = 0
) -> list[Trial]:
    """The reader finds the speech itself, under its hands-free rules. A clip may be of any length.

    Speech ends with its clip, as when `run` is given that file, but a wake phrase and a cooldown
    hold into the next. With push-to-talk, the button is held for each clip that has a text.
    """
    trials: list[Trial] = []
    starts: list[float] = []
    events: list[Event] = []
    unreported: list[Unreported] = []
    pipeline = reader.controller.pipeline
    latest = pipeline.unreported
    reader.reset()
    latest.clear()
    with closing(Player(fps, rotate)) as player:
        for trial in _trials(reader, clips):
            if trials and not player.follows_on(trial.clip):
                events += pipeline.cut().events
            starts.append(starts[-1] + trials[-1].seconds if trials else 0.0)
            trials.append(trial)
            if reader.push_to_talk and trial.clip.text:
                reader.press()
            try:
                for frame in _timed(player.frames(trial.clip), trial, fps):
                    events += reader.push(dataclasses.replace(frame, time=starts[-1] + frame.time))
                    unreported += latest
                    latest.clear()
            except SourceError as error:
                trial.error = str(error)
            reader.release()
    for event in (*events, *reader.flush()):
        if isinstance(event, Utterance):
            _owner(trials, starts, event.start, event.end).readings.append(event.reading)
    for speech in (*unreported, *latest):
        trial = _owner(trials, starts, speech.start, speech.end)
        if speech.reading:
            trial.twitches.append(speech.reading)
        else:
            trial.unreported.append(speech.cause)
    return [t for t in trials if not isinstance(t.clip, Gap) or t.seconds or t.readings]


def decide(trial: Trial, threshold: float) -> Trial:
    """The same trial, had the reader needed this confidence."""
    readings = [
        dataclasses.replace(each, text=each.best if each.confidence >= threshold else None)
        for each in (*trial.readings, *trial.twitches)
    ]
    return dataclasses.replace(trial, readings=readings)


def _trials(reader: LipReader, clips: Iterable[Clip]) -> Iterator[Trial]:
    """Each row is read in its own context, if it names one and the commands have any."""
    labels, usual = Labels(reader), reader.context
    try:
        for clip in clips:
            if reader.controller.contexts:
                reader.context = clip.context or usual
            said = labels.command(clip.text, reader.context)
            yield Trial(clip, said, has_wake=labels.has_wake(clip.text))
    finally:
        reader.context = usual


def _owner(trials: list[Trial], starts: list[float], start: float, end: float) -> Trial:
    """The row that the speech overlaps most. People label loosely, so any row goes before a gap."""

    def overlap(index: int) -> tuple[bool, float]:
        trial = trials[index]
        shared = min(end, starts[index] + trial.seconds) - max(start, starts[index])
        return shared > 0 and not isinstance(trial.clip, Gap), shared

    first, last = (max(bisect.bisect(starts, time) - 1, 0) for time in (start, end))
    return trials[max(range(first, last + 1), key=overlap)]


def _timed(frames: Iterable[Frame], trial: Trial, fps: float) -> Iterator[Frame]:
    """Count the frames' times from 0, and note in the trial how long they last."""
    origin = 0.0
    for count, frame in enumerate(frames):
        origin = origin if count else frame.time
        time = frame.time - origin
        trial.seconds = time + (time / count if count else 1 / fps)
        yield dataclasses.replace(frame, time=time)
