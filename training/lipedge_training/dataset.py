"""Turns the clips of a `clips.csv` into examples, through the runtime's own crop and resampler."""

import io
import logging
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import lipedge
from lipedge.core.errors import DatasetError, NoFaceError
from lipedge.core.frame import Frame, Pixels
from lipedge.files.atomic import sha256, write_whole
from lipedge.files.clips import Clip
from lipedge.files.text import words_of
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.sources import between, open_clip
from lipedge_training.example import Example
from lipedge_training.timings import find_align, moving_span, read_align

log = logging.getLogger(__name__)

# Every source file that a crop depends on. A change to one makes the cached crops stale.
_CROP_CODE = (
    "sources/*.py",
    "tracking/*.py",
    "pipeline/*_stream.py",
    "pipeline/rolling_bands.py",
    "crops/resample.py",
)
_MISSING_CROPS = 2  # a first or last word may lack this many, before its clip is left out
_FACELESS_START = 10  # this many clips without a face before any with one: the corpus has none


class ExampleLoader:
    """Tracking takes longer than an epoch, so crops can be kept in a folder between runs.

    `settings` names whatever else the crops depend on, such as the tracker and the crop's size.
    With `infrared`, each example also gets its twin of that name.
    """

    def __init__(
        self,
        mouths: MouthStream,
        rate: float,
        fps: float,
        cache: Path | None,
        settings: str,
        *,
        infrared: bool = False,
        rotate: int = 0,
    ) -> None:
        self._rotate = rotate
        self._mouths, self._rate, self._fps, self._infrared = mouths, rate, fps, infrared
        package = Path(lipedge.__file__).parent
        code = [path.read_bytes() for each in _CROP_CODE for path in sorted(package.glob(each))]
        self._cache, self._settings = cache, (settings, sha256(b"".join(code)))

    def load(self, clip: Clip) -> Example:
        """Raises NoFaceError if the face is missing for some of the speech."""
        example = self._load(clip, infrared=False)
        if self._infrared:
            with suppress(NoFaceError):
                return replace(example, infrared=self._load(clip, infrared=True))
        return example

    def _load(self, clip: Clip, *, infrared: bool) -> Example:
        crops, origin, whole = self._cached_crops(clip, infrared)
        words = words_of(clip.text)
        align = find_align(clip.path)
        timings = read_align(align, origin, self._rate) if align else ()
        if clip.start is not None or clip.end is not None:
            timings = tuple(t for t in timings if 0 <= (t.start + t.end) / 2 < len(crops))
        if timings and tuple(timed.word for timed in timings) != words:
            raise DatasetError(f"the words in {align} are not the table's: {clip.text!r}")
        if timings:
            start, end = timings[0].start, timings[-1].end
            whole = start >= -_MISSING_CROPS and end <= len(crops) + _MISSING_CROPS
        else:
            start, end = moving_span(crops, self._rate)
        if not whole:
            raise NoFaceError(f"the face is lost during the speech in {clip.path}")
        speech = float(np.clip(start, 0, len(crops) - 1)), float(np.clip(end, 1, len(crops)))
        return Example(crops, words, speech, timings)

    def _cached_crops(self, clip: Clip, infrared: bool) -> tuple[Pixels, float, bool]:
        if self._cache is None or not clip.path.is_file():
            return self._crops(clip, infrared)
        status = clip.path.stat()
        version = (clip.path.resolve(), status.st_size, status.st_mtime_ns, clip.start, clip.end)
        entry = self._cache / f"{sha256(repr((version, infrared, self._settings)).encode())}.npz"
        try:
            with np.load(entry) as stored:
                return stored["crops"], float(stored["origin"]), bool(stored["whole"])
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            crops, origin, whole = self._crops(clip, infrared)
        buffer = io.BytesIO()
        np.savez(buffer, crops=crops, origin=origin, whole=whole)
        write_whole(entry, buffer.getvalue())
        return crops, origin, whole

    def _crops(self, clip: Clip, infrared: bool) -> tuple[Pixels, float, bool]:
        """The longest unbroken run, the time of its first crop, and whether it is the only run."""
        with open_clip(clip.path, fps=self._fps, rotate=self._rotate) as source:
            frames = between(source, clip.start, clip.end)
            runs = self._mouths.read_clip(map(_red, frames) if infrared else frames, source.name)
        run = max(runs, key=len)
        crops = np.stack([sample.crop for sample in run]).round().astype(np.uint8)
        return crops, run[0].time, sum(map(bool, runs)) == 1


def _red(frame: Frame) -> Frame:
    """In near infrared, lips are as pale as skin. Of a colour picture, red comes closest."""
    pixels = np.asarray(cv2.cvtColor(frame.pixels[..., 2], cv2.COLOR_GRAY2BGR), np.uint8)
    return Frame(pixels, frame.time, frame.mouth_only)


def load_examples(loader: ExampleLoader, clips: Iterable[Clip]) -> list[Example]:
    """A clip without a face is left out, with a warning. One that cannot be read stops the run."""
    examples, failures = [], []
    for clip in clips:
        try:
            examples.append(loader.load(clip))
        except NoFaceError as error:
            failures.append(error)
            if not examples and len(failures) == _FACELESS_START:
                break
    if not examples:
        raise failures[0]
    for failure in failures:
        log.warning("leaving out a clip: %s", failure)
    return examples
