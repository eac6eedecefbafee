"""Piper voices: finds or downloads one, pinned by hash, and turns text into sound with it."""

import io
import json
import logging
import os
import tempfile
import wave
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

from lipedge.core.errors import LipedgeError
from lipedge.engines.onnx_runtime import import_onnxruntime, session_options
from lipedge.files.atomic import sha256

log = logging.getLogger(__name__)

DEFAULT_VOICE = "en_US-ljspeech-medium"
FOLDER_VARIABLE = "LIPEDGE_VOICES"

_REPOSITORY = "rhasspy/piper-voices"
# The SHA-256 of each network and of its settings. All were trained on public-domain recordings.
_KNOWN = {
    DEFAULT_VOICE: (
        "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
        "141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860",
    ),
    "en_US-john-medium": (
        "789c6c875726e627ddee93d51d8727859abe9c091c3d141591f4b83c2072e988",
        "af60f177b6b550f3d7a302720c0fb89e7f94a82b5dca464775ef63b1c69ba09a",
    ),
    "en_GB-cori-high": (
        "470b4dd634c98f8a4850d7626ffc3dfc90774628eeef6605a6dd8f88f30a5903",
        "9e7fb5b5671612c22f3c81cbe46c1ae87b031a4632bcb509e499dad6f1e2adec",
    ),
}
INSTALL = 'Install the speech extra: in lipedge\'s folder, run `pip install ".[speech]"`.'


class SpeechError(LipedgeError):
    """The device cannot speak."""


def voices_folder() -> Path:
    named = os.environ.get(FOLDER_VARIABLE)
    return Path(named) if named else platformdirs.user_cache_path("lipedge") / "voices"


def settings_of(network: Path) -> Path:
    return network.with_name(f"{network.name}.json")


def check_voice(voice: str) -> None:
    """`voice` is a known voice's name, or the path of any Piper voice's .onnx file."""
    if voice in _KNOWN:
        return
    if not Path(voice).is_file():
        raise SpeechError(
            f"there is no voice {voice}. Choose {', '.join(_KNOWN)}, or name the .onnx file of a "
            "Piper voice, which `python -m piper.download_voices NAME` downloads."
        )
    if not (settings := settings_of(Path(voice))).is_file():
        raise SpeechError(f"the voice needs its settings beside it, in {settings}")


def fetch_voice(voice: str) -> Path:
    """Return the network's file."""
    check_voice(voice)
    if voice not in _KNOWN:
        return Path(voice)
    network = voices_folder() / f"{voice}.onnx"
    for path, digest in zip((network, settings_of(network)), _KNOWN[voice], strict=True):
        if not path.is_file():
            _download(voice, path, digest)
    return network


def _download(voice: str, path: Path, digest: str) -> None:
    from huggingface_hub import hf_hub_download

    locale, speaker, quality = voice.split("-")
    remote = f"{locale[:2]}/{locale}/{speaker}/{quality}/{path.name}"
    log.info("downloading %s, once", path.name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(hf_hub_download(_REPOSITORY, remote, local_dir=folder, token=False))
            if sha256(draft.read_bytes()) != digest:
                raise ValueError("it is not the file that this release knows")
            draft.replace(path)
    except Exception as error:  # The client's errors differ between its releases.
        raise SpeechError(
            f"cannot download the voice {voice}: {error.__cause__ or error}. "
            f"Or copy {path.name} from {_REPOSITORY} on Hugging Face to {path.parent}."
        ) from error


@dataclass(frozen=True, slots=True)
class Sound:
    samples: NDArray[np.int16]  # mono
    rate: int  # samples a second

    def wav(self) -> bytes:
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as file:
            file.setparams((1, 2, self.rate, 0, "NONE", ""))
            file.writeframes(self.samples.tobytes())
        return buffer.getvalue()


def is_installed() -> bool:
    return find_spec("piper") is not None


class Piper:
    def __init__(self, network: Path) -> None:
        onnxruntime = import_onnxruntime()  # before Piper imports it with its telemetry on
        from piper import PiperConfig, PiperVoice

        options = session_options()  # Piper's own loader takes every core, and the frames need one.
        options.enable_cpu_mem_arena = False  # It would keep the memory of the longest text.
        try:
            config = PiperConfig.from_dict(json.loads(settings_of(network).read_bytes()))
            session = onnxruntime.InferenceSession(str(network), options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no narrower base class.
            raise SpeechError(f"{network} is damaged, or is not a Piper voice: {error}") from error
        self._voice = PiperVoice(session, config)

    def __call__(self, text: str) -> Sound:
        plain = text.replace("[", "(").replace("]", ")")  # Piper reads [[...]] as phonemes.
        try:
            sentences = [chunk.audio_int16_array for chunk in self._voice.synthesize(plain)]
        except Exception as error:  # as above
            raise SpeechError(f"the voice cannot speak: {error}") from error
        samples = np.concatenate([np.zeros(0, np.int16), *sentences])
        return Sound(samples, self._voice.config.sample_rate)
