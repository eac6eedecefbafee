"""A profile's commands as a grammar over the ids of its phrases, and what each of them means."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from lipedge.core.grammar import Fragment, Grammar
from lipedge.profiles import Contents, FixedPart, Pattern, Phrase, SlotPart, SlotValue, phrase_key
from lipedge.profiles.contents import command_text
from lipedge.recognisers.base import Hypothesis, Meaning


class CommandGrammar(Grammar):
    """`taught` are the phrases that can be read. A phrase by itself is a sentence of one part.

    Inactive commands, phrases that have left the set and the wake phrase are sentences too, so that
    none of them is taken for a neighbour. Their `meanings` keep them from being obeyed.
    """

    def __init__(
        self, contents: Contents, taught: Collection[int], wake: Phrase | None = None
    ) -> None:
        super().__init__()
        self._contents = contents
        self._places: dict[int, tuple[Pattern, int]] = {}  # the pattern and part of each position
        self._has_contexts = bool(contents.contexts)
        known = [each for each in contents.phrases.values() if each.id in taught]
        self._keys = [phrase_key(each.text) for each in known if each.command]
        parts = {value.phrase for values in contents.slots.values() for value in values}
        parts.update(number for pattern in contents.patterns for number in pattern.phrases)
        parts.discard(wake.id if wake else 0)
        self.add(self.part(each.id for each in known if each.command or each.id not in parts))
        for pattern in contents.patterns:
            choices = [[n for n in self._phrases_of(p) if n in taught] for p in pattern.parts]
            if all(choices):
                sentence = Fragment()
                for place, phrases in enumerate(choices):
                    sentence = self.join(sentence, self.part(phrases))
                    self._places[self.positions[-1]] = pattern, place
                self.add(sentence)

    def command(self, phrases: Sequence[int]) -> Hypothesis:
        """What a whole sentence means, or else a single phrase."""
        if self.allows(phrases) and (place := self._places.get(self.path(phrases)[-1])):
            pattern = place[0]
            return self._with_meanings(_filled(pattern, self._values(pattern, phrases), phrases))
        phrase = self._contents.phrases[phrases[0]]
        if not phrase.command:
            return Hypothesis(phrase.text, phrases=tuple(phrases), meanings=())
        # A correction may teach a filled pattern as one phrase, which must still fill the slots.
        found = self._contents.filled_pattern(phrase.text)
        filled = _filled(*found, phrases) if found else Hypothesis(phrase.text)
        has_own = phrase.intent is not None or phrase.payload is not None
        intent, payload = (
            (phrase.intent, phrase.payload) if has_own else (filled.intent, filled.payload)
        )
        said = Hypothesis(phrase.text, math.inf, 1.0, intent, payload, filled.slots, tuple(phrases))
        return self._with_meanings(said)

    def meanings_after(self, phrases: Sequence[int]) -> tuple[Meaning, ...]:
        """Only the contexts of each pattern that starts with these phrases."""
        places = (self._places.get(position) for position in self.after(phrases))
        return tuple(Meaning(place[0].contexts) for place in places if place)

    def unfinished(self, phrases: Sequence[int]) -> tuple[str, str | None]:
        """The text of a command's first parts, and the slot that comes next if that is to be asked.

        Values that are said alone might be anything, so only fixed words lead to a question.
        """
        states = self.moves(self.after(phrases)).values()
        pattern, _ = self._places[min(map(min, states))]
        following, said = pattern.parts[len(phrases)], pattern.parts[: len(phrases)]
        if isinstance(following, SlotPart) and any(isinstance(part, FixedPart) for part in said):
            return _filled(pattern, self._values(pattern, phrases), phrases).text, following.key
        return " ".join(self._contents.phrases[each].text for each in phrases), None

    def slot_at(self, sentence: Sequence[int], place: int) -> str | None:
        """The key of the slot that a part of a whole sentence fills."""
        found = self._places.get(self.path(sentence)[place])
        part = found and found[0].parts[found[1]]
        return part.key if isinstance(part, SlotPart) else None

    def is_extensible(self, command: Hypothesis) -> bool:
        """Whether a longer command starts with these words."""
        phrases = list(command.phrases)
        if len(phrases) == 1 and (found := self._contents.filled_pattern(command.text)):
            pattern, values = found
            parts = pattern.parts
            phrases = [
                p.phrase if isinstance(p, FixedPart) else values[p.key].phrase for p in parts
            ]
        start = f"{phrase_key(command.text)} "
        return any(self.moves(self.after(each)) for each in (phrases, command.phrases)) or any(
            key.startswith(start) for key in self._keys
        )

    def _with_meanings(self, said: Hypothesis) -> Hypothesis:
        if not self._has_contexts:
            return said
        return replace(said, meanings=meanings_of(self._contents.commands_for(said.text)))

    def _phrases_of(self, part: FixedPart | SlotPart) -> list[int]:
        if isinstance(part, FixedPart):
            return [part.phrase]
        return [value.phrase for value in self._contents.slots.get(part.slot, ())]

    def _values(self, pattern: Pattern, phrases: Sequence[int]) -> dict[str, SlotValue]:
        return {
            part.key: value
            for part, phrase in zip(pattern.parts, phrases, strict=False)
            if isinstance(part, SlotPart)
            for value in self._contents.slots[part.slot]
            if value.phrase == phrase
        }


def meanings_of(
    commands: Sequence[tuple[Phrase | Pattern, dict[str, SlotValue]]],
) -> tuple[Meaning, ...]:
    return tuple(Meaning(c.contexts, c.intent, c.payload, _slots(values)) for c, values in commands)


def _slots(values: dict[str, SlotValue]) -> dict[str, object] | None:
    return {key: each.value for key, each in values.items()} or None


def _filled(pattern: Pattern, values: dict[str, SlotValue], phrases: Sequence[int]) -> Hypothesis:
    text, slots = command_text(pattern, values), _slots(values)
    return Hypothesis(text, math.inf, 1.0, pattern.intent, pattern.payload, slots, tuple(phrases))
