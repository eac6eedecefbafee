"""Limits a CTC model to a command set, which nobody has to teach."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lipedge.core.errors import GrammarError
from lipedge.core.events import Reason
from lipedge.core.frame import Floats
from lipedge.core.grammar import Fragment, Grammar, State, choice
from lipedge.profiles import Contents, FixedPart, phrase_key
from lipedge.profiles.contents import command_text
from lipedge.recognisers.base import Hypothesis, Recognition
from lipedge.recognisers.imported.ctc import SPACE, best_path, log_probability
from lipedge.recognisers.phrases.commands import meanings_of
from lipedge.recognisers.sentence.beam import BeamSearch

MAX_POSITIONS = 100_000

_BEAM = 32
_GUESSES = 3
# The weight of the model's free reading against a command. Under 1, since a slip of the model is
# more likely than other speech that is so close to a command.
_FREE_WEIGHT = 0.2
_RIVAL_WEIGHT = 4.0  # A command must be this many times as likely as all the others together.


class TypedCommands(Grammar):
    """Every way to spell the set's commands and its wake phrase with a model's labels.

    A label is a letter, a piece or a whole word, with `SPACE` where a word begins. One in angle
    brackets has no letters. Spaces may be left out, since some models and scripts have none.
    """

    def __init__(self, contents: Contents, labels: Sequence[str], blank: int, name: str) -> None:
        super().__init__()
        self._contents, self._blank, self._name = contents, blank, name
        self._spellings = [_spelling(label) for label in labels]
        self._labels: dict[str, list[int]] = {}
        for label, spelling in enumerate(self._spellings):
            if label != blank and spelling:
                self._labels.setdefault(spelling, []).append(label)
        self._longest = max(map(len, self._labels), default=0)
        self._wake = None if contents.wake is None else contents.phrases[contents.wake].text
        sentences = [
            [
                [part.text] if isinstance(part, FixedPart) else self._values(part.slot)
                for part in pattern.parts
            ]
            for pattern in contents.patterns
        ]
        if not sentences:
            raise GrammarError(f"{name} holds no command")
        for parts in [*sentences, *([[[self._wake]]] if self._wake else [])]:
            sentence = Fragment()
            for texts in parts:
                sentence = self.join(sentence, choice([self._spelt(text) for text in texts]))
            if spaces := self._labels.get(SPACE):  # A model of letters may end with one.
                sentence = self.join(sentence, choice([self.part(spaces)], optional=True))
            self.add(sentence)

    def read(self, log_probs: Floats, threshold: float) -> Recognition:
        """`log_probs` is steps × labels. Commands compete with each other and the free reading."""
        beam = BeamSearch(self, self._blank, _BEAM)
        for step in np.exp(log_probs.astype(np.float64)):
            beam.push(step.tolist())
        sentences = [each for each in beam.sentences() if math.isfinite(each.log_probability)]
        if not sentences:  # fewer steps than the shortest command has labels
            return Recognition(refusal="outside_set")
        top = sentences[0].log_probability
        # Spellings and wordings with one meaning are no rivals, so their probabilities add up.
        found: dict[str, Hypothesis] = {}
        for each in sentences:
            said = replace(self._command(each.labels), limit=0.0)
            has_intent = said.meanings and all(meaning.intent for meaning in said.meanings)
            first = found.setdefault(key := repr(said.meanings) if has_intent else said.text, said)
            found[key] = replace(first, limit=first.limit + math.exp(each.log_probability - top))
        ranked = sorted(found.values(), key=lambda each: -each.limit)
        free, outside = [token.index for token in best_path(log_probs, self._blank)], 0.0
        if not self.allows(free):
            lead = log_probability(log_probs, free, self._blank) - top
            outside = _FREE_WEIGHT * math.exp(min(lead, 500.0))
        total = sum(each.limit for each in ranked)
        guesses = tuple(
            replace(h, limit=h.limit / (h.limit + _RIVAL_WEIGHT * (total - h.limit) + outside))
            for h in ranked[:_GUESSES]
        )
        rival = ranked[1].text if ranked[1:] and ranked[1].limit > outside else None
        doubt: Reason = "too_close" if rival else "outside_set"
        result = Recognition(guesses[0], guesses, doubt, rival=rival, threshold=threshold)
        # Where the model is sure of nothing, even its free reading is easy to beat.
        each_label = math.exp((top + math.log(ranked[0].limit)) / len(sentences[0].labels))
        doubt = "low_confidence" if guesses[0].limit >= threshold else doubt
        result = result.limited(each_label, doubt, rival)
        is_sure = result.reading().text is not None
        return replace(result, extensible=is_sure and self._can_go_on(sentences[0].state))

    def _command(self, labels: Sequence[int]) -> Hypothesis:
        spelt = "".join(self._spellings[label] for label in labels).replace(SPACE, "")
        if not (commands := self._contents.commands_for(spelt)):
            return Hypothesis(self._wake or spelt, meanings=())
        (command, values), meanings = commands[0], meanings_of(commands)
        said = Hypothesis(command_text(command, values), meanings=meanings)
        first = meanings[0]
        return replace(said, intent=first.intent, payload=first.payload, slots=first.slots)

    def _can_go_on(self, state: State) -> bool:
        return any(
            self._spellings[label] != SPACE or self.moves(following)
            for label, following in self.moves(state).items()
        )

    def _values(self, slot: str) -> list[str]:
        return [value.text for value in self._contents.slots[slot]]

    def _spelt(self, text: str) -> Fragment:
        letters = SPACE + phrase_key(text).replace(" ", SPACE)
        if (steps := self._steps(letters)) is None:
            word = next((w for w in letters.split(SPACE) if self._steps(SPACE + w) is None), text)
            advice = " Write numbers in words." if re.search(r"\d", word) else ""
            where = f", in {text!r}" if word != text else ""
            raise GrammarError(f"{self._name}: the model cannot give {word!r}{where}.{advice}")
        if len(self.positions) + len(steps) > MAX_POSITIONS:
            raise GrammarError(
                f"{self._name} is past the limit of {MAX_POSITIONS:,} labels, counted for each "
                "wording with all its values. Use fewer wordings for the commands with large slots."
            )
        ways: dict[int, list[Fragment]] = {0: [Fragment()]}  # by the number of letters spelt
        for start, end, labels in steps:
            if start in ways:
                label = self.part(labels) if labels else Fragment()
                ways.setdefault(end, []).append(self.join(choice(ways[start]), label))
        return choice(ways[len(letters)])

    def _steps(self, letters: str) -> list[tuple[int, int, list[int]]] | None:
        """Each span that some labels spell, and from which the end can be reached, in order.

        A space that is left out has no labels. None if the letters cannot be spelt.
        """
        steps, reaches_end = [], {len(letters)}
        for start in reversed(range(len(letters))):
            found = [
                (start, end, self._labels[letters[start:end]])
                for end in range(start + 1, start + self._longest + 1)
                if end in reaches_end and letters[start:end] in self._labels
            ]
            if letters[start] == SPACE and start + 1 in reaches_end:
                found.append((start, start + 1, []))
            if found:
                reaches_end.add(start)
                steps += found
        return steps[::-1] if 0 in reaches_end else None


def _spelling(label: str) -> str:
    """As `phrase_key` writes a text, in which a hyphen between letters is a space."""
    if label.startswith("<") and label.endswith(">"):
        return ""
    plain = unicodedata.normalize("NFC", label).lower().replace("\u2019", "'")
    return re.sub(r" |(?<=[^\W\d])-(?=[^\W\d])", SPACE, plain)
