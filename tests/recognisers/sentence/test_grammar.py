import pytest

from lipedge.core.errors import GrammarError
from lipedge.core.grammar import START
from lipedge.recognisers.sentence.grammar import WordGrammar, read_grammar
from lipedge.recognisers.sentence.labels import word_labels

LABELS = word_labels(["call", "home", "mum", "now", "please", "sì"])


def sentences(grammar, state=START, said=()):
    words = {label: word for word, label in LABELS.items()}
    found = {" ".join(said)} if grammar.accepts(state) else set()
    for label, after in grammar.moves(state).items():
        found |= sentences(grammar, after, (*said, words[label]))
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("call home\ncall mum", {"call home", "call mum"}),
        ("call (home|mum now)", {"call home", "call mum now"}),
        ("[please] call [now]", {"call", "please call", "call now", "please call now"}),
        ("(call [home | mum] | now)", {"call", "call home", "call mum", "now"}),
        ("[call] [now]", {"call", "now", "call now"}),
        ("call\ncall call", {"call", "call call"}),
        ("# mine\n\n  Call Home, please!  # polite", {"call home please"}),
    ],
)
def test_patterns_spell_out_their_sentences(text, expected):
    assert sentences(WordGrammar(text, LABELS)) == expected


@pytest.mark.parametrize(
    ("text", "said", "slots"),
    [
        ("call (home | mum now){who} [please]{polite}", "call mum now", {"who": "mum now"}),
        ("call (home|mum) {who} # {not=this}", "call home", {"who": "home"}),
        ("call (home{n=1} | mum{n=null} | now){n}", "call mum", {"n": None}),
        ("call (home{n=1} | mum{n=null} | now){n}", "call now", {"n": "now"}),
        ('call home{to={"keys": ["#}", 1]}}', "call home", {"to": {"keys": ["#}", 1]}}),
        ("call mum{a} now\ncall mum{b} please", "call mum please", {"b": "mum"}),
        ("call mum{a}\ncall mum{b}", "call mum", {"a": "mum"}),
        ("call mum{a}\ncall home", "call home", None),
    ],
)
def test_captures_fill_slots(text, said, slots):
    assert WordGrammar(text, LABELS).slots([LABELS[word] for word in said.split()]) == slots


def test_midway_state_tells_which_sentences_are_the_tail_of_another():
    grammar = WordGrammar("[please] call home\ncall mum", LABELS)
    assert grammar.allows([LABELS["call"], LABELS["home"]], grammar.midway)
    assert not grammar.allows([LABELS["call"], LABELS["mum"]], grammar.midway)


def test_file_from_notepad_reads_like_a_clean_one(tmp_path):
    (tmp_path / "g.txt").write_bytes("\ufeffsi\u0300\r\ncall\u00a0mum\r\n".encode())
    assert sentences(read_grammar(tmp_path / "g.txt", LABELS)) == {"sì", "call mum"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("call\ncall hom", "line 2: .* know the word 'hom'. Did you mean 'home'"),
        ("call (home", r"`\(` is not closed"),
        ("call [home)", r"`\[` is not closed"),
        ("call home)", "closes nothing"),
        ("call home|mum", "put brackets around a choice"),
        ("call (home|)", "a choice is empty"),
        ("call {name}", "straight after its word"),
        ("{name} call", "straight after its word"),
        ("call mum{name", "straight after its word"),
        ("call mum}", "straight after its word"),
        ("call mum{}", "cannot name a slot"),
        ("call mum{who=mum}", "is not JSON"),
        ("call mum{who=NaN}", "is not JSON"),
        ("call" + "{" * 100_000, "straight after its word"),
        ("# nothing", "holds no sentence"),
        ("(" * 5000, "nested past the limit"),
        ("[call] " * 3000, "past the limit of 2,000,000"),
    ],
    ids=lambda value: value[:20],
)
def test_mistake_is_named(text, message):
    with pytest.raises(GrammarError, match=message):
        WordGrammar(text, LABELS)
