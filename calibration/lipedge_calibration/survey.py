"""Takes clips through the runtime, and keeps the readings and a sample of each graph's inputs."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from lipedge.core.errors import DatasetError, NoFaceError, SourceError
from lipedge.core.events import Reading
from lipedge.core.frame import Floats
from lipedge.engines import Engine, EngineLoader, engine_loader
from lipedge_calibration.recordings import CalibrationClip, extreme_clips

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Read = Callable[[CalibrationClip], Reading]
Inputs = dict[str, Floats]

_MOST = 512  # inputs kept for one graph
_FEWEST = 16
_BYTES = 32_000_000  # A graph with large inputs is slow too, so it gets fewer.
_CLIP_BYTES = 100_000_000  # of one graph's inputs, held until the end of a clip
_LIGHT_BANDS = 3
_MOTION_BANDS = 4
_FIRST_FAILURES = 5  # If so many fail before any succeeds, the table or an option is wrong.


class Steps(Protocol):
    """Shows the progress of a loop."""

    def __call__(self, items: Sequence[Item], title: str, /) -> Iterable[Item]: ...


def no_progress(items: Sequence[Item], _: str) -> Iterable[Item]:
    return items


class Driver(Protocol):
    """Runs some graphs on clips, as the runtime does."""

    def reading(self, load: EngineLoader) -> AbstractContextManager[Read]:
        """Load the graphs with `load`, and give a function that reads a clip with them."""
        ...

    def brightness(self, clip: CalibrationClip) -> float: ...


@dataclass(frozen=True, slots=True)
class Survey:
    readings: dict[CalibrationClip, Reading]  # of the clips that could be read
    inputs: dict[Path, list[Inputs]]  # a representative part, for each graph


def survey(
    driver: Driver, clips: Sequence[CalibrationClip], title: str, steps: Steps = no_progress
) -> Survey:
    levels = for_each_usable(steps(clips, f"{title}: opening"), driver.brightness)
    conditions = [ClipConditions(clip.speaker, level) for clip, level in levels.items()]
    share = dict(zip(levels, shares(conditions), strict=True))
    recorder = Recorder(engine_loader("cpu"))
    with driver.reading(recorder) as read:

        def read_and_keep(clip: CalibrationClip) -> Reading:
            try:
                return read(clip)
            finally:
                recorder.keep(share[clip])

        readings = for_each_usable(steps(list(levels), f"{title}: reading"), read_and_keep)
    return Survey(readings, recorder.kept)


def extreme_inputs(driver: Driver) -> dict[Path, list[Inputs]]:
    """Each graph's inputs from pictures that are made to cause overflow."""
    recorder, clips = Recorder(engine_loader("cpu")), extreme_clips()
    with driver.reading(recorder) as read:
        for clip in clips:
            with suppress(NoFaceError):
                read(clip)
            recorder.keep(1 / len(clips))
    return recorder.kept


def for_each_usable(
    clips: Iterable[CalibrationClip], work: Callable[[CalibrationClip], Item]
) -> dict[CalibrationClip, Item]:
    """A clip that cannot be read is left out, with a warning."""
    done: dict[CalibrationClip, Item] = {}
    failures: list[Exception] = []
    for clip in clips:
        try:
            done[clip] = work(clip)
        except (SourceError, NoFaceError) as error:
            failures.append(error)
            if not done and len(failures) == _FIRST_FAILURES:
                break
    if not done:
        raise DatasetError(f"none of the {len(failures)} clips tried can be used: {failures[0]}")
    for failure in failures:
        log.warning("left out: %s", failure)
    return done


@dataclass(frozen=True, slots=True)
class ClipConditions:
    """Who is in a clip, and how bright it is."""

    speaker: str
    brightness: float  # the mean grey level


def shares(conditions: Sequence[ClipConditions]) -> list[float]:
    """Each clip's share of the windows.

    Speakers get equal shares, and so do each speaker's dark, middling and bright clips.
    """
    lights = [each.brightness for each in conditions]
    edges = np.linspace(min(lights), max(lights), _LIGHT_BANDS + 1)[1:-1]
    cells = [(s.speaker, int(np.searchsorted(edges, s.brightness))) for s in conditions]
    clips = Counter(cells)
    bands = Counter(speaker for speaker, _ in clips)
    return [1 / len(bands) / bands[cell[0]] / clips[cell] for cell in cells]


class Recorder:
    """An `EngineLoader` whose engines record their inputs. It works with every recipe."""

    def __init__(self, load: EngineLoader) -> None:
        self.kept: dict[Path, list[Inputs]] = defaultdict(list)
        self._load = load
        self._share = 0.0  # of all the clips so far
        self._calls: dict[Path, list[Inputs]] = defaultdict(list)

    def __call__(self, graph: Path) -> Engine:
        return _RecordingEngine(self._load(graph), self._calls[graph])

    def keep(self, share: float) -> None:
        """After each clip: keep its share of the calls since the last."""
        self._share += share
        for graph, calls in self._calls.items():
            if calls:
                wanted = min(max(_BYTES // size_of(calls[0]), _FEWEST), _MOST)
                count = math.ceil(wanted * self._share) - len(self.kept[graph])
                self.kept[graph] += across_motion(calls, max(count, 0))
            calls.clear()


def size_of(inputs: Mapping[str, Floats]) -> int:
    return sum(array.nbytes for array in inputs.values())


def across_motion(calls: Sequence[Inputs], count: int) -> list[Inputs]:
    """Choose evenly from stillness to the fastest speech, however little of the clip is either."""
    signals = [next(iter(call.values())) for call in calls]
    pairs = zip([signals[0], *signals[:-1]], signals, strict=True)
    motion = np.array([np.abs(after - before).mean() for before, after in pairs])
    edges = np.linspace(motion.min(), motion.max(), _MOTION_BANDS + 1)[1:-1]
    bands = np.searchsorted(edges, motion)
    # Seeded by the clip, so that clips which give one window each do not all give the same band.
    random = np.random.default_rng(np.argsort(motion))
    turn = np.empty(len(calls))
    for band in range(_MOTION_BANDS):
        members = np.flatnonzero(bands == band)
        turn[members] = random.permutation(len(members)) + random.random()
    return [calls[index] for index in sorted(np.argsort(turn)[:count])]


class _RecordingEngine:
    def __init__(self, engine: Engine, calls: list[Inputs]) -> None:
        self._engine = engine
        self._calls = calls
        self._count = 0  # of this clip's calls
        self._random = np.random.default_rng(0)

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        self._count = self._count + 1 if self._calls else 1
        room = max(_CLIP_BYTES // size_of(inputs), 1)
        # Reservoir sampling: once there is no room, every call still has the same chance.
        place = self._count - 1 if self._count <= room else int(self._random.integers(self._count))
        if place < room:
            # Copied, because the window is a view of a ring that the next crop overwrites.
            self._calls[place : place + 1] = [{name: each.copy() for name, each in inputs.items()}]
        return self._engine.run(inputs)

    def close(self) -> None:
        self._engine.close()
