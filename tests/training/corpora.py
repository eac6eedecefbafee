"""Corpora of a drawn speaker's mouth, as `lipedge record` would leave them."""

import dataclasses

from lipedge.demo import DrawnSpeaker
from lipedge.files.clips import read_clips
from lipedge.tools.record.capture import ClipWriter
from lipedge_training.settings import defaults
from lipedge_training.split import split_clips

# None looks like itself backwards, which the recipes learn to refuse.
TEXTS = ("più", "map", "go far")


def write_mouth(path, speaker, frames):
    left, top, width, height = speaker.mouth_box
    writer = None
    for frame in frames:
        crop = frame.pixels[top : top + height, left : left + width, 1]
        if writer is None:
            writer = ClipWriter(crop, frame.time)
        else:
            writer.add(crop, frame.time)
    path.write_bytes(writer.finish())
    return path


def write_corpus(folder, texts=TEXTS, takes=6, seed=0, variation=1.0):
    folder.mkdir(exist_ok=True)
    speaker, rows = DrawnSpeaker(seed, variation=variation), ["path,text,speaker,take"]
    for take in range(1, takes + 1):
        for index, text in enumerate(texts):
            write_mouth(folder / f"{index}-{take}.mp4", speaker, speaker.take(text))
            rows.append(f"{index}-{take}.mp4,{text},drawn,{take}")
    (folder / "clips.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder / "clips.csv"


def job_for(table, folder, shape, start=None, **settings):
    from lipedge_training.run import Job

    framing, usual = defaults(shape)
    training, validation = split_clips(read_clips(table), "take", seed=0)
    settings = dataclasses.replace(usual, fine_tuning=start is not None, **settings)
    cache = table.parent / "cache"
    return Job(training, validation, folder, shape, framing, settings, start, cache=cache)
