"""Collects one take of a corpus as a video."""

import io
from fractions import Fraction

import av

from lipedge.control.takes import TakeRecorder
from lipedge.core.errors import TakeError
from lipedge.core.frame import Frame, Pixels
from lipedge.core.geometry import WIDE_ZOOM, CropSize
from lipedge.crops.features import FeatureExtractor
from lipedge.pipeline.mouth_stream import MouthStream, Step
from lipedge.sources.demuxers import MOUTH_ONLY
from lipedge.tracking.crop import crop_mouth

_CROP = CropSize(204, 136, WIDE_ZOOM)  # more detail than any recipe uses
_TICK = Fraction(1, 1000)
_SHORTEST = 0.25  # seconds; a key held for less was tapped


class ClipCapture:
    """It refuses whatever `lipedge teach` would refuse later, such as lips that do not move."""

    def __init__(
        self, mouths: MouthStream, extractor: FeatureExtractor, *, faces: bool, max_seconds: float
    ) -> None:
        self._mouths, self._faces, self._max_seconds = mouths, faces, max_seconds
        self._checker = TakeRecorder(extractor)
        self._writer: ClipWriter | None = None
        self._unseen = False

    @property
    def speaking(self) -> bool:
        return self._checker.speaking

    @property
    def finished(self) -> bool:
        return self._checker.finished

    def push(self, frame: Frame, step: Step) -> None:
        if self._unseen or not self._mouths.has_mouth:
            raise TakeError("the mouth was out of sight")
        self._checker.push(frame, step)
        if (sight := self._mouths.status) is None or sight.region is None:
            return
        picture = frame.pixels if self._faces else crop_mouth(frame, sight.region, _CROP)
        if self._writer is None:
            self._writer = ClipWriter(picture, frame.time)
            return
        self._writer.add(picture, frame.time)
        if self._writer.seconds > self._max_seconds:
            raise TakeError("that went on too long")

    def lose_face(self) -> None:
        self._unseen = True

    def take(self) -> bytes:
        """An MP4 file."""
        if self._writer is None or self._writer.seconds < _SHORTEST:
            raise TakeError("that was too short. Hold the button for the whole word")
        if self._unseen:
            raise TakeError("the mouth was out of sight")
        self._checker.take()
        return self._writer.finish()


class ClipWriter:
    """Into memory, so that a take that is given up leaves nothing behind.

    Grey pictures are mouth crops, and the video says so: nothing then looks for a face in it.
    """

    def __init__(self, first: Pixels, time: float) -> None:
        self._buffer, self._origin, self._tick = io.BytesIO(), time, -1
        self._container = av.open(self._buffer, "w", format="mp4")
        self._format = "gray" if first.ndim == 2 else "bgr24"
        if first.ndim == 2:
            self._container.metadata["comment"] = MOUTH_ONLY
        options = {"crf": "12" if first.ndim == 2 else "18", "preset": "ultrafast", "threads": "1"}
        self._stream = self._container.add_stream("libx264", options=options)
        self._stream.height, self._stream.width = (side // 2 * 2 for side in first.shape[:2])
        self._stream.codec_context.time_base = _TICK
        self.add(first, time)

    @property
    def seconds(self) -> float:
        return float(self._tick * _TICK)

    def add(self, pixels: Pixels, time: float) -> None:
        frame = av.VideoFrame.from_ndarray(pixels.copy(), format=self._format)
        frame.pts = self._tick = max(round((time - self._origin) / _TICK), self._tick + 1)
        frame.time_base = _TICK
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode())
        self._container.close()
        return self._buffer.getvalue()
