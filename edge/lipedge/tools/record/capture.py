"""Collects one take of a corpus as a video."""

from lipedge.control.takes import TakeRecorder
from lipedge.core.errors import TakeError
from lipedge.core.frame import Frame
from lipedge.core.geometry import WIDE_ZOOM, CropSize
from lipedge.crops.features import FeatureExtractor
from lipedge.pipeline.mouth_stream import MouthStream, Step
from lipedge.tools.record.clip_writer import ClipWriter
from lipedge.tracking.crop import crop_mouth

_CROP = CropSize(204, 136, WIDE_ZOOM)  # more detail than any recipe uses
_SHORTEST = 0.25  # seconds; a key held for less was tapped


class ClipCapture:
    """It refuses whatever `lipedge teach` would refuse later, such as lips that do not move."""

    def __init__(
        self, mouths: MouthStream, extractor: FeatureExtractor, *, faces: bool, max_seconds: float
    ) -> None:
        self._mouths, self._faces, self._max_seconds = mouths, faces, max_seconds
        self._judge = TakeRecorder(extractor)
        self._writer: ClipWriter | None = None
        self._unseen = False

    @property
    def speaking(self) -> bool:
        return self._judge.speaking

    @property
    def finished(self) -> bool:
        return self._judge.finished

    def push(self, frame: Frame, step: Step) -> None:
        if self._unseen or not self._mouths.has_mouth:
            raise TakeError("the mouth was out of sight")
        self._judge.push(frame, step)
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
            raise TakeError("that was too short. Keep the key down for the whole word")
        if self._unseen:
            raise TakeError("the mouth was out of sight")
        self._judge.take()
        return self._writer.finish()
