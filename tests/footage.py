"""Real clips from the shared data, and videos written for a test. Benchmarks use it too."""

import functools
import os
from fractions import Fraction
from pathlib import Path

import av

from lipedge import Frame, open_source
from lipedge.core.geometry import CropSize
from lipedge.engines import engine_loader
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.tracking.choice import open_tracker
from lipedge_training.timings import read_align

SHARED = Path(os.environ.get("LIPEDGE_SHARED", Path(__file__).resolve().parents[2] / "shared"))
DATA = SHARED / "data"
LANDMARKER = SHARED / "models" / "face_landmarker.task"


def pictures(path):
    with open_source(path) as source:
        return [frame.pixels for frame in source]


def events_of(reader, frames, rate=25):
    """Push pictures as one stream, to its end."""
    reader.reset()
    events = [e for i, pixels in enumerate(frames) for e in reader.push(Frame(pixels, i / rate))]
    return events + reader.flush()


@functools.cache
def _tracker():
    return open_tracker("track", "onnx", engine_loader("cpu"))


def mouth_in(picture):
    mouths = MouthStream(_tracker(), CropSize(8, 8), 25)
    mouths.reset()
    mouths.push(Frame(picture, 0))
    return mouths.status.region


def pasted(scene, picture, left, top):
    scene = scene.copy()
    scene[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return scene


def speech_times(clip):
    """When a GRID clip's speech starts and ends, in seconds."""
    words = read_align(clip.path.with_suffix(".align"), origin=0, rate=1)
    return words[0].start, words[-1].end


def write_video(
    path, frames, *, rate=25, times=None, codec="libx264", quality=16, muxer=None, prepare=None
):
    """Encode BGR pictures, evenly spaced or at `times` seconds. `prepare` may edit the stream."""
    tick = Fraction(1, rate if times is None else 1000)
    with av.open(f"file:{path}", "w", container_options=muxer) as container:
        stream = None
        for index, pixels in enumerate(frames):
            if stream is None:
                x264 = {
                    "crf": str(quality),
                    "preset": "veryfast",
                    "x264-params": "threads=1:mbtree=0",  # so that every run gives the same bytes
                }
                vp8 = {"deadline": "realtime", "threads": "1"}
                options = {"libx264": x264, "libvpx": vp8}.get(codec, {})
                stream = container.add_stream(codec, rate=rate, options=options)
                stream.height, stream.width = pixels.shape[:2]
                stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
                stream.codec_context.time_base = tick
                if prepare:
                    prepare(stream)
            frame = av.VideoFrame.from_ndarray(pixels.copy(), format="bgr24")
            frame.pts = index if times is None else round(times[index] * 1000)
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def jumping_video(path, frames, jump):
    """An MPEG-TS recording whose clock jumps by `jump` seconds halfway, as when it is set."""
    half, parts = len(frames) // 2, []
    for part, start in ((frames[:half], 6000), (frames[half:], 6000 + half / 25 + jump)):
        times = [start + index / 25 for index in range(len(part))]
        parts.append(write_video(path, part, times=times).read_bytes())
    path.write_bytes(b"".join(parts))
    return path
