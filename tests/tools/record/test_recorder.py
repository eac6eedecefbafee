from contextlib import ExitStack, closing

import pytest

from lipedge import LipReader, open_source
from lipedge.core.errors import DatasetError
from lipedge.core.geometry import Box
from lipedge.demo import DrawnSpeaker
from lipedge.engines import engine_loader
from lipedge.files.clips import read_clips
from lipedge.profiles import Profile
from lipedge.tools.record.prompts import PromptQueue
from lipedge.tools.record.recorder import Press, Redo, open_recorder
from lipedge.tracking.choice import open_tracker
from lipedge.tracking.fixed import FixedTracker

WORDS = ["però", "pero", "call home"]


@pytest.fixture
def recorder_for():
    with ExitStack() as opened:

        def make(folder, words=WORDS, speaker="ada", tracker=None, **options):
            prompts, tracked = PromptQueue(words, 2, folder, speaker), tracker is not None
            tracker = tracker or FixedTracker(Box(*DrawnSpeaker().mouth_box))
            recorder = open_recorder(prompts, tracker, engine_loader(), tracked=tracked, **options)
            return opened.enter_context(recorder)

        yield make


def record(recorder, frames):
    frames = iter(frames)
    recorder.controller.reset()
    recorder.controller.push(next(frames))
    recorder.obey(Press())
    for frame in frames:
        recorder.controller.push(frame)
    recorder.controller.teaching.end()
    return recorder.status()["problem"]


def say(recorder, seed=0):
    text = recorder.status()["text"]
    assert record(recorder, DrawnSpeaker(seed).script([text], pause=1.0)) == ""
    return text


def test_each_round_is_every_word_in_an_order_of_its_own(tmp_path):
    words = [f"word{letter}" for letter in "abcdefgh"]
    prompts, order = PromptQueue(words, 2, tmp_path, "ada"), []
    while prompt := prompts.prompt:
        order.append(prompt.text)
        prompts.saved(prompt)
    assert sorted(order[:8]) == sorted(order[8:]) == words
    assert words != order[:8] != order[8:]


def test_new_run_goes_on_where_the_last_stopped_even_after_a_spreadsheet(recorder_for, tmp_path):
    first = recorder_for(tmp_path)
    say(first), say(first)
    table = tmp_path / "clips.csv"
    rows = [f"{row.replace(',', ';')};" for row in table.read_text("utf-8").splitlines()]
    table.write_text("\r\n".join([f"{rows[0]}split", f"{rows[1]}test", rows[2]]), "utf-8-sig")
    second = recorder_for(tmp_path)
    assert (second.status()["text"], second.status()["recorded"]) == (first.status()["text"], 2)
    while second.status()["text"]:
        say(second)
    clips = read_clips(table)
    assert sorted((c.text, c.take) for c in clips) == sorted((w, t) for w in WORDS for t in "12")
    assert len({clip.path for clip in clips if clip.path.is_file()}) == 6
    assert clips[0].split == "test"
    assert recorder_for(tmp_path, speaker="bob").status()["recorded"] == 0


def test_a_corpus_keeps_its_speakers_in_a_profile(recorder_for, cli, tmp_path):
    for seed, speaker in enumerate(["ada", "bob"]):
        say(recorder_for(tmp_path, ["call home"], speaker), seed)
    cli("teach", "--from", tmp_path / "clips.csv", "--profile", "fleet", "--mouth", "full")
    assert Profile.open("fleet").contents().speakers == ["ada", "bob"]
    cli("profile", "remove", "fleet", "--speaker", "ada")
    assert [take.speaker for take in Profile.open("fleet").takes()] == ["bob"]


def test_redo_replaces_the_clip_only_once_there_is_a_new_one(recorder_for, tmp_path):
    recorder = recorder_for(tmp_path)
    text = say(recorder)
    (clip,) = read_clips(tmp_path / "clips.csv")
    before = clip.path.read_bytes()
    recorder.obey(Redo())
    recorder.obey(Press())
    recorder.controller.teaching.end()
    assert "Hold the button" in recorder.status()["problem"]
    assert clip.path.read_bytes() == before
    assert say(recorder, seed=1) == text
    assert clip.path.read_bytes() != before
    assert read_clips(tmp_path / "clips.csv") == [clip]


@pytest.mark.parametrize(("faces", "shape"), [(False, (136, 204, 3)), (True, (240, 320, 3))])
def test_faces_are_kept_only_when_asked_for(recorder_for, tmp_path, faces, shape):
    say(recorder_for(tmp_path, faces=faces))
    with open_source(read_clips(tmp_path / "clips.csv")[0].path) as source:
        assert {(f.pixels.shape, f.mouth_only) for f in source} == {(shape, not faces)}


def test_tracked_crops_teach_a_profile_that_reads_the_face(recorder_for, tmp_path, tracker_models):
    with closing(open_tracker("track", "onnx", engine_loader())) as tracker:
        recorder = recorder_for(tmp_path, ["map", "call home"], tracker=tracker)
        for seed in range(4):
            say(recorder, seed)
    with (
        Profile.open(tmp_path / "p.lipedge", create=True) as profile,
        LipReader(profile=profile) as reader,
    ):
        for clip in read_clips(tmp_path / "clips.csv"):
            reader.teach(clip.text, clip.path)
        events = reader.stream(DrawnSpeaker(9).script(["call home", "map"]))
        assert [e.best for e in events if e.type == "utterance"] == ["call home", "map"]


def test_takes_that_teaching_would_refuse_are_not_kept(recorder_for, tmp_path):
    recorder, speaker = recorder_for(tmp_path), DrawnSpeaker()
    with_a_gap = [frame for frame in speaker.take("call home") if not 0.7 < frame.time < 1.3]
    assert "too long" in record(recorder, speaker.script([8.0]))
    assert "out of sight" in record(recorder, with_a_gap)
    assert "move" in record(recorder, speaker.script([1.0]))
    assert recorder.status()["recorded"] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["clips.csv"]


@pytest.mark.parametrize(("words", "speaker"), [(["=1+1"], "ada"), (WORDS, "../ada")])
def test_text_that_would_not_stay_text_is_refused(tmp_path, words, speaker):
    with pytest.raises(DatasetError):
        PromptQueue(words, 1, tmp_path, speaker)


def test_deleted_clip_is_asked_for_again_and_keeps_its_one_row(recorder_for, tmp_path):
    recorder = recorder_for(tmp_path, ["però"])
    say(recorder), say(recorder)
    clips = read_clips(tmp_path / "clips.csv")
    clips[0].path.unlink()
    recorder = recorder_for(tmp_path, ["però"])
    assert (recorder.status()["recorded"], recorder.status()["take"]) == (1, 1)
    say(recorder)
    assert read_clips(tmp_path / "clips.csv") == clips
    assert clips[0].path.is_file()
