"""Keeps every page up to date: the status, the phrase books and the history."""

import asyncio
import threading
import time
import uuid
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from lipedge.control.controller import Controller, Status
from lipedge.control.history import HistoryLine
from lipedge.core.errors import LipedgeError
from lipedge.core.events import Event, Utterance, to_json
from lipedge.core.reasons import explain
from lipedge.outputs.web.book import describe_book
from lipedge.outputs.web.hub import Fields, Hub
from lipedge.profiles import Profile


class Updates:
    """`constants` go into every status: what this run can do."""

    def __init__(self, controller: Controller, constants: Mapping[str, object]) -> None:
        self.hub = Hub(sticky=["books", "status", "state"])
        self._controller = controller
        self._constants = constants
        self._run = uuid.uuid4().hex
        self._status: tuple[Status, str | None, bool] | None = None
        self._status_lock = threading.Lock()
        self._refreshing = asyncio.Lock()
        self._books: dict[tuple[Profile, int], Fields] = {}  # by profile and revision
        self._books_message: Fields = {}
        self._names: dict[str, str] = {}  # the page's name for each name in an event
        self._path_names: dict[Path, str] = {}  # the same, for each file that has been active
        self._texts: dict[tuple[Path, int], str] = {}  # of each profile's phrases, by id
        self._history_version: Hashable = None

    def after_frame(self, events: Sequence[Event]) -> None:
        """On the reading thread."""
        self.publish_status()
        for event in events:
            if not isinstance(event, Utterance):
                self.hub.publish(to_json(event))
            elif line := self._controller.history.find(event.id):
                ids = [
                    each.utterance.id for each in self._controller.lines() if each.crops is not None
                ]
                self.publish_timed({"type": "line", "line": self._line(line), "correctable": ids})

    def publish_timed(self, message: Fields) -> None:
        """By `sent`, a page that was suspended can tell that the message is old."""
        self.hub.publish(message | {"sent": time.time()})

    def greeting(self) -> Fields:
        return self._history() | {"sent": time.time()}

    def publish_status(self) -> None:
        """From any thread. Nothing is sent unless it has changed."""
        with self._status_lock:
            now = self._controller.status, self._controller.outage, self._is_outside_region()
            if now != self._status:
                self._status = now
                self.hub.publish(self._describe_status(*now))

    async def refresh(self) -> None:
        """Look for changes to the profiles and the history, whoever made them."""
        async with self._refreshing:
            books = await asyncio.to_thread(self._describe_books)
            if books != self._books_message:
                self._forget_deleted(set(self._books_message.get("profiles", ())), books)
                self._books_message = books
                self.hub.publish(books)
            self.publish_status()
            lines = self._controller.lines()
            corrections = {e.utterance.id: self._correction(e) for e in lines if e.correction}
            version = repr((self._controller.history.changes[-1:], self._names, corrections))
            if version != self._history_version:
                self._history_version = version
                self.hub.publish(self._history())

    def _forget_deleted(self, before: set[str], books: Fields) -> None:
        """A profile may also be deleted from the command line."""
        controller = self._controller
        for name in before.difference(books["profiles"]):
            with suppress(LipedgeError):  # It was no profile of the folder.
                # On the disk's thread, so that a renaming that is under way has ended.
                path = controller.taught().folder.own_path(name)
                controller.disk.submit(controller.history.remove_if_deleted, path)

    def _is_outside_region(self) -> bool:
        """Whether there are faces, but none that may give commands."""
        controller = self._controller
        if controller.region is None or controller.health.state != "no_face":
            return False
        faces = tracking.faces if (tracking := controller.tracking) else ()
        return bool(faces) and not any(face.in_region for face in faces)

    def _describe_status(self, status: Status, outage: str | None, outside: bool) -> Fields:
        take, top_up = status.take, status.top_up
        return {
            "type": "status",
            "mode": "paused" if status.paused else "push" if status.push_to_talk else "free",
            "wake": status.wake,
            "sensitivity": status.sensitivity,
            "region": status.region,
            "outside_region": outside,
            "rehearsing": sorted(map(str, status.rehearsing)),
            "ignored": status.ignored,
            "learnt_percent": status.learnt_percent,
            "question": status.question and asdict(status.question),
            "learns": status.learns,
            "context": status.context,
            "contexts": status.contexts,
            "outage": outage,
            "pressed_by": [page for page in status.pressed_by if isinstance(page, str)],
            "take": take and {"page": str(take.owner), "phase": take.phase, "count": take.count},
            "top_up": top_up
            and {
                "profile": self._names.get(top_up.profile, top_up.profile),
                "phrases": [{"id": phrase.id, "text": phrase.text} for phrase in top_up.phrases],
            },
            **self._constants,
        }

    def _describe_books(self) -> Fields:
        if (profiles := self._controller.profiles) is None:
            return {"type": "books", "books": [], "profiles": []}
        members = profiles.members
        for member in members:  # Only once: a file that is being deleted would get another name.
            if member.profile.path not in self._path_names:
                self._path_names[member.profile.path] = profiles.folder.name_of(member.profile)
        names = {m.profile.name: self._path_names[m.profile.path] for m in members}
        books: dict[tuple[Profile, int], Fields] = {}
        for member in members:
            profile, stack = member.profile, member.learner.stack
            revision = stack.revision()
            book = self._books.get((profile, revision)) or describe_book(stack)
            wake = member.learner.latest.wake
            books[profile, revision] = book | {
                "wake": wake and wake.id,
                "profile": names[profile.name],
                "revision": str(revision),
            }
        self._texts = {
            (profile.path, phrase["id"]): phrase["text"]
            for (profile, _), book in books.items()
            for phrase in book["phrases"]
        }
        self._books = {key: book for key, book in books.items() if not book["problem"]}
        self._names = names
        return {"type": "books", "books": [*books.values()], "profiles": profiles.folder.names()}

    def _history(self) -> Fields:
        lines = [self._line(line) for line in self._controller.lines()]
        changes = [
            {
                "number": change.number,
                "names": [self._path_names.get(p, p.stem) for p in change.profiles],
                "to": change.to and change.to.stem,
            }
            for change in self._controller.history.changes
        ]
        return {"type": "history", "run": self._run, "changes": changes, "lines": lines}

    def _line(self, line: HistoryLine) -> Fields:
        said = line.utterance
        explanation = explain(said)
        owner = said.profile or min((path.stem for path in line.profiles), default=None)
        speaker = line.speaker or owner
        # A guess from another person's profile has no id in the speaker's.
        phrases = line.phrases if speaker == owner else {text: text for text in line.phrases}
        return {
            **to_json(said),
            "speaker": speaker and self._names.get(speaker, speaker),
            "profile": owner and self._names.get(owner, owner),
            "explanation": explanation and explanation._asdict(),
            "guesses": [
                {"text": g.text, "confidence": g.confidence, "phrase": phrases.get(g.text)}
                for g in said.guesses
            ],
            "correctable": line.crops is not None,
            "correction": self._correction(line),
        }

    def _correction(self, line: HistoryLine) -> Fields | None:
        if (made := line.correction) is None:
            return None
        gone = "a deleted phrase"
        text = None if made.phrase is None else self._texts.get((made.profile, made.phrase), gone)
        return {"take": made.take, "text": text}
