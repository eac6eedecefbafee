"""How the grid model reads a command set: its own speaker's, strangers' and other talk.

The first set lists every other sentence of the clips, and the rest must be refused. The second has
slots, but only the digits 0 to 4, so that half of the clips are one word away from a command.
It reads the `test` splits. `--develop` reads the clips on which the settings were chosen.
"""

import argparse
import json
import tempfile
from pathlib import Path

from lipedge import LipReader
from lipedge.files.clips import in_split, read_clips
from lipedge.tools.evaluation.trials import read_each
from lipedge_training.split import split_clips
from tests.footage import DATA

SLOTS = f"""
[slots]
verb = ["bin", "lay", "place", "set"]
colour = ["blue", "green", "red", "white"]
letter = {json.dumps(list("abcdefghijklmnopqrstuvxyz"))}
digit = "0..4"

[[commands]]
say = "{{verb}} {{colour}} (at | by | in | with) {{letter}} {{digit}} (again | now | please | soon)"
intent = "move"
"""


def report(name, trials):
    commands = [trial for trial in trials if trial.is_command]
    others = [trial for trial in trials if not trial.is_command]
    obeyed = sum(trial.obeyed for trial in commands)
    wrong, false = (sum(len(t.unwanted) for t in each) for each in (commands, others))
    print(f"  {name}: {obeyed} of {len(commands)} obeyed, {wrong} wrong", end="; ")
    print(f"{false} of {len(others)} others gave a command")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--develop", action="store_true")
    split = "train" if parser.parse_args().develop else "test"
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    grid, many, few, talk = (
        read_clips(DATA / name / "clips.csv")
        for name in ("grid", "grid-many", "grid-others", "talk")
    )
    own = in_split(grid, "test") if split == "test" else split_clips(grid, "take", 0)[1]
    strangers = [clip for clip in many + few if clip.split == split]
    listed = {clip.text for clip in own[::2] + strangers[::2]}
    sentences = "".join(f'[[commands]]\nsay = "{text}"\n' for text in sorted(listed))
    groups = {"its speaker": own, "strangers": strangers, "talk": in_split(talk, split)[::3]}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in ((f"{len(listed)} sentences", sentences), ("slots", SLOTS)):
            print(name)
            (path := Path(folder) / "set.toml").write_text(text)
            with LipReader(model="grid", commands=path) as reader:
                for group, clips in groups.items():
                    report(group, list(read_each(reader, clips)))


if __name__ == "__main__":
    main()
