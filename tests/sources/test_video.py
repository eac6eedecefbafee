import dataclasses
import pickle

import av
import numpy as np
import pytest

from lipedge import open_source
from lipedge.core.errors import SourceError
from lipedge.sources import base, between, open_clip
from tests.footage import jumping_video, pictures, write_video


def ramp(count, height=48, width=64):
    return [np.full((height, width, 3), 20 + 8 * i, np.uint8) for i in range(count)]


def times(path):
    with open_source(path) as source:
        return [frame.time for frame in source]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "libx264"),
        ("a.h264", "libx264"),
        ("a.avi", "mjpeg"),
        ("a.mpg", "mpeg1video"),
        ("12:30 take.mov", "mpeg4"),
    ],
)
def test_frames_come_in_order_with_times_from_zero(tmp_path, name, codec):
    path = write_video(tmp_path / name, ramp(20), rate=30, codec=codec)
    assert times(path) == pytest.approx(np.arange(20) / 30, abs=0.002)
    assert (np.diff([picture.mean() for picture in pictures(path)]) > 0).all()


def test_variable_rate_keeps_its_timestamps(tmp_path):
    stamps = [0, 0.03, 0.1, 0.11, 0.3]
    assert times(write_video(tmp_path / "a.mkv", ramp(5), times=stamps)) == pytest.approx(stamps)


def test_time_keeps_rising_across_recordings_joined_end_to_end(tmp_path):
    part = write_video(tmp_path / "part.ts", ramp(20) * 2).read_bytes()
    (tmp_path / "both.ts").write_bytes(part + part)
    assert times(tmp_path / "both.ts") == pytest.approx(np.arange(80) / 25, abs=0.002)


@pytest.mark.parametrize("jump", [-5400, -30, -0.5, 30, 5400])
def test_time_goes_on_smoothly_when_a_recordings_clock_jumps(tmp_path, jump):
    with open_clip(jumping_video(tmp_path / "a.ts", ramp(20) * 2, jump)) as source:
        found = [frame.time for frame in between(source, None, None)]
    assert found == pytest.approx(np.arange(40) / 25, abs=0.002)


@pytest.mark.parametrize(("gap", "kept"), [(30, 30), (90000, 0.04)])
def test_long_pause_in_a_recording_is_kept_unless_it_lasts_for_hours(tmp_path, gap, kept):
    stamps = [*np.arange(20) / 25, 0.76 + gap]
    path = write_video(tmp_path / "a.mkv", ramp(21), times=stamps, codec="mjpeg")
    assert times(path)[-1] == pytest.approx(0.76 + kept, abs=0.002)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_tag_is_applied(tmp_path, turns):
    if not hasattr(av.VideoStream, "set_display_rotation"):
        pytest.skip("this PyAV reads rotation tags but cannot write one")
    upright = np.zeros((48, 64, 3), np.uint8)
    upright[:16, :16] = 255
    path = write_video(
        tmp_path / "phone.mp4",
        [np.rot90(upright, -turns)],
        prepare=lambda stream: stream.set_display_rotation(90 * turns),
    )
    assert np.abs(pictures(path)[0].astype(int) - upright).mean() < 3


def test_wide_pixels_are_made_square(tmp_path):
    def anamorphic(stream):
        stream.codec_context.sample_aspect_ratio = 2

    path = write_video(tmp_path / "a.mp4", ramp(1), prepare=anamorphic)
    assert pictures(path)[0].shape == (48, 128, 3)


def test_frame_is_an_ordinary_value_even_after_its_source_is_closed(tmp_path):
    with open_source(write_video(tmp_path / "a.mp4", ramp(3))) as source:
        frames = list(source)
    copies = [dataclasses.replace(frames[1], time=9), pickle.loads(pickle.dumps(frames[2]))]
    assert [(round(f.pixels.mean() / 8), f.time) for f in copies] == [(3, 9), (4, 0.08)]
    assert frames[0].pixels is frames[0].pixels


def test_between_takes_a_half_open_span(tmp_path):
    path = write_video(tmp_path / "a.mp4", ramp(20))
    with open_clip(path) as source:
        assert [f.time for f in between(source, 0.2, 0.32)] == pytest.approx([0.2, 0.24, 0.28])
    with open_clip(path) as source, pytest.raises(SourceError, match="no frames between 5 s"):
        list(between(source, 5, None))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("start", [0.04, 23])
