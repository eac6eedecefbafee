"""The model card that `lipedge train embedding` leaves beside an encoder."""

from lipedge_training.progress import Epoch
from lipedge_training.settings import Settings


def embedding_card(clips: int, speakers: int, settings: Settings, kept: Epoch, credit: str) -> str:
    return f"""\
# A lipedge embedding

It describes a window of 8 mouth crops, so that taught phrases can be compared. It gives no text
by itself. To use it with any profile, pass this folder as `--embedding`.

It learnt from {clips} clips (speakers: {speakers}) and from generated faces \
(epoch {kept.number} of {settings.epochs}, seed {settings.seed}).

Training data: {credit or "not stated"}

On the validation clips, filmed twice in random ways, {kept.validation_error:.1%} of windows were \
closest to a wrong moment.

The `calibration` in its manifest turns its match scores into confidences. Check it with
`lipedge eval`, on people whom it has not seen, before you rely on it.
"""
