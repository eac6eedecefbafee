"""Everything in a profile but the crops, as it was at one moment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from lipedge.profiles.patterns import FixedPart, Pattern, SlotValue
from lipedge.profiles.values import Phrase, Take, phrase_key, speaker_name


@dataclass(frozen=True, slots=True)
class Contents:
    phrases: Mapping[int, Phrase] = field(default_factory=dict)  # by id, oldest first
    takes: tuple[Take, ...] = ()  # the taught ones, oldest first, without the damaged ones
    slots: Mapping[str, tuple[SlotValue, ...]] = field(default_factory=dict)
    patterns: tuple[Pattern, ...] = ()
    damaged_takes: tuple[int, ...] = ()  # ids
    learnt: tuple[Take, ...] = ()  # from answers to questions, oldest first
    wake: int | None = None  # the id of the profile's own wake phrase
    language: str | None = None  # of its command set
    shared: tuple[Take, ...] = ()  # other people's, with the ids of these phrases

    @property
    def contexts(self) -> list[str]:
        """The names that its commands use."""
        commands: list[Phrase | Pattern] = [p for p in self.phrases.values() if p.command]
        return sorted({name for each in [*commands, *self.patterns] for name in each.contexts})

    @property
    def speakers(self) -> list[str]:
        """The names on its takes."""
        return list(dict.fromkeys(take.speaker for take in self.takes if take.speaker))

    def keeps(self, earlier: "Contents") -> bool:
        """Whether all the earlier phrases and patterns still have their ids and meanings."""

        def meaning(each: Phrase | None) -> object:
            return each and replace(each, takes=0, group=None)

        return self is earlier or (
            all(meaning(self.phrases.get(n)) == meaning(p) for n, p in earlier.phrases.items())
            and all(each in self.patterns for each in earlier.patterns)
            and all(v in self.slots.get(name, ()) for name, vs in earlier.slots.items() for v in vs)
        )

    def needed(self) -> list[Phrase]:
        """All that a person records: the commands, the parts of patterns and the wake phrase."""
        parts = {self.wake, *(number for each in self.patterns for number in self.parts(each))}
        return [each for each in self.phrases.values() if each.command or each.id in parts]

    def missing(self, speaker: str | None = None) -> list[Phrase]:
        """The needed phrases that have no take, or none by this speaker."""
        takes = self.takes + self.shared if speaker is None else self.takes_by(speaker)
        recorded = {take.phrase for take in takes}
        return [phrase for phrase in self.needed() if phrase.id not in recorded]

    def takes_by(self, speaker: str) -> list[Take]:
        name = (speaker_name(speaker) or "").casefold()
        return [take for take in self.takes if take.speaker and take.speaker.casefold() == name]

    def untaught(self, pattern: Pattern) -> list[Phrase]:
        """The pattern's fixed parts and values that have no take yet."""
        phrases = (self.phrases[number] for number in self.parts(pattern))
        return [phrase for phrase in phrases if not phrase.takes]

    def parts(self, pattern: Pattern) -> list[int]:
        """The ids of its fixed parts, and of its slots' values."""
        values = [value.phrase for part in pattern.slots for value in self.slots.get(part.slot, ())]
        return list(dict.fromkeys(pattern.phrases + values))

    def taught_values(self, slot: str) -> list[SlotValue]:
        return [value for value in self.slots.get(slot, ()) if self.phrases[value.phrase].takes]

    def is_readable(self, pattern: Pattern) -> bool:
        """Whether each fixed part is taught, and at least one value of each slot."""
        return all(self.phrases[number].takes for number in pattern.phrases) and all(
            self.taught_values(part.slot) for part in pattern.slots
        )

    def filled_pattern(self, text: str) -> tuple[Pattern, dict[str, SlotValue]] | None:
        """The first readable pattern that can give this text, and the value for each key."""
        for pattern, values in self.fillings(text):
            taught = (self.phrases[value.phrase].takes for value in values.values())
            if self.is_readable(pattern) and all(taught):
                return pattern, values
        return None

    def fillings(self, text: str) -> Iterator[tuple[Pattern, dict[str, SlotValue]]]:
        """Each pattern that can give this text, taught or not, and the value for each key."""
        for pattern in self.patterns:
            if (values := self._values_in(_letters(text), pattern)) is not None:
                yield pattern, values

    def commands_for(self, text: str) -> list[tuple[Phrase | Pattern, dict[str, SlotValue]]]:
        """Each command that these words can be, with its values. The first active one counts.

        Words that are written out go before a slot that gives them, and then a command with
        contexts goes before one without.
        """
        found: list[tuple[Phrase | Pattern, dict[str, SlotValue]]] = [*self.fillings(text)]
        found.sort(key=lambda each: (bool(each[1]), not each[0].contexts))
        key = phrase_key(text)
        own = (p for p in self.phrases.values() if p.command and phrase_key(p.text) == key)
        return [*((each, {}) for each in own if not (found and each.is_plain)), *found]

    def _values_in(self, letters: str, pattern: Pattern) -> dict[str, SlotValue] | None:
        ways: dict[int, dict[str, SlotValue]] = {0: {}}  # by the number of letters used
        for part in pattern.parts:
            if not ways:
                break
            if isinstance(part, FixedPart):
                choices: list[tuple[str, dict[str, SlotValue]]] = [(_letters(part.text), {})]
            else:
                choices = [(_letters(v.text), {part.key: v}) for v in self.slots.get(part.slot, ())]
            ways = {
                used + len(said): values | more
                for used, values in ways.items()
                for said, more in choices
                if letters.startswith(said, used)
            }
        return ways.get(len(letters))


def command_text(command: Phrase | Pattern, values: Mapping[str, SlotValue]) -> str:
    words = {key: value.text for key, value in values.items()}
    return command.filled(words) if isinstance(command, Pattern) else command.text


def _letters(text: str) -> str:
    """Without spaces, since some scripts have none between a pattern's parts."""
    return phrase_key(text).replace(" ", "")
