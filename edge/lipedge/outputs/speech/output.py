"""The output that keeps the taught phrases' speech ready, and says each sure text aloud."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from lipedge.control.controller import Controller
from lipedge.core.events import Event, Utterance
from lipedge.core.reasons import question_about
from lipedge.outputs.speech.piper import INSTALL, Sound, SpeechError
from lipedge.outputs.speech.voice import Voice
from lipedge.profiles import Contents

log = logging.getLogger(__name__)

_MAX_DELAY = 10.0  # seconds, after which a text that is still waiting is dropped


class SpeechOutput:
    """Without `aloud` the voice only serves the page, and is not loaded until a page needs it."""

    def __init__(self, controller: Controller, voice: Voice, *, aloud: bool) -> None:
        self.voice = voice
        self.loudspeaker = Loudspeaker(voice, default_output()) if aloud else None
        self._controller = controller
        self._prepared: list[Contents] = []
        if aloud:
            voice.sound("").result()  # A voice that cannot be loaded is an error at the start.

    def after_frame(self, events: Sequence[Event]) -> None:
        for event in events:
            if self.loudspeaker and isinstance(event, Utterance) and (text := self._text(event)):
                self.loudspeaker.say(text)
        profiles = self._controller.profiles
        contents = [learnt.contents for learnt in profiles.learnt] if profiles else []
        if contents != self._prepared:
            self._prepared = contents
            self.voice.prepare(text for each in contents for text in _likely_texts(each))

    def _text(self, said: Utterance) -> str | None:
        """A question about speech that may not have been meant for lipedge is never spoken."""
        question = self._controller.question
        if question and question.id == said.id and question.addressed:
            return question_about(question.choices[0])
        return said.text

    def close(self) -> None:
        if self.loudspeaker:
            self.loudspeaker.close()


class Loudspeaker:
    """`play` returns when the sound has ended."""

    def __init__(self, voice: Voice, play: Callable[[Sound], None]) -> None:
        self._voice, self._play = voice, play
        self._queue: queue.SimpleQueue[tuple[Future[Sound], float] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="lipedge-speech", daemon=True)
        self._thread.start()

    def say(self, text: str) -> None:
        """Returns at once."""
        self._queue.put((self._voice.sound(text), time.monotonic()))

    def close(self) -> None:
        """Finish what is left to say: a video's last words come just before its end."""
        self._queue.put(None)
        self._thread.join(_MAX_DELAY)

    def _work(self) -> None:
        while waiting := self._queue.get():
            future, asked_at = waiting
            try:
                sound = future.result()
                if time.monotonic() - asked_at > _MAX_DELAY:
                    log.warning("a text was not spoken, because the voice has fallen behind")
                else:
                    self._play(sound)
            except SpeechError as error:
                log.warning("%s", error)


def default_output() -> Callable[[Sound], None]:
    """A function that plays on the system's default sound output."""
    try:
        import sounddevice
    except ImportError as error:
        raise SpeechError(f"this device cannot play sound yet. {INSTALL}") from error
    except OSError as error:
        raise SpeechError(
            "playing sound needs PortAudio. On Debian or Ubuntu: sudo apt install libportaudio2"
        ) from error
    try:
        sounddevice.check_output_settings(channels=1, dtype="int16")
    except sounddevice.PortAudioError as error:
        raise SpeechError(
            "this device has no sound output. Plug one in, or leave out --speak and turn on "
            "“Speak aloud” in the page's settings."
        ) from error

    def play(sound: Sound) -> None:
        try:
            # Opened for each text, so that other programs may use the card in between.
            with sounddevice.OutputStream(sound.rate, channels=1, dtype="int16") as stream:
                stream.write(sound.samples)
        except sounddevice.PortAudioError as error:
            raise SpeechError(f"cannot play sound: {error}") from error

    return play


def _likely_texts(contents: Contents) -> list[str]:
    """The commands that can be read, but for patterns with several slots, which are too many."""
    texts = [p.text for p in contents.phrases.values() if p.takes and p.command]
    for pattern in contents.patterns:
        if len(slots := pattern.slots) == 1 and contents.is_readable(pattern):
            values = contents.taught_values(slots[0].slot)
            texts += [pattern.filled({slots[0].key: value.text}) for value in values]
    return texts
