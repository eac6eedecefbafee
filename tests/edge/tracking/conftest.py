import importlib.util

import pytest

from lipedge.export.tracker_models import FOLDER_VARIABLE, fetch_landmarker
from tests.footage import LANDMARKER


@pytest.fixture
def bundle(tmp_path, monkeypatch, data):
    if importlib.util.find_spec("mediapipe") is None:
        pytest.skip("the mediapipe extra is not installed")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    return fetch_landmarker(tmp_path, LANDMARKER)
