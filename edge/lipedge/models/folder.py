"""A model is a folder: ONNX graphs, and a manifest that says how to feed and trust them."""

import hashlib
import logging
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Generic, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import from_json
from typing_extensions import TypeVar

from lipedge.core.errors import ModelError
from lipedge.core.geometry import CropSize
from lipedge.files.atomic import write_whole
from lipedge.files.text import read_text

log = logging.getLogger(__name__)

FORMAT = 1
DEFAULT_EMBEDDING = "lips"
MANIFEST_FILE = "manifest.json"
ENCODER_FILE = "encoder.onnx"
SEQUENCE_FILE = "sequence.onnx"
DECODER_FILE = "decoder.onnx"
MEMORY_FILE = "memory.onnx"
NETWORK_FILE = "network.onnx"
GRAMMAR_FILE = "grammar.txt"
CARD_FILE = "README.md"
SHIPPED_MODELS = Path(__file__).resolve().parent
_MAX_MANIFEST_BYTES = 50_000_000

Precision = Literal["fp32", "fp16", "int8"]
Preset = Literal["edge", "paper"]
Kind = Literal["classifier", "ctc"]
Framing = Literal["aligned", "lipedge"]
Colour = Literal["grey", "rgb", "bgr"]
Standardise = Literal["none", "clip", "clip-uint8"]
_Side = Annotated[int, Field(ge=8, le=512)]
_Count = Annotated[int, Field(ge=1, le=10_000)]


class BaseManifest(BaseModel):
    """The keys that every model folder has."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: Literal[1] = 1
    recipe: str
    crop_width: _Side
    crop_height: _Side
    rate: Annotated[float, Field(ge=1, le=240)]  # crops a second
    precision: Precision = "fp32"  # of the graphs' weights; inputs and outputs are always float32
    sha256: dict[str, str]  # of each graph, by file name
    credit: str  # for the training data

    @property
    def graph_files(self) -> tuple[str, ...]:
        return (ENCODER_FILE,)


class Calibration(BaseModel):
    """The coefficients that turn a taught phrase's match score into a log likelihood ratio."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    bias: float
    shortfall: float  # of the fit below the best that any taught steps would give
    lead: float  # over the nearest other phrase, or the background
    taught_steps: float
    inverse_takes: float
    background: float  # Its fit rises when the picture is unlike the takes', as on another day.
    few_phrases: float  # With few rivals, any long speech has a lead.
    close_fit: float  # for a fit that only the taught words reach, in the takes' own conditions


class EmbeddingManifest(BaseManifest):
    """An encoder whose features taught phrases are compared by. It gives no text by itself."""

    recipe: Literal["embedding"] = "embedding"
    features: Annotated[int, Field(ge=1, le=65_536)]  # numbers for each window
    windows: Literal[1, 8] = 1  # that one run describes. Each starts one crop after the last.
    calibration: Calibration | None = None


class RecogniserManifest(BaseManifest):
    """The keys of every model that gives text."""

    spells: ClassVar[bool] = False  # whether it can give words that are not in `words`

    crop_zoom: Annotated[float, Field(ge=0.25, le=4)]
    tracked: bool  # whether it learnt from a tracked face, not from a fixed box
    words: Annotated[list[str], Field(min_length=1)]  # the words, or whole phrases, that it learnt
    threshold: Annotated[float, Field(gt=0, le=1)]  # the least confidence that gives text

    @property
    def graph_files(self) -> tuple[str, ...]:
        return ENCODER_FILE, SEQUENCE_FILE

    @property
    def crop(self) -> CropSize:
        return CropSize(self.crop_width, self.crop_height, self.crop_zoom)


class TrainedManifest(RecogniserManifest):
    """The keys of the models that `lipedge train` makes."""

    # Light that changes by more than this between two crops is removed. With None, none is.
    light_tolerance: Annotated[float, Field(gt=0)] | None = None


class SentenceManifest(TrainedManifest):
    recipe: Literal["sentence"] = "sentence"
    # The encoder takes grey levels, and gives each crop zero mean and unit spread itself.
    normalisation: Literal["per-crop"] = "per-crop"
    has_grammar: bool
    state_shape: tuple[int, int, int]
    delay: Annotated[int, Field(ge=0, le=100)]  # steps between a crop and the outputs about it


