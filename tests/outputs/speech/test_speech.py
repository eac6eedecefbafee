import sys
import threading

import numpy as np
import pytest

from lipedge.outputs.speech import piper
from lipedge.outputs.speech.output import Loudspeaker
from lipedge.outputs.speech.piper import DEFAULT_VOICE, Piper, Sound, SpeechError, fetch_voice
from lipedge.outputs.speech.voice import MAX_LETTERS, Voice, open_voice
from tests.waiting import PATIENCE, until


class Humming:
    """Stands in for Piper: a sample for each letter."""

    def __init__(self):
        self.made, self.free = [], threading.Event()
        self.free.set()

    def __call__(self, text):
        self.made.append(text)
        self.free.wait()
        return Sound(np.frombuffer(text.encode(), np.uint8).astype(np.int16), 8000)


def test_prepared_phrase_does_not_wait_for_other_work():
    humming = Humming()
    voice = Voice(lambda: humming)
    voice.prepare(["call home", "next song"])
    voice.sound("hello").result(PATIENCE)
    until(lambda: "next song" in humming.made)
    humming.free.clear()
    slow = voice.sound("a long caption")
    assert voice.sound("call home").done()
    assert not slow.done()
    humming.free.set()
    voice.close()
    assert humming.made[:3] == ["hello", "call home", "next song"]


def test_voice_that_failed_to_load_is_tried_again():
    attempts = []

    def load():
        attempts.append(None)
        if len(attempts) == 1:
            raise SpeechError("no network")
        return Humming()

    voice = Voice(load)
    with pytest.raises(SpeechError, match="no network"):
        voice.sound("a").result(PATIENCE)
    assert len(voice.sound("a").result(PATIENCE).samples) == 1
    with pytest.raises(SpeechError, match="at most"):
        voice.sound("a" * (MAX_LETTERS + 1)).result(PATIENCE)


def test_texts_are_played_in_order_and_a_failure_stops_none_after_it(caplog):
    played = []

    def play(sound):
        if len(sound.samples) == 2:
            raise SpeechError("the card is busy")
        played.append(len(sound.samples))

    loudspeaker = Loudspeaker(Voice(Humming), play)
    for text in ("abc", "ab", "a", "abc"):
        loudspeaker.say(text)
    loudspeaker.close()
    assert played == [3, 1, 3]
    assert "the card is busy" in caplog.text


def test_unusable_voices_are_named(tmp_path):
    pytest.importorskip("piper")
    with pytest.raises(SpeechError, match=f"Choose {DEFAULT_VOICE}"):
        open_voice("robot")
    (network := tmp_path / "mine.onnx").write_text("not a network")
    with pytest.raises(SpeechError, match=r"mine\.onnx\.json"):
        open_voice(str(network))
    (tmp_path / "mine.onnx.json").write_text("{}")
    with pytest.raises(SpeechError, match="not a Piper voice"):
        Piper(network)


def test_download_with_another_hash_is_not_kept(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    (other := tmp_path / "other").write_text("another file")
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: other)
    monkeypatch.setenv(piper.FOLDER_VARIABLE, str(tmp_path / "voices"))
    with pytest.raises(SpeechError, match="not the file"):
        fetch_voice(DEFAULT_VOICE)
    assert not list((tmp_path / "voices").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="ALSA stands in for the sound card")
def test_run_speaks_a_sure_text_on_the_default_sound_output(cli, clip, tmp_path, monkeypatch):
    pytest.importorskip("piper")
    heard = tmp_path / "heard.raw"
    card = f'pcm.default {{ type file; file "{heard}"; slave.pcm {{ type null }} }}'
    (tmp_path / "alsa.conf").write_text(card)
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    assert clip.text in cli("run", clip.path, "--model", "grid", "--speak").stdout
    loud = np.flatnonzero(np.abs(np.fromfile(heard, np.int16).astype(int)) > 1000)
    assert 0.6 < (loud[-1] - loud[0]) / 22050 < 4
