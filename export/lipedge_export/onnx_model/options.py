"""What a user can say about their graph. It imports little, so the command line can show it."""

from dataclasses import asdict, dataclass, replace
from typing import Literal

from lipedge.models.folder import Colour, Framing, Kind, Standardise

PresetName = Literal["lrw", "lipnet", "lipnet-pytorch", "imagenet"]


@dataclass(frozen=True, slots=True)
class Options:
    """None leaves a value to the preset, then to the graph, and then to the default."""

    kind: Kind | None = None
    layout: str | None = None
    frames: int | None = None
    size: tuple[int, int] | None = None  # width, height
    output_name: str | None = None
    blank: int | None = None  # its index; -1 is the last
    framing: Framing | None = None
    zoom: float | None = None
    border: int | None = None
    rate: float | None = None
    colour: Colour | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    standardise: Standardise | None = None
    from_preset: frozenset[str] = frozenset()  # the values that the user did not give themselves

    def over(self, preset: PresetName | None) -> "Options":
        """These options, with the preset's values in place of those that are not set."""
        base = asdict(PRESETS[preset] if preset else Options())
        taken = {name: value for name, value in base.items() if getattr(self, name) is None}
        return replace(self, **taken, from_preset=frozenset(taken))


PRESETS: dict[PresetName, Options] = {
    # The middle 88 × 88 of a grey 96 × 96 crop, as in Ma and others' models of the LRW corpus.
    "lrw": Options(border=4, colour="grey", mean=(0.421,), std=(0.165,)),
    # The Keras LipNet takes 100 × 50 pixels of a GRID video.
    "lipnet": Options(kind="ctc", blank=-1, colour="rgb", zoom=0.9),
    "lipnet-pytorch": Options(kind="ctc", blank=0, colour="bgr"),
    "imagenet": Options(colour="rgb", mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
}
