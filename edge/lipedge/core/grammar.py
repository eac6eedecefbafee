"""What may be said, as a position automaton.

Each part of a sentence is a position, which takes any one of its symbols: the ids of taught
phrases, or a model's labels. A state is the set of positions that the symbols so far may end on.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lipedge.core.errors import GrammarError

State = frozenset[int]
START: State = frozenset({0})

MAX_LINKS = 2_000_000


@dataclass(frozen=True, slots=True)
class Fragment:
    """A piece of a sentence under construction. By default it is empty."""

    first: State = frozenset()  # the positions that it can begin with
    last: State = frozenset()
    optional: bool = True


def choice(fragments: Sequence[Fragment], *, optional: bool = False) -> Fragment:
    return Fragment(
        frozenset().union(*(each.first for each in fragments)),
        frozenset().union(*(each.last for each in fragments)),
        optional or any(each.optional for each in fragments),
    )


class Grammar:
    """Make parts, join them into sentences and add those. After that it is only read."""

    def __init__(self) -> None:
        self._symbols: list[Sequence[int]] = [()]  # by position; position 0 is the start
        self._follow: list[set[int]] = [set()]
        self._final: set[int] = set()
        self._links = 0
        self._moves: dict[State, dict[int, State]] = {}

    @property
    def positions(self) -> range:
        """In the order in which their parts were made."""
        return range(1, len(self._symbols))

    @cached_property
    def midway(self) -> State:
        """The state after some symbols, whichever they were."""
        return frozenset(self.positions)

    def part(self, symbols: Iterable[int]) -> Fragment:
        position = frozenset({len(self._symbols)})
        self._symbols.append(tuple(symbols))
        self._follow.append(set())
        return Fragment(position, position, optional=False)

    def join(self, before: Fragment, after: Fragment) -> Fragment:
        self._link(before.last, after.first)
        return Fragment(
            before.first | after.first if before.optional else before.first,
            before.last | after.last if after.optional else after.last,
            before.optional and after.optional,
        )

    def add(self, sentence: Fragment) -> None:
        self._link(START, sentence.first)
        self._final |= sentence.last

    def moves(self, state: State) -> Mapping[int, State]:
        """Each symbol that may come next, and the state that it leads to."""
        if state not in self._moves:
            reached: dict[int, set[int]] = {}
            for position in sorted(set().union(*(self._follow[origin] for origin in state))):
                for symbol in self._symbols[position]:
                    reached.setdefault(symbol, set()).add(position)
            self._moves[state] = {symbol: frozenset(ends) for symbol, ends in reached.items()}
        return self._moves[state]

    def accepts(self, state: State) -> bool:
        """Whether a sentence may end here."""
        return not self._final.isdisjoint(state)

    def after(self, symbols: Iterable[int], state: State = START) -> State:
        """The state after these symbols. It is empty if they are not allowed."""
        for symbol in symbols:
            state = self.moves(state).get(symbol, frozenset())
        return state

    def allows(self, symbols: Iterable[int], state: State = START) -> bool:
        return self.accepts(self.after(symbols, state))

    def path(self, sentence: Sequence[int]) -> list[int]:
        """The position of each symbol. Of several ways, the one whose last part was made first."""
        states = [self.after(sentence[: count + 1]) for count in range(len(sentence))]
        path = [min(states[-1] & self._final)]
        for state in reversed(states[:-1]):
            path.append(min(position for position in state if path[-1] in self._follow[position]))
        return path[::-1]

    def _link(self, origins: State, targets: State) -> None:
        self._links += len(origins) * len(targets)
        if self._links > MAX_LINKS:
            raise GrammarError(f"the grammar is past the limit of {MAX_LINKS:,} word pairs")
        for origin in origins:
            self._follow[origin] |= targets
