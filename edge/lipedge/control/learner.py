"""Keeps an index in step with a profile that anyone may change at any time."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from lipedge.core.errors import EngineError
from lipedge.crops.features import DEFAULT_EMBEDDING, FeatureExtractor
from lipedge.engines import EngineLoader
from lipedge.models.folder import load_embedding
from lipedge.profiles import Contents, NotInProfileError, Phrase, Profile, ProfileError
from lipedge.recognisers.phrases.index import IndexBuilder, PhraseIndex
from lipedge.recognisers.phrases.learnt import LearntProfile

log = logging.getLogger(__name__)


class Learner:
    """Builds indexes on a thread of its own, and publishes each as `latest`.

    Reading `latest` never waits. The other members touch the disk, and any thread may use them.
    """

    def __init__(
        self,
        profile: Profile,
        open_extractor: Callable[[], FeatureExtractor],
        *,
        tracked: bool | None = None,
        wake: str | None = None,
    ) -> None:
        self.profile = profile
        self.latest = LearntProfile(profile.name)
        self._extractor = open_extractor()
        self._builder = IndexBuilder(self._extractor, profile)
        self._closed = False
        self._worker = ThreadPoolExecutor(1, "lipedge-learner")
        self._tracked = tracked
        self._wake_text, self._wake = wake, self._find_wake(wake)
        self._lock = threading.RLock()
        self._revision: int | None = None
        self._contents = Contents()  # as last read
        self._wanted: Contents | None = None  # what the newest build is of
        self._building: Future[None] | None = None
        self._built = Contents(), PhraseIndex()
        self._warned: set[str] = set()

    def poll(self) -> None:
        """Publish any change of names or intents now, and start on any change of takes."""
        with self._lock:
            if self._closed:
                raise EngineError("the reader is closed")
            if self._building is not None and self._building.done():
                self._building.result()
            if (revision := self.profile.revision()) == self._revision:
                return
            try:
                self._contents, self._revision = self.profile.contents(), revision
            except ProfileError as error:
                self._give_up(error)
                return
            phrases = self._contents.phrases
            known = self._wake and phrases.get(self._wake.id)
            self._wake = known or self._find_wake(self._wake_text)
            if self._wanted is None or _takes(self._wanted) != _takes(self._contents):
                self._start_build()
            self._publish()

    def wait(self, seconds: float | None = None) -> LearntProfile:
        """The profile as it is now, or as far as it is learnt in about this time."""
        self.poll()
        while not self.latest.current and (building := self._building) is not None:
            if wait([building], seconds).not_done:
                break
            self.poll()
        return self.latest

    def index(self) -> PhraseIndex:
        """An index that also has the phrases' present texts, as its review needs."""
        learnt = self.wait()
        with self._lock:
            if self._wanted is not None and self._wanted.takes != learnt.contents.takes:
                self._start_build()
            building = self._building
        if building is not None:
            building.result()
        return self.wait().index

    def set_wake(self, wake: Phrase | None) -> None:
        with self._lock:
            self._wake_text, self._wake = None if wake is None else wake.text, wake
            self._publish()

    def close(self) -> None:
        self._closed = True
        self._worker.shutdown()
        self._extractor.close()

    def _find_wake(self, text: str | None) -> Phrase | None:
        with suppress(ProfileError):
            return None if text is None else self.profile.phrase_once_called(text)
        return None

    def _start_build(self) -> None:
        self._wanted = self._contents
        self._building = self._worker.submit(self._build, self._contents)
        self._worker.submit(self._prepare, self._contents)

    def _check_wanted(self, contents: Contents) -> None:
        if self._closed or self._wanted is not contents:
            raise CancelledError

    def _prepare(self, contents: Contents) -> None:
        """The index can be read already. This spares its first answers some work."""
        if (matcher := self._built[1].matcher) is not None:
            with suppress(CancelledError):
                for text in matcher.texts:
                    self._check_wanted(contents)
                    matcher.model(text)

    def _build(self, contents: Contents) -> None:
        try:
            index = self._builder.build(contents.takes, partial(self._check_wanted, contents))
        except CancelledError:
            return
        except ProfileError as error:
            with self._lock:
                if isinstance(error, NotInProfileError):  # A take was removed, or found damaged.
                    self._revision = self._wanted = None
                else:
                    self._give_up(error)
                    self._revision = self.profile.revision()
            return
        if contents.takes and {take.tracked for take in contents.takes} == {not self._tracked}:
            self._warn_of_mouth()
        with self._lock:
            self._built = contents, index
            self._publish()

    def _give_up(self, error: ProfileError) -> None:
        """The old phrases are not kept: the file may have been deleted to stop them."""
        self._contents, self._built = Contents(), (Contents(), PhraseIndex())
        self._revision = self._wanted = None
        self._publish()
        self._warn(f"{error}\nNo phrase is read until that is mended.")

    def _publish(self) -> None:
        then, index = self._built
        now = _takes(self._contents)
        ids = {
            take.text: take.phrase
            for take in then.takes
            if take.text and take.phrase and (take.id, take.digest, take.phrase) in now
        }
        current = now == _takes(then)
        name = self.profile.name
        self.latest = LearntProfile(name, self._contents, index, ids, current, self._wake)

    def _warn_of_mouth(self) -> None:
        if self._tracked is not None:
            mouth = "full, or its box" if self._tracked else "track"
            self._warn(f"{self.profile.name} was taught with another --mouth. Try --mouth {mouth}.")

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)


def learn_now(
    profile: Profile, load: EngineLoader, embedding: str | Path = DEFAULT_EMBEDDING
) -> PhraseIndex:
    open_extractor = partial(FeatureExtractor, load, load_embedding(embedding))
    with closing(Learner(profile, open_extractor)) as learner:
        return learner.index()


def _takes(contents: Contents) -> set[tuple[int, str, int | None]]:
    """All that an index depends on."""
    return {(take.id, take.digest, take.phrase) for take in contents.takes}
