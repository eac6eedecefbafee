import av
import cv2
import numpy as np
import pytest

from lipedge import Frame, open_source
from lipedge.core.geometry import Region
from lipedge.sources import open_clip
from lipedge.tracking.crop import cut_grey
from tests.footage import pictures, write_video

LIT = np.random.default_rng(0).integers(0, 200, (16, 24, 3), np.uint8)
CLIP = [LIT, LIT // 8]  # The dark frame must stay dark.


def write_pngs(folder, frames):
    for index, pixels in enumerate(frames):
        cv2.imwrite(str(folder / f"{index}.png"), pixels)
    return folder


def write_ffv1(folder, frames):
    layout, stored = ("gray16le",) * 2 if frames[0].ndim == 2 else ("bgr48le", "gbrp16le")
    with av.open(str(folder / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=25, width=24, height=16, pix_fmt=stored)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, layout)))
        container.mux(stream.encode())
    return folder / "a.mkv"


@pytest.mark.parametrize("write", [write_pngs, write_ffv1])
@pytest.mark.parametrize("channels", [0, slice(None)], ids=["grey", "colour"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_levels_in_16_bits_give_the_8_bit_picture(tmp_path, write, channels, bits):
    clip = [pixels[..., channels] for pixels in CLIP]
    read = pictures(write(tmp_path, [pixels.astype(np.uint16) << (bits - 8) for pixels in clip]))
    assert np.array_equal([pixels[..., channels] for pixels in read], clip)


SCENE = cv2.resize(np.random.default_rng(0).integers(30, 220, (3, 4, 3), np.uint8), (64, 48))
WRITERS = {
    "h264": lambda folder, frames: write_video(folder / "a.mp4", frames),
    "jpeg": lambda folder, frames: write_video(folder / "a.avi", frames, codec="mjpeg"),
    "images": write_pngs,
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_turns_clockwise_in_colour_and_in_grey(tmp_path, kind, degrees):
    path = WRITERS[kind](tmp_path, [np.rot90(SCENE, degrees // 90)] * 3)
    with open_clip(path, rotate=degrees) as clip:
        *_, frame = clip
    place = Region(20, 30, 30, 20)
    patch, upright = (cut_grey(each, place, 30, 20) for each in (frame, Frame(SCENE, 0)))
    assert frame.size == (64, 48)
    assert np.abs(patch.astype(int) - upright).mean() < 3
    assert np.abs(frame.pixels.astype(int) - SCENE).mean() < 5


def test_mouth_on_its_side_is_read_once_it_is_rotated(reader, clip, tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.rot90(each) for each in pictures(clip.path)])
    with open_source(path, rotate=90) as source:
        assert reader.read_frames(source).text == clip.text


@pytest.mark.parametrize("degrees", [45, -90, 360, "90"])
def test_other_rotation_is_refused(degrees):
    with pytest.raises(ValueError, match="0, 90, 180 or 270"):
        open_source("a.mp4", rotate=degrees)


def test_commands_take_rotate(cli, grid_clips, tmp_path):
    """With a fixed box, since the tracker would find a face on its side by itself."""
    rows = ["path,text,split"]
    for index, clip in enumerate(grid_clips[:2]):
        write_video(tmp_path / f"{index}.mp4", map(np.rot90, pictures(clip.path)))
        rows += [f"{index}.mp4,{clip.text},{split}" for split in ("train", "test")]
    (tmp_path / "clips.csv").write_text("\n".join(rows))
    (tmp_path / "run.toml").write_text("rotate = 90")
    # The box lies outside the picture until that is turned.
    box, turned = ["--mouth", "100,170,200,90"], ["--rotate", "90"]
    for arguments in (
        ["teach", "--from", "clips.csv", *turned],
        ["read", "0.mp4", *turned],
        ["eval", "clips.csv", "--model", "grid", *turned],
        ["run", "0.mp4", "--config", "run.toml"],
    ):
        done = cli(*arguments, *box, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert cli("read", "0.mp4", *box, cwd=tmp_path).returncode == 1
    assert "0, 90, 180 or 270" in cli("read", "0.mp4", "--rotate", "45").stderr