class UtteranceManifest(TrainedManifest):
    max_seconds: Annotated[float, Field(gt=0)]  # Speech that goes on for longer is "not sure".
    usual_activity: Annotated[float, Field(gt=0)]  # how much the mouth moved in its training speech
    patience: Annotated[float, Field(gt=0, le=2)]  # seconds of stillness that end an utterance
    exemplars_sha256: str | None = None  # of `exemplars.npz`, if it checks for unknown words


class MaxoutManifest(UtteranceManifest):
    recipe: Literal["maxout"] = "maxout"
    normalisation: Literal["per-pixel"] = "per-pixel"  # over the utterance, before the encoder
    state_shape: tuple[int, int, int]


class LettersManifest(UtteranceManifest):
    spells = True

    recipe: Literal["letters"] = "letters"
    normalisation: Literal["per-crop", "imagenet"]  # which the encoder does itself
    preset: Preset
    letters: Annotated[list[str], Field(min_length=1)]  # those that it can spell with
    max_letters: Annotated[int, Field(ge=1, le=10_000)]
    max_steps: Annotated[int, Field(ge=1, le=10_000)]  # of the sequence graph
    state_shape: tuple[int, int]  # the decoder's: the beam's width, and one hypothesis's state

    @property
    def graph_files(self) -> tuple[str, ...]:
        return ENCODER_FILE, SEQUENCE_FILE, DECODER_FILE


class AutoAvsrManifest(RecogniserManifest):
    """`words` has each output's token. A word with a confidence under `threshold` is doubtful."""

    spells = True

    recipe: Literal["auto-avsr"] = "auto-avsr"
    layers: Annotated[int, Field(ge=1, le=99)]  # of the Conformer
    block_frames: _Count  # that a stage of the Conformer takes at a time
    context_frames: Annotated[int, Field(ge=0, le=100)]  # more, on either side of a block
    max_frames: Annotated[int, Field(ge=100, le=10_000)]  # Longer speech is read in pieces.
    beam: _Count  # hypotheses that the decoder takes at a time
    cache_slots: _Count  # tokens whose keys and values the decoder can keep

    @property
    def stage_files(self) -> tuple[str, ...]:
        return tuple(f"sequence-{index:02}.onnx" for index in range(self.layers + 1))

    @property
    def graph_files(self) -> tuple[str, ...]:
        return ENCODER_FILE, *self.stage_files, MEMORY_FILE, DECODER_FILE

    @property
    def crop(self) -> CropSize:
        return CropSize(self.crop_width, self.crop_height, self.crop_zoom, aligned=True)


class OnnxManifest(RecogniserManifest):
    """A user's own graph, from `clip` to `scores`. `words` has each output's label."""

    spells = True

    recipe: Literal["onnx"] = "onnx"
    kind: Kind
    frames: _Count  # that the graph takes
    layout: Annotated[str, Field(pattern="^N?[CTHW]{3,4}$")]  # the order of the input's axes
    framing: Framing
    border: Annotated[int, Field(ge=0, le=128)]  # pixels cut from each side of the crop
    colour: Colour
    # Pixels go in as (value / 255 - mean) / std. Each has one number for each channel.
    mean: Annotated[list[float], Field(min_length=1, max_length=3)]
    std: Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=1, max_length=3)]
    # In place of those, each clip's own. "clip-uint8" lets value - mean wrap around, as bytes do.
    standardise: Standardise = "none"
    scores: Literal["logits", "probabilities"]  # Log probabilities count as logits.
    blank: Annotated[int, Field(ge=0)] | None  # CTC's
    threshold_fitted: bool

    @property
    def graph_files(self) -> tuple[str, ...]:
        return (NETWORK_FILE,)

    @property
    def crop(self) -> CropSize:
        aligned, colour = self.framing == "aligned", self.colour != "grey"
        size = self.crop_width, self.crop_height, self.crop_zoom
        return CropSize(*size, aligned=aligned, colour=colour)


Manifest = SentenceManifest | MaxoutManifest | LettersManifest | AutoAvsrManifest | OnnxManifest
AnyManifest = Manifest | EmbeddingManifest
_MANIFESTS: TypeAdapter[AnyManifest] = TypeAdapter(
    Annotated[AnyManifest, Field(discriminator="recipe")]
)
_Kind = TypeVar("_Kind", bound=BaseManifest, default=Manifest, covariant=True)


@dataclass(frozen=True)
class Model(Generic[_Kind]):
    folder: Path
    manifest: _Kind

    @property
    def graphs(self) -> list[Path]:
        """Its ONNX files, the encoder first."""
        return [self.folder / name for name in self.manifest.graph_files]


