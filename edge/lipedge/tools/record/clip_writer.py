"""Writes a take as a video, frame by frame, with the camera's own timing."""

import io
from fractions import Fraction

import av

from lipedge.core.frame import Pixels
from lipedge.sources.demuxers import MOUTH_ONLY

_TICK = Fraction(1, 1000)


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
