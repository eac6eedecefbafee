import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lipedge.crops.window import Window


@given(st.lists(st.integers(0, 255), min_size=1, max_size=40))
def test_window_is_the_last_eight_crops_led_in_by_the_first(levels):
    window = Window(2, 3)
    for level in levels:
        view = window.push(np.full((2, 3), level, np.float32))
    assert view.shape == (1, 8, 2, 3)
    assert view.flags.c_contiguous
    assert view[0, :, 1, 2].tolist() == ([levels[0]] * 7 + levels)[-8:]


def test_window_reuses_its_memory():
    window, crop = Window(2, 3), np.zeros((2, 3), np.float32)
    assert np.shares_memory(window.push(crop), window.push(crop))


def test_reset_forgets_earlier_crops():
    window = Window(1, 1)
    window.push(np.float32([[9]]))
    window.reset()
    assert (window.push(np.float32([[1]])) == 1).all()