def test_span_late_in_a_file_gives_the_same_frames_as_reading_through(tmp_path, name, start):
    path = write_video(tmp_path / name, ramp(27) * 25)
    with open_clip(path) as source:
        span = list(between(source, start, start + 1))
    assert [frame.time for frame in span] == pytest.approx(start + np.arange(25) / 25)
    first = round(start * 25)
    assert np.array_equal([frame.pixels for frame in span], pictures(path)[first : first + 25])


def test_clip_past_the_limit_is_refused_before_its_first_frame(tmp_path):
    path = write_video(tmp_path / "a.mp4", ramp(1) * 130, rate=1)
    with open_clip(path) as source, pytest.raises(SourceError, match="longer than 120 s"):
        next(between(source, None, None))


def test_clip_that_states_no_length_is_refused_at_the_limit(tmp_path):
    path = write_video(tmp_path / "a.h264", ramp(1) * 650, rate=5)
    with open_clip(path) as source, pytest.raises(SourceError, match="longer than 120 s"):
        list(between(source, None, None))


def write_audio(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        container.mux([*stream.encode(sound), *stream.encode()])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("not a video"), "not a video"),
        (
            lambda path: path.write_bytes(write_video(path, ramp(20)).read_bytes()[:900]),
            "cut short",
        ),
        (write_audio, "no video track"),
    ],
)
def test_bad_file_is_named_with_the_cause(tmp_path, make, cause):
    make(tmp_path / "bad.mp4")
    with pytest.raises(SourceError, match=rf"bad\.mp4.*{cause}"):
        pictures(tmp_path / "bad.mp4")


def noise(count):
    return list(np.random.default_rng(0).integers(0, 256, (count, 48, 64, 3), np.uint8))


