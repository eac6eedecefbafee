"""Command sets on CTC models: made-up scores, the grid model, an imported graph and Auto-AVSR."""

import json
import string

import numpy as np
import pytest
from typer.testing import CliRunner

from lipedge import LipedgeError, LipReader, Utterance, Wake
from lipedge.cli import app
from lipedge.demo import DrawnSpeaker
from lipedge.profiles.apply import contents_of
from lipedge.profiles.command_set import parse_set
from lipedge.recognisers.auto_avsr.transcriber import Transcriber
from lipedge.recognisers.imported.ctc import best_path, log_probability, spell
from lipedge.recognisers.typed_commands import TypedCommands
from lipedge.sources import open_source
from lipedge_export.onnx_model.importer import import_onnx
from lipedge_export.onnx_model.options import Options
from tests.auto_avsr import narrow_model
from tests.drawn import BOX, SIZE, hear
from tests.footage import pictures, write_video
from tests.graphs import write_graph

SET = """
wake = "hello car"
slots = { name = { Mum = 1, Tom = 2 }, degrees = "20..21" }
commands = [
    { say = ["Call {name}", "[please] ring {name}"], intent = "phone.call", payload = [0] },
    { say = "heat to {degrees}", intent = "heat" },
    { say = "stop", intent = "music.stop", contexts = ["music"] },
    { say = "stop", intent = "phone.end", contexts = ["call"] },
]
"""
LETTERS = [*string.ascii_lowercase, "▁", "<blank>"]
PIECES = ["<blank>", "<unk>", "▁CALL", "▁CA", "LL", "▁MUM", "▁", *string.ascii_uppercase]
WORDS = ["<blank>", "<unk>"] + [
    f"▁{word}"
    for word in "hello car call please ring mum tom heat to twenty one stop never".split()  # noqa: SIM905
]


def compiled(labels, text=SET):
    return TypedCommands(contents_of(parse_set(text)), labels, labels.index("<blank>"), "set.toml")


def scores(labels, said):
    """Each of `said` is a label, or the probabilities of several. A blank follows each."""
    steps = [step for each in said for step in (each, "<blank>")]
    rows = np.full((len(steps), len(labels)), 1e-5)
    for row, step in zip(rows, steps, strict=True):
        for label, share in ({step: 1} if isinstance(step, str) else step).items():
            row[labels.index(label)] = share
    return np.log(rows / rows.sum(axis=1, keepdims=True)).astype(np.float32)


def read(labels, said, context=None):
    found = compiled(labels).read(scores(labels, said), 0.5)
    return found.in_context(context, 0.0, 0.5).reading()


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (LETTERS, "call▁mum"),
        (LETTERS, "▁call▁mum▁"),
        ([label for label in LETTERS if label != "▁"], "callmum"),
        (PIECES, ["▁CALL", "▁MUM"]),
        (PIECES, ["▁CA", "LL", "▁", "M", "U", "M"]),
        (WORDS, ["▁call", "▁mum"]),
    ],
)
def test_letters_pieces_and_words_give_the_sets_text_intent_and_slots(labels, said):
    found = read(labels, said)
    assert (found.text, found.intent, found.payload) == ("Call Mum", "phone.call", [0])
    assert found.slots == {"name": 1}


def test_a_range_is_said_in_words_and_a_longer_number_is_waited_for():
    assert read(LETTERS, "heat▁to▁twenty▁one").slots == {"degrees": 21}
    grammar = compiled(LETTERS)
    assert grammar.read(scores(LETTERS, "heat▁to▁twenty"), 0.5).extensible
    assert not grammar.read(scores(LETTERS, "call▁mum"), 0.5).extensible


@pytest.mark.parametrize("said", ["never▁call▁mum", "call▁bob", "call", "call▁mum▁later", "▁"])
def test_speech_outside_the_set_is_refused(said):
    found = read(LETTERS, said)
    assert (found.text, found.reason) == (None, "outside_set")


def test_a_slip_of_the_free_reading_is_forgiven_and_a_guess_between_commands_is_not():
    assert read(LETTERS, [*"call▁", {"b": 0.6, "m": 0.4}, *"um"]).text == "Call Mum"
    found = read(WORDS, ["▁call", {"▁mum": 0.6, "▁tom": 0.4}])
    assert (found.text, found.reason, found.rival) == (None, "too_close", "Call Tom")


def test_wordings_of_one_command_are_no_rivals():
    found = read(WORDS, [{"▁call": 0.5, "▁ring": 0.49}, "▁mum"])
    assert (found.text, found.confidence) == ("Call Mum", pytest.approx(1, abs=0.02))


def test_a_model_that_is_sure_of_nothing_gives_no_command():
    assert read(WORDS, [dict.fromkeys(WORDS, 0.05) | {"▁stop": 0.2}], "music").text is None


def test_contexts_choose_the_meaning_and_the_wake_phrase_is_no_command():
    found = [read(LETTERS, "stop", context) for context in ("music", "call", None)]
    assert [each.intent or each.reason for each in found] == ["music.stop", "phone.end", "inactive"]
    assert read(LETTERS, "hello▁car").reason == "inactive"


