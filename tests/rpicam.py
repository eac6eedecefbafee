"""A stand-in for a Raspberry Pi's `rpicam-vid`, written from its manual and its source.

It has one camera, which sees four coloured quarters. As the real program does, it writes YUV 4:2:0
with full-range levels and padded rows, stops after 5 s unless told otherwise, and reports a failure
between stars.
"""

import argparse
import itertools
import sys
import time

import cv2
import numpy as np

QUARTERS = np.uint8([[(8, 8, 8), (200, 60, 40)], [(30, 90, 220), (250, 250, 250)]])  # BGR
CAMERAS = """Available cameras
-----------------
0 : imx219 [3280x2464] (/base/soc/i2c0mux/i2c@1/imx219@10)
    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                             1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
"""


def install(folder, name="rpicam-vid", row=128):
    """`row` is the multiple to which the board pads a row: 128 on a Pi 5, and 64 before."""
    (folder / name).write_text(f'#!/bin/sh\nexec {sys.executable} {__file__} {row} "$@"\n')
    (folder / name).chmod(0o755)


def planes(picture, row):
    width = picture.shape[1]
    padded = np.pad(picture, ((0, 0), (0, -width % row), (0, 0)))
    brightness, red, blue = cv2.split(cv2.cvtColor(padded, cv2.COLOR_BGR2YCrCb))
    return b"".join(plane.tobytes() for plane in (brightness, blue[::2, ::2], red[::2, ::2]))


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("row", type=int)
    numbers = {"camera": 0, "width": 640, "height": 480, "framerate": 30, "timeout": 5000}
    for name, default in {**numbers, "verbose": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    for name in ("nopreview", "flush", "hflip", "vflip", "list-cameras"):
        parser.add_argument(f"--{name}", action="store_true")
    parser.add_argument("--codec", choices=["yuv420"])
    parser.add_argument("--output", choices=["-"])
    options = parser.parse_args()
    if options.list_cameras:
        return print(CAMERAS)
    print("[0:01:02.5] [901]  INFO Camera camera_manager.cpp:326 libcamera v0.5", file=sys.stderr)
    if options.camera:
        sys.exit("ERROR: *** selected camera is not available ***")
    scene = QUARTERS[:: -1 if options.vflip else 1, :: -1 if options.hflip else 1]
    picture = cv2.resize(scene, (options.width, options.height), interpolation=cv2.INTER_NEAREST)
    frame = planes(picture, options.row) if options.codec and options.output else b""
    for index in itertools.count():
        if 0 < options.timeout < 1000 * index / options.framerate:
            return None
        sys.stdout.buffer.write(frame)
        if options.flush:
            sys.stdout.buffer.flush()
        time.sleep(1 / options.framerate)


if __name__ == "__main__":
    main()
