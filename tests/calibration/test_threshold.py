from lipedge.calibration.threshold import FLOOR, choose_threshold


def test_easy_negatives_do_not_lower_the_threshold():
    assert choose_threshold([0.0] * 50) == choose_threshold([]) == FLOOR


def test_threshold_rises_above_confident_mistakes():
    assert 0.9 < choose_threshold([0.1] * 20 + [0.8, 0.9]) < 0.91


def test_one_outlier_among_many_does_not_silence_the_model():
    assert choose_threshold([0.1] * 200 + [0.99]) == FLOOR
