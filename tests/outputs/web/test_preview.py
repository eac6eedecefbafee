import json
import socket
import sys

import numpy as np
import pytest
from websockets.sync.client import connect

from lipedge.outputs.web import address
from lipedge.outputs.web.address import Address
from lipedge.outputs.web.preview import Preview, pack
from lipedge.outputs.web.server import Server
from lipedge.pipeline.tracking_status import TrackingStatus
from tests.waiting import PATIENCE, until


@pytest.fixture
def served(monkeypatch):
    monkeypatch.setattr(address, "_STALLED_MS", 500)
    mouth = Preview()
    with Server([mouth.route], Address(port=0)) as server:
        yield mouth, f"ws://127.0.0.1:{server.port}/preview"


def test_pictures_are_made_only_for_a_watcher(served):
    mouth, url = served
    crop = np.arange(6, dtype=np.uint8).reshape(2, 3)
    mouth.show(lambda: TrackingStatus(crop, None, ("too_far",)))
    assert not mouth.watched
    with connect(url, proxy=None) as watcher:
        hints = json.loads(watcher.recv(PATIENCE))["hints"]
        assert [hint["name"] for hint in hints] == ["too_far"]
        assert watcher.recv(PATIENCE) == pack(crop) == bytes([0, 3, 0, 2, *range(6)])
        assert mouth.watched
    until(lambda: not mouth.watched)


@pytest.mark.skipif(sys.platform != "linux", reason="TCP_USER_TIMEOUT is Linux's")
def test_a_watcher_that_stops_reading_loses_its_place(served):
    mouth, url = served
    rng = np.random.default_rng(0)

    mouth.show(lambda: TrackingStatus(rng.integers(0, 255, (300, 300), np.uint8), None, ()))
    with connect(url, proxy=None, max_queue=1, close_timeout=0) as stalled:
        stalled.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        until(lambda: mouth.watched)
        until(lambda: not mouth.watched)
