"""Keeps an index in step with a profile that anyone may change at any time."""

import itertools
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import replace

from lipedge.core.errors import EngineError
from lipedge.crops.features import FeatureExtractor
from lipedge.profiles import (
    Contents,
    NotInProfileError,
    Phrase,
    Profile,
    ProfileError,
    ProfileStack,
    phrase_key,
)
from lipedge.recognisers.phrases.index import IndexBuilder, LearntProfile, PhraseIndex

log = logging.getLogger(__name__)

_BRIEF = 1.0  # seconds. A shorter build shows no progress, which would only flicker.


class Learner:
    """Builds indexes on a thread of its own, and publishes each as `latest`.

    Reading `latest` never waits. The other members touch the disk, and any thread may use them.
    """

    def __init__(
        self,
        stack: ProfileStack,
        open_extractor: Callable[[], FeatureExtractor],
        *,
        tracked: bool | None = None,
        wake: str | None = None,
    ) -> None:
        self.stack, self._name = stack, stack.own.name
        self._extractor = open_extractor()
        self._builder = IndexBuilder(self._extractor, stack)
        self._closed = False
        self._worker = ThreadPoolExecutor(1, "lipedge-learner")
        self._tracked = tracked
        self._wake_text = wake  # None: the profile's own wake phrase. "": none.
        self._own_wake: tuple[Phrase, set[str]] | None = None  # as last seen, with its takes
        self._lock = threading.RLock()
        self._revision: int | None = None
        self._contents = Contents()  # as last read
        self._wanted: Contents | None = None  # what the newest build is of
        self._building: Future[None] | None = None
        self._built = Contents(), PhraseIndex()
        self._warned: set[str] = set()
        self.percent: int | None = None  # of the build under way
        self.latest = LearntProfile(self._name, wake=self._find_wake())

    def poll(self) -> None:
        """Publish any change of names or intents now, and start on any change of takes."""
        with self._lock:
            if self._closed:
                raise EngineError("the reader is closed")
            if self._building is not None and self._building.done():
                self._building.result()
            if (revision := self.stack.revision()) == self._revision:
                return
            try:
                self._contents, self._revision = self.stack.contents(), revision
            except ProfileError as error:
                self._give_up(error)
                return
            if self._wanted is None or _takes(self._wanted) != _takes(self._contents):
                self._start_build()
            self._publish(self._find_wake())

    def wait(self, seconds: float | None = None) -> LearntProfile:
        """The profile as it is now, or as far as it is learnt in about this time."""
        self.poll()
        while not self.latest.current and (building := self._building) is not None:
            if wait([building], seconds).not_done:
                break
            self.poll()
        return self.latest

    def set_wake(self, text: str | None) -> None:
        with self._lock:
            self._wake_text = text
            self._publish(self._find_wake())

    def close(self) -> None:
        self._closed = True
        self._worker.shutdown()
        self._extractor.close()

    def _find_wake(self) -> Phrase | None:
        """By its text, since in a file that was replaced its id may be another phrase's."""
        if self._wake_text is None:
            return self._find_own_wake()
        with suppress(ProfileError):
            phrase = self.stack.phrase_once_called(self._wake_text)
            self._wake_text = phrase.text  # It is followed through each renaming.
            return phrase
        return None

    def _find_own_wake(self) -> Phrase | None:
        """It goes only by being turned off. If it is lost with its file or takes, its id is 0."""
        contents = self._contents
        if own := contents.phrases.get(contents.wake or 0):
            self._own_wake = own, _digests(contents, own)
            return own
        if self._own_wake is None:
            return None
        last, digests = self._own_wake
        same = (p for p in contents.phrases.values() if phrase_key(p.text) == phrase_key(last.text))
        found = next(same, replace(last, id=0))
        if found.id == last.id and _digests(contents, found) == digests:
            self._own_wake = None
            return None
        return found

    def _start_build(self) -> None:
        self._wanted = self._contents
        self._building = self._worker.submit(self._build, self._contents)
        self._worker.submit(self._prepare, self._contents)

    def _check_wanted(self, contents: Contents) -> None:
        if self._closed or self._wanted is not contents:
            raise CancelledError

    def _prepare(self, contents: Contents) -> None:
        """The index can be read already. This spares its first answers some work."""
        with suppress(CancelledError):
            _make_templates(self._built[1], lambda: self._check_wanted(contents))

    def _build(self, contents: Contents) -> None:
        total = len(_takes(contents) - _takes(self._built[0]))
        total += len(contents.phrases) if contents.patterns else 0
        began, done = time.monotonic(), itertools.count()

        def before_each() -> None:
            self._check_wanted(contents)
            percent = min(100 * next(done) // max(total, 1), 99)
            self.percent = percent if time.monotonic() - began >= _BRIEF else None

        try:
            index = self._builder.build(contents, before_each)
            if contents.patterns:  # Their search needs most templates, and would delay an answer.
                _make_templates(index, before_each)
        except CancelledError:
            return
        except ProfileError as error:
            with self._lock:
                if isinstance(error, NotInProfileError):  # A take was removed, or found damaged.
                    self._revision = self._wanted = None
                else:
                    self._give_up(error)
                    self._revision = self.stack.revision()
            return
        finally:
            self.percent = None
        if {take.tracked for take in contents.takes or contents.shared} == {not self._tracked}:
            self._warn_of_mouth()
        with self._lock:
            self._built = contents, index
            self._publish(self.latest.wake)

    def _give_up(self, error: ProfileError) -> None:
        """The old phrases are not kept: the file may have been deleted to stop them."""
        self._contents, self._built = Contents(), (Contents(), PhraseIndex())
        self._revision = self._wanted = None
        self._publish(self.latest.wake)
        self._warn(f"{error}\nNo phrase is read until that is mended.")

    def _publish(self, wake: Phrase | None) -> None:
        then, index = self._built
        now = _takes(self._contents)
        indexed = index.matcher.takes.keys() if index.matcher else set()
        taught = frozenset(indexed & {phrase for _, _, phrase in now & _takes(then)})
        current = now == _takes(then)
        self.latest = LearntProfile(self._name, self._contents, index, taught, current, wake)

    def _warn_of_mouth(self) -> None:
        if self._tracked is not None:
            mouth = "full, or its box" if self._tracked else "track"
            self._warn(f"{self._name} was taught with another --mouth. Try --mouth {mouth}.")

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)


def learn_now(profile: Profile, open_extractor: Callable[[], FeatureExtractor]) -> LearntProfile:
    with closing(Learner(ProfileStack(profile), open_extractor)) as learner:
        return learner.wait()


def _make_templates(index: PhraseIndex, before_each: Callable[[], None]) -> None:
    for matcher in index.matchers:
        matcher.shortlist(matcher.background[0])
        for phrase in matcher.takes:
            before_each()
            matcher.templates(phrase)


def _digests(contents: Contents, phrase: Phrase) -> set[str]:
    return {take.digest for take in contents.takes if take.phrase == phrase.id}


def _takes(contents: Contents) -> set[tuple[int, str, int | None]]:
    """All that an index depends on."""
    takes = contents.takes + contents.learnt + contents.shared
    return {(take.id, take.digest, take.phrase) for take in takes}
