import math

import numpy as np
import pytest

from lipedge.core.frame import Frame
from lipedge.core.geometry import CropSize, Region
from lipedge.tracking.crop import crop_mouth

GREY = np.random.default_rng(0).integers(0, 256, (60, 80), np.uint8)
PICTURE = np.dstack([GREY] * 3)


def test_crop_at_the_pictures_scale_is_its_exact_pixels():
    crop = crop_mouth(Frame(PICTURE, 0), Region(30, 20, 24, 16), CropSize(24, 16))
    assert np.array_equal(crop, GREY[12:28, 18:42])


def test_tilted_region_is_levelled():
    crop = crop_mouth(Frame(PICTURE, 0), Region(30, 20, 24, 16, math.pi / 2), CropSize(24, 16))
    assert np.array_equal(crop, np.rot90(GREY[8:32, 22:38]))


def test_margin_surrounds_the_very_crop_that_the_runtime_reads():
    mouth = Region(40.3, 29.6, 31, 21, 0.2)
    plain = crop_mouth(Frame(PICTURE, 0), mouth, CropSize(24, 16, zoom=1.2))
    wide = crop_mouth(Frame(PICTURE, 0), mouth, CropSize(24, 16, zoom=1.2, margin=3))
    assert wide[3:-3, 3:-3] == pytest.approx(plain.astype(int), abs=4)


def test_zoom_shows_the_middle_of_the_region():
    crop = crop_mouth(Frame(PICTURE, 0), Region(30, 20, 48, 32), CropSize(24, 16, zoom=2))
    assert np.array_equal(crop, GREY[12:28, 18:42])


def test_large_mouth_is_averaged_not_aliased():
    crop = crop_mouth(Frame(PICTURE, 0), Region(40, 30, 80, 60), CropSize(16, 12))
    assert crop == pytest.approx(GREY.reshape(12, 5, 16, 5).mean(axis=(1, 3)), abs=1)
