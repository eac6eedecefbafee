"""What a training run can be told. Importing this does not need torch."""

from dataclasses import dataclass

RATE = 25.0  # crops a second
CROP_WIDTH = 48
CROP_HEIGHT = 32
CROP_MARGIN = 6


@dataclass(frozen=True, slots=True)
class Settings:
    epochs: int = 30
    batch_clips: int = 8
    learning_rate: float = 5e-3
    weight_decay: float = 0.2
    validation_share: float = 0.05  # of the training clips, if the table has no `val` split
    seed: int = 0
