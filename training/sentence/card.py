"""The model card that training leaves beside a model."""

from lipedge.edge.model import Model
from lipedge.evaluation import Report
from lipedge.training.settings import Settings

CARD_FILE = "README.md"


def model_card(model: Model, settings: Settings, clips: int, speakers: int, report: Report) -> str:
    manifest = model.manifest
    people = {0: "unnamed speakers", 1: "one speaker"}.get(speakers, f"{speakers} speakers")
    order = "as `grammar.txt` allows" if manifest.has_grammar else "in any order"
    return f"""\
# A lipedge sentence model

It reads {len(manifest.words)} words, {order}. It learnt from {clips} clips of {people}
(epochs: {settings.epochs}, seed: {settings.seed}). Do not expect it to read anyone else.

Training data: {manifest.credit or "not stated"}

| validation | |
|---|---|
| clips, which also set the threshold | {report.clips} |
| word error rate, "not sure" as wrong | {report.word_error_rate:.1%} |
| word error rate of best guesses | {report.best_word_error_rate:.1%} |
| "not sure", under a confidence of {manifest.threshold} | {report.misses} |
"""