def shipped_variant(name: str | os.PathLike[str], *, int8: bool) -> str | os.PathLike[str]:
    """With `int8`, the name of a shipped model's INT8 export. Any other name stays as it is."""
    return f"{name}-int8" if int8 and name in ("grid", DEFAULT_EMBEDDING) else name


def load_model(name: str | os.PathLike[str]) -> Model:
    """Open a model that gives text: a shipped one by its name, or any by its folder."""
    model = load_any_model(name)
    if isinstance(model.manifest, EmbeddingManifest):
        raise ModelError(
            f"{name} is the encoder behind taught phrases, and gives no text by itself. "
            "Teach phrases with `lipedge teach`, and read them with --profile in place of --model."
        )
    return Model(model.folder, model.manifest)


def load_embedding(name: str | os.PathLike[str]) -> Model[EmbeddingManifest]:
    """Open an encoder for taught phrases."""
    model = load_any_model(name)
    if not isinstance(model.manifest, EmbeddingManifest):
        raise ModelError(
            f"{name} is a `{model.manifest.recipe}` model, and taught phrases need an `embedding`"
        )
    return Model(model.folder, model.manifest)


def calibration_of(embedding: Model[EmbeddingManifest]) -> Calibration:
    """Its own, or else that of the shipped encoder."""
    if embedding.manifest.calibration is not None:
        return embedding.manifest.calibration
    log.warning(
        "%s has no calibration, so the confidences are those of the shipped encoder. Fit its own: "
        "lipedge train embedding --calibrate-on CLIPS.CSV -o %s",
        embedding.folder,
        shlex.quote(str(embedding.folder)),
    )
    return calibration_of(load_embedding(DEFAULT_EMBEDDING))


def load_any_model(name: str | os.PathLike[str]) -> Model[AnyManifest]:
    """Open a model folder of any recipe, and check its graphs against their hashes."""
    shipped = sorted(path.parent.name for path in SHIPPED_MODELS.glob(f"*/{MANIFEST_FILE}"))
    folder = SHIPPED_MODELS / name if name in shipped else Path(name)
    path = folder / MANIFEST_FILE
    if folder.is_file() and (command := import_command(folder)):
        raise ModelError(f"{name} is a file, not a model folder. Make one with `{command}`.")
    if not path.is_file():
        raise ModelError(
            f"no model at {name}: it is not a folder that holds a {MANIFEST_FILE}, "
            f"nor the name of a shipped model ({', '.join(shipped)})"
        )
    model = Model(folder, _read_manifest(path))
    for graph in model.graphs:
        if _sha256(graph) != model.manifest.sha256.get(graph.name):
            raise ModelError(
                f"{graph} is damaged: it does not match its hash in the manifest. "
                "Copy the model again."
            )
    return model


def import_command(file: Path) -> str | None:
    """The command that makes a model folder from a file of this kind, if there is one."""
    commands = {".onnx": "onnx {} --labels", ".pth": "auto-avsr {} --tokens"}
    command = commands.get(file.suffix.lower())
    return command and f"lipedge import {command.format(shlex.quote(str(file)))} FILE -o DIR"


def write_manifest(model: Model[_Kind]) -> Model[_Kind]:
    """Hash the graphs and write the manifest. Do it last: it makes the folder a model."""
    hashes = {graph.name: _sha256(graph) for graph in model.graphs}
    manifest = model.manifest.model_copy(update={"sha256": hashes})
    write_whole(model.folder / MANIFEST_FILE, f"{manifest.model_dump_json(indent=2)}\n".encode())
    return Model(model.folder, manifest)


def _read_manifest(path: Path) -> AnyManifest:
    text = read_text(path, _MAX_MANIFEST_BYTES, ModelError)
    try:
        fields = from_json(text)  # Unlike the standard parser, it has a limit on nesting.
    except ValueError as error:
        raise ModelError(f"{path} is damaged: {error}") from error
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise ModelError(
            f"{path} is of format {version}, and this release reads up to {FORMAT}. "
            "Upgrade lipedge."
        )
    try:
        return _MANIFESTS.validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][1:])) or "the whole file"
        raise ModelError(f"{path} is damaged: {where}: {first['msg']}") from error


def _sha256(graph: Path) -> str:
    """The file is read in pieces, since a graph can take hundreds of megabytes."""
    digest = hashlib.sha256()
    try:
        with graph.open("rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
    except OSError as error:
        raise ModelError(f"cannot read {graph}: {error.strerror}") from error
    return digest.hexdigest()