@pytest.mark.parametrize(
    ("labels", "say", "problem"),
    [
        (WORDS, "call mummy", "cannot give 'mummy', in 'call mummy'"),
        (WORDS, "text mum", "cannot give 'text'"),
        (LETTERS, "room 12", "cannot give '12'.* Write numbers in words"),
        (LETTERS, "(a|b|c|d|e|f|g|h|i|j) {n}", "past the limit of 100,000"),
    ],
)
def test_a_set_that_the_model_cannot_read_is_refused_by_name(labels, say, problem):
    with pytest.raises(LipedgeError, match=rf"set\.toml.*{problem}"):
        compiled(labels, f'slots.n = "0..999"\ncommands = [{{ say = "{say}" }}]')


def test_the_probability_of_labels_is_that_of_torch():
    torch = pytest.importorskip("torch")
    log_probs = torch.randn(12, 4, generator=torch.Generator().manual_seed(0)).log_softmax(1)
    for labels in ([], [1], [1, 1, 2], [3, 2, 3, 3]):
        target = torch.tensor([labels], dtype=torch.long)
        loss = torch.nn.functional.ctc_loss(
            log_probs[:, None], target, [12], [len(labels)], reduction="sum"
        )
        assert log_probability(log_probs.numpy(), labels, 0) == pytest.approx(
            -loss.item(), rel=1e-4
        )


def write_set(folder, text):
    (folder / "set.toml").write_text(text, encoding="utf-8")
    return folder / "set.toml"


def test_grid_wakes_and_obeys_only_the_set(grid_clips, tmp_path):
    wake, said, other = grid_clips[:3]
    verb, colour, *rest = said.text.split()
    commands = write_set(
        tmp_path,
        f'wake = "{wake.text}"\nslots.colour = ["blue", "green", "red", "white"]\n'
        f'[[commands]]\nsay = "{verb} {{colour}} {" ".join(rest)}"\nintent = "paint"',
    )
    frames = [each for clip in (said, wake, other, said) for each in pictures(clip.path)]
    with LipReader(model="grid", commands=commands, listen=8) as reader:
        assert reader.read(other.path).reason == "outside_set"
        with open_source(str(write_video(tmp_path / "all.mp4", frames))) as source:
            woken, refused, obeyed = (
                event for event in reader.stream(source) if isinstance(event, Utterance | Wake)
            )
    assert (woken.type, refused.text, obeyed.text) == ("wake", None, said.text)
    assert (obeyed.intent, obeyed.slots) == ("paint", {"colour": colour})

    table = tmp_path / "clips.csv"
    table.write_text(f"path,text\n{said.path},{said.text}\n{other.path},{other.text}\n")
    words = ["eval", str(table), "--model", "grid", "--commands", str(commands), "--json"]
    report = json.loads(CliRunner().invoke(app, words).stdout.splitlines()[-1])
    assert (report["commands"], report["obeyed"], report["negatives"]) == (1, 1, 1)
    assert report["slots"]["colour"]["obeyed"] == 1


def imported(folder, scores, labels):
    """A graph that gives these scores for any clip."""
    shape = ",".join(map(str, scores.shape))
    text = f"""g (float[1,1,75,32,48] clip) => (float[{shape}] scores) {{
        mean = ReduceMean<keepdims = 0>(clip)
        nothing = Sub(mean, mean)
        scores = Add(nothing, fixed)
    }}"""
    graph = write_graph(folder / "net.onnx", text, fixed=scores)
    (folder / "labels.txt").write_text("\n".join(labels).replace("▁", "<space>"))
    import_onnx(graph, folder / "labels.txt", folder / "model", Options(layout="NCTHW"))
    return folder / "model"


def test_an_imported_ctc_graph_gives_commands_in_a_stream(tmp_path):
    model = imported(tmp_path, scores(LETTERS, "ring▁tom")[None], LETTERS)
    commands = write_set(tmp_path, SET.replace('wake = "hello car"', ""))
    with LipReader(model=model, commands=commands, mouth=BOX) as reader:
        (heard,) = hear(reader, "ring tom")
    assert (heard.text, heard.intent, heard.slots) == ("ring Tom", "phone.call", {"name": 2})


def test_a_classifier_takes_no_set(tmp_path):
    model = imported(tmp_path, np.zeros((1, 3)), ["go", "stop", "wait"])
    with pytest.raises(LipedgeError, match="no CTC model"):
        LipReader(model=model, commands=write_set(tmp_path, SET), mouth="full")


def test_auto_avsr_obeys_what_its_ctc_head_spells(tmp_path, tmp_path_factory, monkeypatch):
    """The stand-in weights spell nonsense. It is sharpened here, and then typed as a command."""
    model, seen = narrow_model(tmp_path_factory.getbasetemp()), []
    log_probs = Transcriber.log_probs

    def sharpened(transcriber, crops):
        sharp = 200 * log_probs(transcriber, crops)
        sharp[:, [1, -1]] = -1e4  # <unk> and <eos>
        sharp[:6, 0] = sharp[-6:, 0] = 1e4  # blank outside the speech
        seen.append(sharp - np.logaddexp.reduce(sharp, axis=1, keepdims=True))
        return seen[-1]

    def reading(say):
        commands = write_set(tmp_path, f'[[commands]]\nsay = "{say}"\nintent = "it"')
        with LipReader(model=model.folder, commands=commands, mouth=BOX) as reader:
            return reader.read_frames(DrawnSpeaker(size=SIZE).take("call home"))

    monkeypatch.setattr(Transcriber, "log_probs", sharpened)
    assert reading("the cat sat on a mat").reason == "outside_set"
    spelt = " ".join(word.text for word in spell(best_path(seen[0], 0), model.manifest.words))
    found = reading(spelt)
    assert (found.text, found.intent, found.words) == (spelt, "it", ())