CONTAINERS = {
    "a.mkv": {},
    "a.webm": {"codec": "libvpx"},
    "a.ts": {},
    "a.avi": {"codec": "mjpeg"},
    "a.mpg": {"codec": "mpeg2video"},
    "a.flv": {},
    "a.mjpeg": {"codec": "mjpeg"},
    "a.y4m": {"codec": "wrapped_avframe"},
    "streamed.mkv": {"muxer": {"live": "1"}},
    "indexed first.mp4": {"muxer": {"movflags": "faststart"}},
    "fragmented.mp4": {"muxer": {"frag_duration": "200000"}},
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_truncated_file_gives_what_is_there_and_then_an_error(tmp_path, name):
    path = write_video(tmp_path / name, noise(40), **CONTAINERS[name])
    assert len(pictures(path)) == 40
    whole = path.read_bytes()
    for share in (0.41, 0.66, 0.91):  # A cut between two frames cannot be noticed.
        path.write_bytes(whole[: int(share * len(whole))])
        frames = []
        with pytest.raises(SourceError, match=f"{name}.*cut short"), open_source(path) as source:
            frames.extend(source)
        assert len(frames) < 40
        assert frames or "fragmented" in name


def test_watched_file_gives_every_frame_before_its_error(tmp_path):
    path = write_video(tmp_path / "a.mkv", noise(90))
    path.write_bytes(path.read_bytes()[: -path.stat().st_size // 5])
    iterated, watched = [], []
    for frames, read in ((iterated, iter), (watched, lambda source: source.watch())):
        with pytest.raises(SourceError, match="cut short"), open_source(path) as source:
            frames.extend((frame.time, frame.pixels.tobytes()) for frame in read(source))
    assert len(watched) > 64
    assert watched == iterated


def test_transport_stream_that_ends_on_a_packet_but_within_a_picture_is_cut_short(tmp_path):
    whole = write_video(tmp_path / "a.ts", noise(40)).read_bytes()
    (tmp_path / "a.ts").write_bytes(whole[: whole.rindex(b"\0\0\1\xe0") // 188 * 188 + 3 * 188])
    with pytest.raises(SourceError, match="cut short"):
        pictures(tmp_path / "a.ts")


@pytest.mark.parametrize("name", ["a.avi", "a.mjpeg"])
def test_file_that_is_cut_at_a_pictures_edge_is_cut_short(tmp_path, name):
    whole = write_video(tmp_path / name, noise(40), codec="mjpeg").read_bytes()
    (tmp_path / name).write_bytes(whole[: whole.rindex(b"\xff\xd8\xff") - 8])
    with pytest.raises(SourceError, match="cut short"):
        pictures(tmp_path / name)


def test_whole_files_with_odd_endings_are_not_taken_for_truncated(tmp_path):
    streamed = write_video(tmp_path / "streamed.mkv", ramp(20), muxer={"live": "1"})
    phone = write_video(tmp_path / "phone.mp4", ramp(20))
    phone.write_bytes(phone.read_bytes() + b"\x7f\0\0\0data that the phone appends")
    camcorder = write_video(tmp_path / "camcorder.m2ts", ramp(20))
    assert [len(pictures(path)) for path in (streamed, phone, camcorder)] == [20] * 3


@pytest.mark.parametrize("name", ["a.ts", "a.m2ts"])
def test_capture_that_joins_mid_packet_and_is_padded_is_whole(tmp_path, name):
    whole = write_video(tmp_path / name, noise(20)).read_bytes()
    (tmp_path / name).write_bytes(whole[-77:] + whole + bytes(1000))
    assert len(pictures(tmp_path / name)) == 20


def test_truncated_gif_is_an_error(tmp_path):
    def paletted(stream):
        stream.pix_fmt = "rgb8"

    path = write_video(tmp_path / "a.gif", noise(10), codec="gif", prepare=paletted)
    assert len(pictures(path)) == 10
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(SourceError, match="cut short"):
        pictures(path)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_clip_from_late_in_a_recording_is_as_long_as_its_frames(tmp_path, name):
    path = write_video(tmp_path / name, ramp(20), times=600 + np.arange(20) / 25)
    with open_clip(path) as source:
        assert len(list(between(source, None, None))) == 20


def test_avi_written_to_a_pipe_states_no_length(tmp_path):
    path = write_video(tmp_path / "a.avi", ramp(20), codec="mjpeg")
    data = bytearray(path.read_bytes())
    count = data.index(b"strh") + 40
    data[4:8], data[count : count + 4] = b"\xff" * 4, (2**30).to_bytes(4, "little")
    path.write_bytes(data[: data.rindex(b"idx1")])
    with open_clip(path) as source:
        assert source.duration is None
        assert len(list(between(source, None, None))) == 20


@pytest.mark.parametrize(
    ("name", "codec", "rate"), [("a.mjpeg", "mjpeg", 15), ("a.h264", "libx264", 30)]
)
def test_given_rate_serves_only_a_stream_that_states_none(tmp_path, name, codec, rate):
    with open_clip(write_video(tmp_path / name, ramp(20), rate=30, codec=codec), fps=15) as source:
        assert [frame.time for frame in source] == pytest.approx(np.arange(20) / rate, abs=0.002)


def test_recording_that_begins_between_key_frames_is_read_from_the_next(tmp_path):
    def short_groups(stream):
        stream.gop_size = 10

    whole = write_video(tmp_path / "a.ts", noise(40), prepare=short_groups).read_bytes()
    (tmp_path / "late.ts").write_bytes(whole[len(whole) // 188 // 8 * 188 :])
    assert 30 <= len(pictures(tmp_path / "late.ts")) < 40


@pytest.mark.parametrize(
    ("codec", "layout", "size"),
    [
        ("libx264", "yuv420p", (48, 64)),
        ("libx264", "yuvj420p", (48, 64)),
        ("libx264", "yuv444p", (47, 63)),
        ("libx264", "yuv420p10le", (48, 64)),
        ("libvpx-vp9", "yuv420p", (47, 63)),
        ("rawvideo", "yuyv422", (48, 64)),
        ("rawvideo", "nv12", (48, 64)),
        ("ffv1", "gray", (48, 64)),
        ("ffv1", "gray16le", (48, 64)),
        ("ffv1", "bgra", (48, 64)),
    ],
)
def test_pixel_formats_give_the_same_picture(tmp_path, codec, layout, size):
    colour = (90, 90, 90) if "gray" in layout else (30, 110, 200)
    picture = np.full((*size, 3), colour, np.uint8)
    path = write_video(
        tmp_path / "a.mkv", [picture], codec=codec, prepare=lambda s: setattr(s, "pix_fmt", layout)
    )
    assert np.abs(pictures(path)[0].astype(int) - picture).max() <= 4


def test_picture_past_the_limit_is_refused_on_opening(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", ramp(1))
    monkeypatch.setattr(base, "MAX_PIXELS", 1000)
    with pytest.raises(SourceError, match=r"a\.mp4 is 64×48, past the limit"):
        open_source(path)


def test_unknown_scheme_lists_the_known_ones():
    with pytest.raises(SourceError, match=r"gopher://.*rtsp://"):
        open_source("gopher://127.0.0.1/video")
