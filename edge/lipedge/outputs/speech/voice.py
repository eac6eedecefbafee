"""Makes speech on a thread of its own, and keeps that of the taught phrases ready."""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from lipedge.outputs.speech import piper
from lipedge.outputs.speech.piper import (
    DEFAULT_VOICE,
    Piper,
    Sound,
    SpeechError,
    check_voice,
    fetch_voice,
)

MAX_LETTERS = 1000

_MAX_CACHE_BYTES = 64_000_000  # about a thousand short phrases
_MAX_WAITING = 16

Synthesiser = Callable[[str], Sound]


class Voice:
    """`load` is called when the first text is asked for, and again after it has failed."""

    def __init__(self, load: Callable[[], Synthesiser]) -> None:
        self._load = load
        self._synthesiser: Synthesiser | None = None
        self._changed = threading.Condition()
        self._cache: OrderedDict[str, Sound] = OrderedDict()
        self._requests: deque[tuple[str, Future[Sound]]] = deque()
        self._to_prepare: deque[str] = deque()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="lipedge-voice", daemon=True)
        self._thread.start()

    def sound(self, text: str) -> Future[Sound]:
        """Returns at once. For a text that was prepared, the future is done already."""
        future: Future[Sound] = Future()
        with self._changed:
            if text in self._cache:
                self._cache.move_to_end(text)
                future.set_result(self._cache[text])
            elif len(text) > MAX_LETTERS:
                future.set_exception(SpeechError(f"the voice says at most {MAX_LETTERS} letters"))
            elif len(self._requests) >= _MAX_WAITING:
                future.set_exception(SpeechError("the voice has too much to say already"))
            else:
                self._requests.append((text, future))
                self._changed.notify()
        return future

    def prepare(self, texts: Iterable[str]) -> None:
        """Make these sounds in spare time, once the voice is in use. It replaces earlier lists."""
        with self._changed:
            self._to_prepare = deque(text for text in texts if text not in self._cache)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._synthesiser:  # Python must not exit under ONNX Runtime. A download may be left.
            self._thread.join()

    def _work(self) -> None:
        while job := self._next_job():
            text, future = job
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._make(text))
                except SpeechError as error:
                    future.set_exception(error)

    def _next_job(self) -> tuple[str, Future[Sound]] | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._closed or self._requests or (self._synthesiser and self._to_prepare)
            )
            if self._closed:
                return None
            return (
                self._requests.popleft()
                if self._requests
                else (self._to_prepare.popleft(), Future())
            )

    def _make(self, text: str) -> Sound:
        if text in self._cache:
            return self._cache[text]
        self._synthesiser = self._synthesiser or self._load()
        sound = self._synthesiser(text)
        with self._changed:
            self._cache[text] = sound
            while sum(kept.samples.nbytes for kept in self._cache.values()) > _MAX_CACHE_BYTES:
                self._cache.popitem(last=False)
        return sound


def open_voice(name: str = DEFAULT_VOICE) -> Voice:
    """`name` is a known voice, or a Piper voice's file. Nothing is loaded until it must speak."""
    if not piper.is_installed():
        raise SpeechError(f"this device has no voice yet. {piper.INSTALL}")
    check_voice(name)
    return Voice(lambda: Piper(fetch_voice(name)))
